// Reads `pad`, and turns its constant into the bits of one element.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "generator/spec/op_reader.hpp"

namespace heddle::spec {
namespace {

/// In the order of `PadMode`.
const Words& mode_names() {
  static const Words names{"constant", "reflect", "edge", "wrap"};
  return names;
}

/// The nearest value of a float type, ties to even; nothing if it would overflow.
std::optional<uint64_t> float_bits(double value, DType real) {
  const FloatFormat format = format_of(real);
  const int fraction = format.fraction_bits;
  const int magnitude = 8 * bytes_of(real) - 1;
  const uint64_t sign = uint64_t{std::signbit(value)} << magnitude;
  // Infinity, or else NaN, comes right after the largest number.
  const uint64_t beyond = (uint64_t{1} << magnitude) - (uint64_t{1} << (format.has_infinity ? fraction : 0));
  if (std::isnan(value)) return beyond | uint64_t{1} << (fraction - 1);
  if (std::isinf(value)) return format.has_infinity ? std::optional(sign | beyond) : std::nullopt;
  if (value == 0) return sign;
  const int least_exponent = 1 - format.bias();
  const int exponent = std::max(std::ilogb(value), least_exponent);
  // The significand's leading bit adds 1 to the exponent field, so subnormals and carries need no special
  // case.
  const auto significand =
      static_cast<uint64_t>(std::nearbyint(std::ldexp(std::abs(value), fraction - exponent)));
  const uint64_t bits = (static_cast<uint64_t>(exponent - least_exponent) << fraction) + significand;
  return bits < beyond ? std::optional(sign | bits) : std::nullopt;
}

std::optional<uint64_t> integer_bits(std::optional<__int128_t> value, DType dtype) {
  const __int128_t range = __int128_t{1} << (dtype == DType::boolean ? 1 : 8 * bytes_of(dtype));
  const __int128_t least = is_unsigned(dtype) ? 0 : -range / 2;
  if (!value || *value < least || *value >= least + range) return std::nullopt;
  return static_cast<uint64_t>(*value & (range - 1));
}

uint64_t read_value(const Node& node, OpReader& op) {
  const bool is_truth = op.dtype == DType::boolean && node.is(Node::Type::boolean);
  const double real = is_truth ? 0 : read_real(node);
  const std::optional<__int128_t> whole = is_truth ? __int128_t{read_boolean(node)} : whole_number(node);
  const auto bits =
      is_integer(op.dtype) ? integer_bits(whole, op.dtype) : float_bits(real, component_of(op.dtype));
  if (!bits) node.fail_expecting(fmt::format("a value that fits {}", name_of(op.dtype)));
  // As a string, which other JSON readers leave exact, and which can hold "inf".
  if (*bits != 0)
    op.canonical.add("value", is_integer(op.dtype) ? fmt::format("{}", *whole) : fmt::format("{}", real));
  return *bits;
}

}  // namespace

Action read_pad(OpReader& op) {
  Pad pad{.axis = op.axis()};
  const Size extent = op.shape[pad.axis];
  pad.before = op.size("before", {.least = 0}).value_or(0);
  const Size after = op.size("after", {.least = 0}).value_or(0);
  // So that the sum cannot overflow.
  for (const Size& margin : {pad.before, after}) check_element_count(op.fields.node(), {margin});
  op.shape[pad.axis] = pad.before + extent + after;

  if (const auto mode = op.fields.find("mode")) {
    pad.mode = static_cast<PadMode>(read_choice(*mode, "mode", mode_names()));
    if (pad.mode != PadMode::constant) {
      op.names.require(*mode, extent - min(pad.before + after, 1), 0,
                       fmt::format("axis {} is empty, so only a constant can pad it", pad.axis));
    }
  }
  if (pad.mode != PadMode::constant) op.canonical.add("mode", mode_names()[static_cast<int>(pad.mode)]);
  if (const auto value = op.fields.find("value")) {
    pad.value_bits = read_value(*value, op);
    if (pad.mode != PadMode::constant && pad.value_bits != 0)
      value->fail(R"(a value needs the mode "constant")");
  }
  return pad;
}

}  // namespace heddle::spec
