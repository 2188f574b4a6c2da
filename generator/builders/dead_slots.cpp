#include "generator/builders/dead_slots.hpp"

#include "generator/builders/index_code.hpp"

namespace heddle {
namespace {

bool is_plus_zero(ir::Value value) { return value.number() && value.instruction().immediate == 0; }

/// Whether the value is made only of loads whose guard fails wherever `inside` does.
bool is_guarded_by(const KernelBuilder& kernel, const Condition& inside, ir::Value value) {
  if (const Condition* guard = kernel.guard_of(value)) return guard->implies(inside);
  const ir::Op op = value.instruction().op;
  // One factor would not do, since the other may be infinite.
  if (op == ir::Op::multiply)
    return is_guarded_by(kernel, inside, value.operand(0)) && is_guarded_by(kernel, inside, value.operand(1));
  const bool keeps_zero = op == ir::Op::convert || op == ir::Op::from_float16;
  return keeps_zero && is_guarded_by(kernel, inside, value.operand(0));
}

}  // namespace

Element confine(KernelBuilder& kernel, const Condition& live, const Element& element) {
  const ir::Value holds = emit(kernel, live);
  return {confine(element.re, holds), element.im ? confine(element.im, holds) : ir::Value()};
}

bool fills_for_nothing(const KernelBuilder& kernel, const Condition& inside, const Element& element,
                       const Element& fill) {
  const auto is_free = [&](ir::Value part, ir::Value with) {
    return !part || (is_plus_zero(with) && is_guarded_by(kernel, inside, part));
  };
  return is_free(element.re, fill.re) && is_free(element.im, fill.im);
}

Element fill_outside(KernelBuilder& kernel, const Condition& inside, const Element& element,
                     const Element& fill) {
  if (inside.is_always()) return element;
  const auto fill_part = [&](ir::Value part, ir::Value with) {
    if (!is_plus_zero(with) || !is_guarded_by(kernel, inside, part))
      return select(emit(kernel, inside), part, with);
    part.zero_its_loads();
    return part;
  };
  return {fill_part(element.re, fill.re), element.im ? fill_part(element.im, fill.im) : ir::Value()};
}

Element zero_outside(KernelBuilder& kernel, const Condition& inside, const Element& element) {
  const ir::Value zero = element.re.like(0);
  return fill_outside(kernel, inside, element, {zero, zero});
}

}  // namespace heddle
