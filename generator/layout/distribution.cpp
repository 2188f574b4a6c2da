#include "generator/layout/distribution.hpp"

#include <algorithm>
#include <numeric>

#include "generator/layout/division.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

void assign_digits(const std::vector<Digit>& digits, const std::vector<int>& order, const Index& number,
                   Coordinates& values) {
  Shape shape;
  for (auto digit = order.rbegin(); digit != order.rend(); ++digit) shape.emplace_back(digits[*digit].extent);
  Coordinates slowest_first = unflatten(number, shape);
  for (size_t i = 0; i < order.size(); ++i) values[order[i]] = std::move(slowest_first[order.size() - 1 - i]);
}

std::vector<Digit> digits_at(const std::vector<Digit>& digits, const std::vector<int>& positions) {
  std::vector<Digit> chosen;
  for (const int position : positions) chosen.push_back(digits[position]);
  return chosen;
}

void add_run(const Distribution& distribution, const Team& team, size_t axes, const Index& number,
             const Condition& live, std::vector<Site>& slots) {
  ensure(distribution.elements() % distribution.run == 0, "a run divides its tile");
  Coordinates values(distribution.digits.size());
  assign_digits(distribution.digits, distribution.rank_order, team.rank(), values);
  for (int64_t k = 0; k < distribution.run; ++k) {
    assign_digits(distribution.digits, distribution.order, number * distribution.run + k, values);
    slots.push_back({join_digits(distribution.digits, values, axes), live});
    Site& site = slots.back();
    for (size_t axis = 0; axis < distribution.bounds.size(); ++axis)
      site.live = site.live && Condition::less(site.at[axis], distribution.bounds[axis]);
  }
}

}  // namespace

Evaluator Team::evaluator(int ranks) const {
  Evaluator::Column threads_column;
  Evaluator::Column ranks_column;
  for (int point = 0; point < threads * ranks; ++point) {
    threads_column.push_back(point % threads);
    ranks_column.push_back(point / threads);
  }
  Evaluator evaluator(threads_column.size());
  evaluator.bind(thread(), std::move(threads_column));
  evaluator.bind(rank(), std::move(ranks_column));
  return evaluator;
}

Coordinates join_digits(const std::vector<Digit>& digits, const Coordinates& values, size_t axes) {
  Coordinates coordinates(axes);
  for (size_t i = 0; i < digits.size(); ++i) {
    coordinates[digits[i].axis] = coordinates[digits[i].axis] + values[i] * digits[i].weight;
  }
  for (Index& coordinate : coordinates) coordinate = recombine(coordinate);
  return coordinates;
}

Coordinates split_digits(const std::vector<Digit>& digits, const Coordinates& coordinates) {
  Coordinates values;
  for (const Digit& digit : digits) {
    const bool is_top = std::ranges::none_of(digits, [&](const Digit& other) {
      return other.axis == digit.axis && other.weight > digit.weight && other.extent > 1;
    });
    const Index steps = divide(coordinates[digit.axis], digit.weight).quotient;
    values.push_back(is_top && digit.extent > 1 ? steps : divide(steps, digit.extent).remainder);
  }
  return values;
}

std::vector<Digit> Distribution::thread_digits() const { return digits_at(digits, order); }
std::vector<Digit> Distribution::rank_digits() const { return digits_at(digits, rank_order); }

int64_t Distribution::elements() const {
  int64_t count = 1;
  for (const int digit : order) count *= digits[digit].extent;
  return count;
}

std::vector<Site> Distribution::sites(const Team& team, size_t axes) const {
  std::vector<Site> slots;
  const int64_t runs = elements() / run;
  const int64_t step = takers_among(team.threads);
  for (int64_t first = 0; first < runs; first += step) {
    const int64_t busy = std::min(runs - first, step);
    add_run(*this, team, axes, team.thread_among(busy) + first, Condition::less(team.thread(), busy), slots);
  }
  return slots;
}

std::vector<Site> Distribution::clamped_sites(const Team& team, size_t axes, const Index& skew) const {
  std::vector<Site> slots;
  const int64_t runs = elements() / run;
  const int64_t step = takers_among(team.threads);
  for (int64_t first = 0; first < runs + skew.range().most; first += step) {
    const Index number = min(team.thread(), step - 1) + first - skew;
    const Condition live = Condition::less(team.thread(), step) && Condition::within(number, runs);
    add_run(*this, team, axes, min(max(number, 0), runs - 1), live, slots);
  }
  return slots;
}

int64_t broken_row(const Distribution& distribution, int threads) {
  const int64_t round = threads * distribution.run;
  int64_t elements = 1;
  for (size_t i = 0; i + 1 < distribution.order.size(); ++i) {
    elements *= distribution.digits[distribution.order[i]].extent;
    if (round % elements != 0 && elements % round != 0)
      return elements / std::gcd(elements, distribution.run);
  }
  return 0;
}

void keep_to_rows(Distribution& distribution, int threads) {
  const int64_t row = broken_row(distribution, threads);
  const int64_t takers = row == 0 ? 0 : threads / row * row;
  distribution.takers = 5 * takers >= 4 * threads ? static_cast<int>(takers) : 0;
}

}  // namespace heddle
