#include "generator/tile/twins.hpp"

#include <algorithm>
#include <cmath>

#include "generator/tile/elastic.hpp"

namespace heddle {
namespace {

/// Rows of up to `most` elements are scheduled as if they had `guess`. A tile is then half full or more, and
/// a longer row takes several.
struct ShortRows {
  int64_t most;
  int64_t guess;
};
constexpr std::array<ShortRows, 3> kShortTerms{{{8, 4}, {64, 16}, {1024, 128}}};
/// One side of a transpose has these where the other is long. Where both are short, their cases multiply, so
/// they are fewer.
constexpr std::array<ShortRows, 3> kShortSide{{{4, 4}, {8, 8}, {20, 16}}};
constexpr std::array<ShortRows, 2> kShortSides{{{4, 4}, {20, 16}}};
/// What both sides leave empty multiplies, so the ends of those ranges get a twin each for both together.
constexpr ShortRows kBothShortest{2, 2};
constexpr ShortRows kEitherMiddling{144, 32};
/// Rows that move whole fill a tile alone, so even long ones may leave most of it empty. Short ones are never
/// cut, or two blocks would write parts of most sectors.
constexpr std::array<ShortRows, 7> kShortWholeRows{
    {{4, 4}, {8, 8}, {16, 16}, {32, 32}, {64, 64}, {128, 128}, {2048, 256}}};
constexpr int64_t kFewRows = 256;

/// The launches at which some rows are short.
struct ShortCase {
  Size applies = 1;
  SizeValues guesses = {};
  bool is_elastic = false;
};

int64_t vector_width_in_long_rows(const Geometry& geometry, PortId port) {
  constexpr int64_t kRowBytes = 256;
  return geometry.vector_width(geometry.tile_for({kRowBytes, kRowBytes}), port);
}

/// Over the steering ports.
int64_t total_vector_width(const FusedKernel& kernel) {
  const Geometry geometry(kernel);
  int64_t total = 0;
  for (PortId port = 0; port < geometry.ports(); ++port) total += vector_width_in_long_rows(geometry, port);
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

Size exceeds(const Size& row, int64_t most) { return is_below(most, row); }

/// They exclude each other, and the last is that of long rows.
std::vector<ShortCase> cases_of(const std::optional<Size>& row, std::span<const ShortRows> lengths) {
  std::vector<ShortCase> cases;
  Size is_left = 1;
  for (const auto& [most, guess] : row ? lengths : std::span<const ShortRows>()) {
    if (row->content() > guess) continue;
    const Size is_longer = exceeds(*row, most);
    cases.push_back({is_left - is_longer, guesses_for(*row, guess)});
    is_left = is_longer;
  }
  cases.push_back({is_left});
  return cases;
}

/// Each case of the loaded rows with each of the stored ones, from the shortest to the longest.
std::vector<ShortCase> cases_of_sides(const std::optional<Size>& loaded, const std::optional<Size>& stored) {
  std::vector<ShortCase> cases;
  const auto add_pairs = [&](std::span<const ShortCase> loads, std::span<const ShortCase> stores) {
    for (const ShortCase& load : loads) {
      for (ShortCase both : stores) {
        both.guesses.insert(load.guesses.begin(), load.guesses.end());
        cases.push_back({load.applies * both.applies, std::move(both.guesses)});
      }
    }
  };
  const auto short_of = [](std::span<const ShortCase> all) { return all.first(all.size() - 1); };
  const std::vector<ShortCase> loads = cases_of(loaded, kShortSide);
  const std::vector<ShortCase> stores = cases_of(stored, kShortSide);
  add_pairs(short_of(cases_of(loaded, kShortSides)), short_of(cases_of(stored, kShortSides)));
  add_pairs(short_of(loads), std::span(stores).last(1));
  add_pairs(std::span(loads).last(1), stores);
  return cases;
}

/// The first case is that of the shortest rows on both sides, and the last that of the longest. A matrix that
/// is large has only one middling side.
void split_ends(std::vector<ShortCase>& cases, const Size& loaded, const Size& stored, bool is_matrix) {
  std::vector<ShortCase> more;
  const auto split_off = [&](ShortCase& from, const Size& deciding, const ShortRows& rows,
                             const Shape& guessed) {
    ShortCase& own = more.emplace_back(ShortCase{from.applies * (1 - exceeds(deciding, rows.most))});
    for (const Size& row : guessed) own.guesses.merge(guesses_for(row, rows.guess));
    from.applies = from.applies * exceeds(deciding, rows.most);
  };
  split_off(cases.front(), max(loaded, stored), kBothShortest, {loaded, stored});
  if (is_matrix) {
    for (const Size& row : {loaded, stored}) split_off(cases.back(), row, kEitherMiddling, {row});
  } else {
    split_off(cases.back(), min(loaded, stored), kEitherMiddling, {loaded, stored});
  }
  cases.insert(cases.end() - 1, more.begin(), more.end());
}

/// A matrix whose rows and columns are both short is too small for its schedule to matter.
void drop_small_matrices(std::vector<ShortCase>& cases, const Size& loaded, const Size& stored) {
  const auto is_small = [&](const ShortCase& one) {
    return one.guesses.contains(*loaded.names().begin()) && one.guesses.contains(*stored.names().begin());
  };
  Size& rest = cases.back().applies;
  for (const ShortCase& one : cases) {
    if (is_small(one)) rest = rest + one.applies;
  }
  std::erase_if(cases, is_small);
}

/// Rows up to the result's length go to one elastic twin. It is 0 if twins with tiles of their own do better,
/// which they do where they move whole words as vectors.
int64_t longest_elastic_row(const FusedKernel& assumed, bool rows_move_whole) {
  const Geometry geometry(assumed);
  if (!may_be_elastic(geometry)) return 0;
  const int bytes = geometry.element_bytes(kLoad);
  const bool has_vectors =
      vector_width_in_long_rows(geometry, kLoad) > 1 && vector_width_in_long_rows(geometry, kStore) > 1;
  if (has_vectors) return rows_move_whole || bytes >= kBankBytes ? 0 : kEitherMiddling.most;
  if (rows_move_whole) return kShortWholeRows.back().most / bytes;
  // Single bytes leave even a full tile slower than an elastic one.
  return bytes == 1 ? Range::kLimit : kEitherMiddling.most * kBankBytes / bytes;
}

/// `assumed` is the kernel under the variant's assumptions.
std::vector<ShortCase> short_cases(const FusedKernel& kernel, const FusedKernel& assumed) {
  const bool is_fixed = std::ranges::all_of(kernel.domain, &Size::is_constant);
  if (is_fixed || kernel.has_transforms()) return {{}};
  const Geometry geometry(kernel);
  const std::optional<Size> loaded = launched_row(geometry, kLoad);
  if (kernel.has_reductions()) return cases_of(loaded, kShortTerms);
  const std::optional<Size> stored = launched_row(geometry, kStore);
  if (geometry.order(kLoad) == geometry.order(kStore) || (!loaded && !stored)) return {{}};
  const bool rows_move_whole =
      stored == loaded && geometry.order(kLoad).front() == geometry.order(kStore).front();
  if (const int64_t longest = longest_elastic_row(assumed, rows_move_whole)) {
    const Size shorter = min(loaded ? *loaded : *stored, stored ? *stored : *loaded);
    const Size applies = (1 - exceeds(shorter, longest)) * has_elastic_sizes(Geometry(assumed));
    return {{.applies = applies, .is_elastic = true}, {1 - applies}};
  }
  if (rows_move_whole) return cases_of(loaded, kShortWholeRows);
  std::vector<ShortCase> cases = cases_of_sides(loaded, stored == loaded ? std::nullopt : stored);
  if (!loaded || !stored || stored == loaded || loaded->content() > 1 || stored->content() > 1) return cases;
  const bool is_matrix = geometry.dimensions().size() == 2;
  split_ends(cases, *loaded, *stored, is_matrix);
  if (is_matrix) drop_small_matrices(cases, *loaded, *stored);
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
  const std::vector<ShortCase> cases = short_cases(plain, all[number]);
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
    all.back().is_elastic = rows.is_elastic;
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
