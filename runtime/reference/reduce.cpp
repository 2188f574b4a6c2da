#include "runtime/reference/reduce.hpp"

#include <algorithm>

namespace heddle::reference {
namespace {

using spec::Reducer;

/// Terms may be added in any order, but the error may grow no faster than that of a pairwise sum.
Real sum_roundings(int64_t count) { return 4 + 2 * std::log2(static_cast<Real>(count)); }

Estimate integer_sum(std::span<const Estimate> terms) {
  uint64_t sum = 0;
  Real radius = 0;
  for (const Estimate& term : terms) {
    sum += static_cast<uint64_t>(static_cast<__int128_t>(term.value.real()));
    radius += term.radius;
  }
  const auto value = static_cast<Real>(static_cast<int64_t>(sum));
  return Estimate::around(value, radius > 0 && std::abs(value) + radius >= 0x1p63L ? HUGE_VALL : radius);
}

Total total_of(std::span<const Estimate> terms, const Precision& precision) {
  Total total{std::ssize(terms)};
  for (const Estimate& term : terms) {
    const Estimate read = precision.converted(term);
    total.sum += read.value;
    total.radius += read.radius;
    for (const Real part : {read.value.real(), read.value.imag()})
      total.size += std::isfinite(part) ? std::abs(part) : 0;
  }
  return total;
}

/// Any term that rounding could bring level with the best may win in its place.
Estimate extremum(Reducer reducer, std::span<const Estimate> terms, const Positions& numbers) {
  size_t best = 0;
  for (size_t i = 1; i < terms.size(); ++i) {
    if (beats(reducer, terms[i].value.real(), terms[best].value.real())) best = i;
  }
  const Real value = terms[best].value.real();
  Real radius = gives_place(reducer) ? 0 : terms[best].radius;
  for (size_t i = 0; i < terms.size(); ++i) {
    const Real slack = Real{terms[i].radius} + terms[best].radius;
    const Real gap = std::abs(terms[i].value.real() - value);
    if (std::isinf(slack)) {
      radius = HUGE_VALL;
    } else if (slack > 0 && gap <= slack) {
      radius = std::max<Real>(
          radius, gives_place(reducer) ? std::abs(numbers[i] - numbers[best]) : terms[i].radius - gap);
    }
  }
  return Estimate::around(gives_place(reducer) ? static_cast<Real>(numbers[best]) : value, radius);
}

}  // namespace

Terms::Terms(const spec::Reduce& reduce, const SizeValues& sizes) {
  const Extents split = evaluate(reduce.split, sizes);
  const auto add = [&](Grid& grid, int axis) {
    grid.extents.push_back(split[axis]);
    grid.strides.push_back(count_of(Extents(split.begin() + axis + 1, split.end())));
  };
  for (const int axis : reduce.axes) add(reduced_, axis);
  for (const int axis : reduce.order) {
    if (std::ranges::count(reduce.axes, axis) == 0) add(kept_, axis);
  }
  for (size_t axis = reduced_.extents.size(); axis-- > 0 && reduced_.strides[axis] == run_;)
    run_ *= std::max<int64_t>(reduced_.extents[axis], 1);
}

int64_t Terms::Grid::place_of(int64_t number) const {
  if (extents.empty()) return 0;
  int64_t place = 0;
  for (size_t axis = extents.size(); --axis > 0; number /= extents[axis])
    place += number % extents[axis] * strides[axis];
  return place + number * strides.front();
}

Positions Terms::sources(const Positions& positions, const Positions& terms) const {
  Positions offsets = terms;
  for (int64_t& term : offsets) term = offset_of(term);
  Positions found;
  found.reserve(positions.size() * offsets.size());
  for (const int64_t position : positions) {
    const int64_t origin = origin_of(position);
    for (const int64_t offset : offsets) found.push_back(origin + offset);
  }
  return found;
}

Positions Terms::sources(const Positions& positions) const {
  return sources(positions, all_positions({count()}));
}

Estimate sum_or_mean(Reducer reducer, const Total& total, const Precision& precision) {
  if (total.count == 0) return {reducer == Reducer::sum ? 0 : NAN};
  const Real divisor = reducer == Reducer::sum ? 1 : static_cast<Real>(total.count);
  if (total.size + total.radius > precision.largest())
    return Estimate::around(total.sum / divisor, HUGE_VALL);
  // One part of a complex sum may be finite when the other is not.
  const Real radius =
      precision.rounded(0, total.radius / divisor, sum_roundings(total.count) * total.size / divisor).radius;
  return Estimate::around(total.sum / divisor, radius);
}

Estimate reduced(const spec::Reduce& reduce, DType dtype, std::span<const Estimate> terms,
                 const Positions& numbers, const Precision& precision) {
  if (!reduce.adds()) return extremum(reduce.reducer, terms, numbers);
  if (is_integer(dtype)) return integer_sum(terms);
  Estimate result = sum_or_mean(reduce.reducer, total_of(terms, precision), precision);
  if (terms.empty() && is_complex(dtype)) result.value.imag(result.value.real());
  return result;
}

}  // namespace heddle::reference
