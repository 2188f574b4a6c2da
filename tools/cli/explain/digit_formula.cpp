#include "tools/cli/explain/digit_formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace heddle::explain {
namespace {

constexpr size_t kMostTerms = 6;

/// A table seen as turns: threads take `run` slots each, round after round. With one round, turns are
/// threads.
struct Turns {
  const SlotTable& table;
  int run;

  [[nodiscard]] bool is_one_round() const { return run == table.slots; }
  [[nodiscard]] int count() const { return table.threads * (table.slots / run); }
  [[nodiscard]] int64_t at(int turn, int slot) const {
    return table.at(turn % table.threads, turn / table.threads * run + slot);
  }
  [[nodiscard]] std::string definition() const {
    if (is_one_round()) return "";
    return fmt::format(" with n = thread + {} * {}", digit_formula("slot", run, table.slots, 0),
                       table.threads);
  }
};

struct DigitTerms {
  std::string text;  ///< Each term starts with its sign.
  size_t count = 0;
  int period = 1;             ///< Of all the digits together.
  std::vector<int64_t> sums;  ///< For each number.
};

/// Each digit runs for as long as `value` takes even steps. `name` counts to `limit`, of which `count`
/// differ.
DigitTerms fit_digits(const std::string& name, int count, int limit,
                      const std::function<int64_t(int)>& value) {
  DigitTerms terms{.sums = std::vector<int64_t>(count)};
  for (int weight = 1, extent = 0; weight < count; weight *= extent) {
    const int64_t step = value(weight) == kEmpty ? 0 : value(weight) - value(0);
    const auto continues = [&](int steps) {
      return value(steps * weight) == kEmpty || value(steps * weight) == value(0) + steps * step;
    };
    extent = 2;
    while (extent * weight < count && continues(extent)) ++extent;
    terms.period *= extent;
    if (step == 0) continue;
    if (++terms.count > kMostTerms) break;
    terms.text += (step < 0 ? " - " : " + ") + digit_formula(name, weight, extent, limit) +
                  (std::abs(step) == 1 ? "" : fmt::format(" * {}", std::abs(step)));
    for (int number = 0; number < count; ++number) terms.sums[number] += number / weight % extent * step;
  }
  return terms;
}

/// For the digit of each cell that has this weight and extent.
std::optional<std::string> fit_sum(const Turns& turns, int64_t weight = 1, int64_t extent = INT64_MAX) {
  const auto value = [&](int turn, int slot) {
    const int64_t cell = turns.at(turn, slot);
    return cell == kEmpty ? kEmpty : cell / weight % extent;
  };
  const int64_t first = value(0, 0);
  const DigitTerms of_turn = fit_digits(turns.is_one_round() ? "thread" : "n", turns.count(), turns.count(),
                                        [&](int turn) { return value(turn, 0); });
  const DigitTerms of_slot =
      fit_digits("slot", turns.run, turns.table.slots, [&](int slot) { return value(0, slot); });
  // A digit of the slot that ran past the end of the run would count the rounds too.
  if (!turns.is_one_round() && of_slot.period != turns.run) return std::nullopt;
  if (first == kEmpty || of_turn.count + of_slot.count > kMostTerms) return std::nullopt;
  for (int turn = 0; turn < turns.count(); ++turn) {
    for (int slot = 0; slot < turns.run; ++slot) {
      const int64_t cell = value(turn, slot);
      if (cell != kEmpty && cell != first + of_turn.sums[turn] + of_slot.sums[slot]) return std::nullopt;
    }
  }
  const std::string sum = std::to_string(first) + of_turn.text + of_slot.text;
  return sum.starts_with("0 + ") ? sum.substr(4) : sum;
}

/// Tries the longest runs first.
std::string in_some_turns(const SlotTable& table,
                          const std::function<std::optional<std::string>(const Turns&)>& fit) {
  std::vector<int64_t> runs = divisors(table.slots);
  std::ranges::reverse(runs);
  for (const int64_t run : runs) {
    const Turns turns{table, static_cast<int>(run)};
    if (const auto text = fit(turns)) return *text + turns.definition();
  }
  return "";
}

}  // namespace

std::string digit_formula(const std::string& number, int64_t weight, int64_t extent, int64_t count) {
  return number + (weight > 1 ? fmt::format(" / {}", weight) : "") +
         (weight * extent < count ? fmt::format(" % {}", extent) : "");
}

std::string number_formula(const SlotTable& numbers) {
  return in_some_turns(numbers, [](const Turns& turns) { return fit_sum(turns); });
}

std::string element_formula(const NamedShape& array, const SlotTable& positions) {
  if (reference::count_of(array.shape) == 0) return "";
  const auto by_coordinates = [&](const Turns& turns) -> std::optional<std::string> {
    std::vector<std::string> coordinates;
    int64_t weight = reference::count_of(array.shape);
    for (const int64_t extent : array.shape) {
      const std::optional<std::string> coordinate = fit_sum(turns, weight /= extent, extent);
      if (!coordinate) return std::nullopt;
      coordinates.push_back(*coordinate);
    }
    return fmt::format("{}[{}]", array.name, fmt::join(coordinates, ", "));
  };
  return in_some_turns(positions, [&](const Turns& turns) {
    if (auto text = by_coordinates(turns)) return text;
    const std::optional<std::string> flat = fit_sum(turns);
    return flat ? std::optional(fmt::format("{}.flat[{}]", array.name, *flat)) : std::nullopt;
  });
}

}  // namespace heddle::explain
