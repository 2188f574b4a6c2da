#include "runtime/bulk/cells.hpp"

#include <bit>

#include "runtime/reference/functions.hpp"

namespace heddle::bulk {
namespace {

using spec::NumberKind;
using Kind = spec::Expression::Kind;

/// Integers below this are doubles, and need no slow arithmetic in long double.
constexpr int64_t kWholeDoubles = int64_t{1} << 53;

Cell cell_of_integer(int64_t integer) {
  if (integer > -kWholeDoubles && integer < kWholeDoubles) return static_cast<double>(integer);
  return cell_of(DType::int64, static_cast<reference::Real>(integer));
}

Cell complex_function(Kind kind, Cell a, Cell b) {
  switch (kind) {
    case Kind::negate: return -a;
    case Kind::add: return a + b;
    case Kind::subtract: return a - b;
    case Kind::multiply: return a * b;
    case Kind::divide: return b.imag() == 0 ? a / b.real() : a / b;
    case Kind::power: return b == 0.0 ? 1 : std::pow(a, b);
    case Kind::conj: return std::conj(a);
    case Kind::abs: return std::abs(a);
    case Kind::abs2: return a.real() * a.real() + a.imag() * a.imag();
    case Kind::complex: return {a.real(), b.real()};
    case Kind::cis: return std::polar(1.0, a.real());
    case Kind::sqrt: return std::sqrt(a);
    case Kind::exp: return std::exp(a);
    case Kind::log: return std::log(a);
    default: ensure(false, "a complex operation has a complex definition"); return {};
  }
}

/// Replaces each cell of the first argument by a function of it and of the others' cells.
template <class Function>
Cells combined(std::vector<Cells>& arguments, Function function) {
  Cells& a = arguments.front();
  const Cells& b = arguments[arguments.size() / 2];
  const Cells& c = arguments.back();
  for (size_t i = 0; i < a.size(); ++i) a[i] = function(a[i], b[i], c[i]);
  return std::move(a);
}

/// Promotes the arguments, and returns the kind of number that they then have.
NumberKind promote(const spec::Expression& node, std::vector<Cells>& arguments) {
  const size_t first = node.kind == Kind::where ? 1 : 0;
  NumberKind number_kind = node.number_kind;
  for (size_t i = first; i < arguments.size(); ++i)
    number_kind = std::max(number_kind, node.arguments[i].number_kind);
  for (size_t i = first; i < arguments.size(); ++i) {
    if (number_kind != NumberKind::integer && node.arguments[i].number_kind == NumberKind::integer)
      drop_remainders(arguments[i]);
  }
  return number_kind;
}

Cells operate(const spec::Expression& node, std::vector<Cells>& x) {
  const Kind kind = node.kind;
  const NumberKind number_kind = promote(node, x);
  switch (kind) {
    case Kind::where: return combined(x, [](Cell a, Cell b, Cell c) { return a != 0.0 ? b : c; });
    case Kind::equal: return combined(x, [](Cell a, Cell b, Cell) { return a == b ? 1 : 0; });
    case Kind::not_equal: return combined(x, [](Cell a, Cell b, Cell) { return a != b ? 1 : 0; });
    case Kind::isnan:
      return combined(
          x, [](Cell a, Cell, Cell) { return std::isnan(a.real()) || std::isnan(a.imag()) ? 1 : 0; });
    case Kind::real: return combined(x, [](Cell a, Cell, Cell) { return a.real(); });
    case Kind::imag: return combined(x, [](Cell a, Cell, Cell) { return a.imag(); });
    case Kind::angle: return combined(x, [](Cell a, Cell, Cell) { return std::arg(a); });
    case Kind::atan2: return combined(x, [](Cell a, Cell b, Cell) { return std::atan2(a.real(), b.real()); });
    default: break;
  }
  if (number_kind == NumberKind::complex)
    return combined(x, [&](Cell a, Cell b, Cell) { return complex_function(kind, a, b); });
  if (kind == Kind::conj) return std::move(x.front());
  if (number_kind == NumberKind::real) {
    return combined(x, [&](Cell a, Cell b, Cell c) {
      return reference::real_function(kind, a.real(), b.real(), c.real());
    });
  }
  return combined(x, [&](Cell a, Cell b, Cell c) {
    return cell_of_integer(reference::integer_function(kind, integer_in(a), integer_in(b), integer_in(c)));
  });
}

}  // namespace

Cell cell_of(DType dtype, reference::Complex value) {
  const auto nearest = static_cast<double>(value.real());
  return {nearest, static_cast<double>(is_integer(dtype) ? value.real() - nearest : value.imag())};
}

reference::Complex value_of(DType dtype, Cell cell) {
  return is_integer(dtype) ? reference::Complex(reference::Real{cell.real()} + cell.imag())
                           : reference::Complex(cell);
}

Cell decode_cell(DType dtype, const reference::Bits& bits) {
  if (component_of(dtype) == DType::float32) {
    const auto part = [](uint64_t word) { return std::bit_cast<float>(static_cast<std::uint32_t>(word)); };
    return {part(bits[0]), is_complex(dtype) ? part(bits[1]) : 0};
  }
  if (dtype == DType::uint8) return static_cast<double>(static_cast<int>(bits[0]));
  return cell_of(dtype, reference::decode(dtype, bits));
}

int64_t integer_in(Cell cell) {
  if (std::abs(cell.real()) < kWholeDoubles) return static_cast<int64_t>(cell.real());
  return static_cast<int64_t>(static_cast<__int128_t>(cell.real()) + static_cast<int64_t>(cell.imag()));
}

void drop_remainders(Cells& integers) {
  for (Cell& cell : integers) cell.imag(0);
}

Cells evaluate(const spec::Expression& expression,
               const std::function<Cells(const spec::Expression&)>& leaves) {
  return spec::fold<Cells>(expression, [&](const spec::Expression& node, std::vector<Cells> arguments) {
    if (!arguments.empty()) return operate(node, arguments);
    Cells cells = leaves(node);
    for (Cell& cell : cells) {
      if (node.number_kind == NumberKind::integer && cell.real() >= 0x1p63)
        cell = cell_of_integer(integer_in(cell));
    }
    return cells;
  });
}

}  // namespace heddle::bulk
