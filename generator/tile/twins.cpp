#include "generator/tile/twins.hpp"

#include <algorithm>
#include <cmath>

#include "generator/tile/geometry.hpp"

namespace heddle {
namespace {

/// Rows of up to `most` elements are scheduled as if they had `guess`. A tile is then half full or more, and
/// a longer row takes several.
struct ShortRows {
  int64_t most;
  int64_t guess;
};
constexpr std::array<ShortRows, 3> kShortRows{{{8, 4}, {64, 16}, {1024, 128}}};

/// Over the steering ports, in a tile with long rows.
int64_t total_vector_width(const FusedKernel& kernel) {
  constexpr int64_t kRowBytes = 256;
  const Geometry geometry(kernel);
  const Extents tile = geometry.tile_for({kRowBytes, kRowBytes});
  int64_t total = 0;
  for (PortId port = 0; port < geometry.ports(); ++port) total += geometry.vector_width(tile, port);
  return total;
}

bool gains(const FusedKernel& twin, const FusedKernel& kernel) {
  // Round sizes leave nothing of an extent such as `n - 4 * (n // 4)`.
  for (size_t step = 0; step < twin.steps.size(); ++step) {
    if (!std::ranges::equal(twin.steps[step].shape, kernel.steps[step].shape, {}, &Size::is_constant,
                            &Size::is_constant))
      return false;
  }
  return total_vector_width(twin) > total_vector_width(kernel);
}

/// The elements of the leading load up to the end of its nearest extent that the launch gives. Empty if
/// that is the farthest too, so that a short one leaves little to do.
std::optional<Size> launched_row(const FusedKernel& kernel) {
  const Geometry geometry(kernel);
  const std::vector<int>& order = geometry.order(kLoad);
  Size row = 1;
  for (const int d : order) {
    row = row * geometry.dimensions()[d].extent;
    if (!row.is_constant()) return d != order.back() && row.is_monomial() ? std::optional(row) : std::nullopt;
  }
  return std::nullopt;
}

SizeValues guesses_for(const Size& row, int64_t elements) {
  const Size::Term& term = row.terms().front();
  const double each = std::pow(static_cast<double>(elements) / static_cast<double>(term.coefficient),
                               1.0 / static_cast<double>(term.factors.size()));
  SizeValues guesses;
  for (const Size::Factor& factor : term.factors) guesses[factor.text] = std::max(std::lround(each), 1L);
  return guesses;
}

/// Puts the twins after their kernel, which is the last of `all`. `plain` is that before any assumption.
void add_twins(std::vector<FusedKernel>& all, const FusedKernel& plain, const Assumptions& assumptions) {
  const size_t number = all.size() - 1;
  const Size has_work = all.back().is_launched;
  Size is_left = 1;
  const auto twin_under = [&](const Assumptions& own) {
    FusedKernel twin = plain;
    own.apply(twin);
    twin.twin_of = number;
    return twin;
  };
  const bool only_reduces = plain.has_reductions() && !plain.has_transforms();
  if (const std::optional<Size> row = only_reduces ? launched_row(plain) : std::nullopt) {
    for (const auto& [most, guess] : kShortRows) {
      if (row->content() > guess) continue;
      const Size is_longer = min(max(*row - most, 0), 1);
      all.push_back(twin_under(assumptions.guessing(guesses_for(*row, guess))));
      all.back().is_launched = has_work * (is_left - is_longer);
      is_left = is_longer;
    }
  }
  if (const std::optional<Assumptions> round = assumptions.with_round_sizes()) {
    if (FusedKernel twin = twin_under(*round); gains(twin, all[number])) {
      twin.is_launched = has_work * is_left * round->sizes_are_round();
      is_left = is_left * (1 - round->sizes_are_round());
      all.push_back(std::move(twin));
    }
  }
  all[number].is_launched = has_work * is_left;
}

}  // namespace

std::vector<FusedKernel> assume(const std::vector<FusedKernel>& kernels, const Assumptions& assumptions,
                                bool may_twin) {
  std::vector<FusedKernel> all;
  std::vector<size_t> numbers;
  for (FusedKernel plain : kernels) {
    if (plain.finishes) plain.finishes = numbers.at(*plain.finishes);
    plain.is_launched = assumptions.has_work(plain);
    numbers.push_back(all.size());
    assumptions.apply(all.emplace_back(plain));
    if (may_twin) add_twins(all, plain, assumptions);
  }
  return all;
}

}  // namespace heddle
