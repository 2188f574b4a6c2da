// Elements in float64, and `map` expressions over many of them at once.
#pragma once

#include <functional>
#include <vector>

#include "generator/spec/expression.hpp"
#include "runtime/reference/number.hpp"

namespace heddle::bulk {

/// An element of any type. The real part of an integer is the nearest double, and its imaginary part is
/// what that leaves over, so that all 64 bits survive.
using Cell = std::complex<double>;
using Cells = std::vector<Cell>;

Cell cell_of(DType dtype, reference::Complex value);
/// The same from its bits, and quicker for the commonest types.
Cell decode_cell(DType dtype, const reference::Bits& bits);
reference::Complex value_of(DType dtype, Cell cell);
/// The upper half of uint64 wraps round.
int64_t integer_in(Cell cell);

/// Turns integers into real numbers.
void drop_remainders(Cells& integers);

/// `leaves` gives a cell for each element. The arithmetic is float64, whatever the working precision.
Cells evaluate(const spec::Expression& expression,
               const std::function<Cells(const spec::Expression&)>& leaves);

}  // namespace heddle::bulk
