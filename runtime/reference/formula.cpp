#include "runtime/reference/formula.hpp"

#include <algorithm>
#include <array>

#include "runtime/reference/arithmetic.hpp"

namespace heddle::reference {
namespace {

using spec::Expression;
using spec::NumberKind;
using Kind = Expression::Kind;

bool takes_phase(const Expression& node) {
  const bool periodic = node.kind == Kind::cis || node.kind == Kind::sin || node.kind == Kind::cos ||
                        (node.kind == Kind::exp && node.number_kind == NumberKind::complex);
  return periodic && spec::is_known_at_launch(node.arguments[0]);
}

/// The upper half of uint64 wraps round.
Estimate as_int64(const Estimate& element) {
  const Real value = element.value.real();
  const bool may_straddle = element.radius > 0 && std::abs(value - 0x1p63L) <= element.radius;
  return Estimate::around(value >= 0x1p63L ? value - 0x1p64L : value,
                          may_straddle ? HUGE_VAL : element.radius);
}

Estimate evaluate_node(const Expression& node, std::span<Estimate> arguments, const Formula::Leaves& leaves,
                       const Precision& precision) {
  if (!arguments.empty()) return apply(node, arguments, precision);
  return node.number_kind == NumberKind::integer ? as_int64(leaves(node)) : precision.converted(leaves(node));
}

/// A complex value with a radius for each part, so that a large imaginary part does not blur the real one.
struct Parts {
  Estimate real;
  Estimate imag;
};

/// Sums, products, and quotients by a real number keep the parts' radii apart.
Parts evaluate_parts(const Expression& node, std::vector<Parts> arguments, const Formula::Leaves& leaves,
                     const Precision& precision) {
  std::vector<Estimate> wholes;
  for (size_t i = 0; i < arguments.size(); ++i) {
    wholes.push_back(joined(arguments[i].real, arguments[i].imag));
    if (node.arguments[i].number_kind == NumberKind::integer)
      arguments[i].real = precision.converted(wholes.back());
  }
  const Estimate whole = evaluate_node(node, wholes, leaves, precision);
  if (node.number_kind != NumberKind::complex) return {whole, {}};
  if (node.kind == Kind::literal) return {{}, part_of(whole, 1)};
  const Parts blurred{part_of(whole, 0), part_of(whole, 1)};
  if (arguments.empty()) return blurred;

  const auto combine = [&](Kind kind, const Estimate& x, const Estimate& y) {
    return apply_promoted(kind, NumberKind::real, std::array{x, y}, precision);
  };
  const auto times = [&](const Estimate& x, const Estimate& y) { return combine(Kind::multiply, x, y); };
  const auto minus = [](const Estimate& x) { return Estimate::around(-x.value, x.radius); };
  const Parts& a = arguments.front();
  const Parts& b = arguments.back();
  switch (node.kind) {
    case Kind::complex: return {a.real, b.real};
    case Kind::negate: return {minus(a.real), minus(a.imag)};
    case Kind::conj: return {a.real, minus(a.imag)};
    case Kind::add:
    case Kind::subtract: return {combine(node.kind, a.real, b.real), combine(node.kind, a.imag, b.imag)};
    case Kind::multiply:
      return {combine(Kind::subtract, times(a.real, b.real), times(a.imag, b.imag)),
              combine(Kind::add, times(a.real, b.imag), times(a.imag, b.real))};
    case Kind::divide:
      if (node.arguments[1].number_kind == NumberKind::complex) return blurred;
      return {combine(node.kind, a.real, b.real), combine(node.kind, a.imag, b.real)};
    default: return blurred;
  }
}

}  // namespace

Formula::Formula(const Expression& root, const Precision& working) : root_(root), working_(working) {
  spec::fold<int>(root, [&](const Expression& node, const std::vector<int>&) {
    if (takes_phase(node)) phase_functions_.insert(&node);
    return 0;
  });
}

Estimate Formula::evaluate(const Leaves& leaves) const {
  return spec::fold<Estimate>(root_, [&](const Expression& node, std::vector<Estimate> arguments) {
    if (!phase_functions_.contains(&node)) return evaluate_node(node, arguments, leaves, working_);
    return apply_promoted(node.kind, node.number_kind, std::array{phase_of(node, arguments[0], leaves)},
                          working_);
  });
}

Estimate Formula::phase_of(const Expression& function, const Estimate& rough, const Leaves& leaves) const {
  const Expression& argument = function.arguments[0];
  const auto fine =
      spec::fold<Estimate>(argument, [&](const Expression& node, std::vector<Estimate> arguments) {
        return evaluate_node(node, arguments, leaves, float64_);
      });
  if (argument.number_kind == NumberKind::integer) {
    // A phase is promised the accuracy of float64, and no more where it happens to be a whole number.
    const Estimate whole = float64_.converted(fine);
    return Estimate::around(whole.value, whole.radius + static_cast<double>(std::abs(whole.value)) * 0x1p-53);
  }
  if (argument.number_kind == NumberKind::real) return fine;

  const auto parts = spec::fold<Parts>(argument, [&](const Expression& node, std::vector<Parts> arguments) {
    return evaluate_parts(node, std::move(arguments), leaves, working_);
  });
  return Estimate::around(fine.value, fine.radius + std::min(parts.real.radius, rough.radius));
}

}  // namespace heddle::reference
