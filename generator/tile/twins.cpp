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
constexpr std::array<ShortRows, 3> kShortTerms{{{8, 4}, {64, 16}, {1024, 128}}};
/// Each side of a transpose has these, so they are few.
constexpr std::array<ShortRows, 2> kShortSides{{{4, 4}, {20, 16}}};
constexpr int64_t kFewRows = 256;

/// The launches at which some rows are short.
struct ShortCase {
  Size applies = 1;
  SizeValues guesses = {};
};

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

/// The elements of a leading port up to the end of its nearest extent that the launch gives. Empty if there
/// are few such rows, so that short ones leave little to do.
std::optional<Size> launched_row(const Geometry& geometry, PortId port) {
  Size row = 1;
  Size rows = 1;
  for (const int d : geometry.order(port)) {
    Size& part = row.is_constant() ? row : rows;
    part = part * geometry.dimensions()[d].extent;
  }
  const bool are_few = rows.is_constant() && rows.content() <= kFewRows;
  return are_few || !row.is_monomial() ? std::nullopt : std::optional(row);
}

SizeValues guesses_for(const Size& row, int64_t elements) {
  const Size::Term& term = row.terms().front();
  const double each = std::pow(static_cast<double>(elements) / static_cast<double>(term.coefficient),
                               1.0 / static_cast<double>(term.factors.size()));
  SizeValues guesses;
  for (const Size::Factor& factor : term.factors) guesses[factor.text] = std::max(std::lround(each), 1L);
  return guesses;
}

/// They exclude each other, and the last is that of long rows.
std::vector<ShortCase> cases_of(const std::optional<Size>& row, std::span<const ShortRows> lengths) {
  std::vector<ShortCase> cases;
  Size is_left = 1;
  for (const auto& [most, guess] : row ? lengths : std::span<const ShortRows>()) {
    if (row->content() > guess) continue;
    const Size is_longer = min(max(*row - most, 0), 1);
    cases.push_back({is_left - is_longer, guesses_for(*row, guess)});
    is_left = is_longer;
  }
  cases.push_back({is_left});
  return cases;
}

std::vector<ShortCase> short_cases(const FusedKernel& kernel) {
  const bool is_fixed = std::ranges::all_of(kernel.domain, &Size::is_constant);
  if (is_fixed || kernel.has_transforms()) return {{}};
  const Geometry geometry(kernel);
  const std::optional<Size> loaded = launched_row(geometry, kLoad);
  if (kernel.has_reductions()) return cases_of(loaded, kShortTerms);
  const std::optional<Size> stored = launched_row(geometry, kStore);
  if (geometry.order(kLoad) == geometry.order(kStore)) return {{}};
  std::vector<ShortCase> cases;
  for (const ShortCase& load : cases_of(loaded, kShortSides)) {
    for (ShortCase both : cases_of(stored == loaded ? std::nullopt : stored, kShortSides)) {
      both.guesses.insert(load.guesses.begin(), load.guesses.end());
      cases.push_back({load.applies * both.applies, std::move(both.guesses)});
    }
  }
  return cases;
}

/// Puts the twins after their kernel, which is the last of `all`. `plain` is that before any assumption.
void add_twins(std::vector<FusedKernel>& all, const FusedKernel& plain, const Assumptions& assumptions) {
  const size_t number = all.size() - 1;
  const Size has_work = all.back().is_launched;
  const auto twin_under = [&](const Assumptions& own) {
    FusedKernel twin = plain;
    own.apply(twin);
    twin.twin_of = number;
    return twin;
  };
  const std::vector<ShortCase> cases = short_cases(plain);
  const Size has_long_rows = has_work * cases.back().applies;
  all[number].is_launched = has_long_rows;
  // This twin comes first because tuning files give their answers in the order of the kernels.
  if (const std::optional<Assumptions> round = assumptions.with_round_sizes()) {
    if (FusedKernel twin = twin_under(*round); gains(twin, all[number])) {
      twin.is_launched = has_long_rows * round->sizes_are_round();
      all[number].is_launched = has_long_rows * (1 - round->sizes_are_round());
      all.push_back(std::move(twin));
    }
  }
  for (const ShortCase& rows : std::span(cases).first(cases.size() - 1)) {
    all.push_back(twin_under(assumptions.guessing(rows.guesses)));
    all.back().is_launched = has_work * rows.applies;
  }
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
