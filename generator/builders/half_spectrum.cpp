#include "generator/builders/half_spectrum.hpp"

#include "generator/builders/index_code.hpp"

namespace heddle {

FoldedBin::FoldedBin(const Index& k1, const Index& k2, int64_t radix, int64_t length)
    : k1_(k1), k_(k1 + k2 * radix), radix_(radix), length_(length) {}

Condition FoldedBin::unique() const {
  // Each of these is negative where its name is true, which makes min an "or" and max an "and".
  const Index in_lower_half = k_ - (length_ / 2 + 1);
  const Index has_a_mirror_branch = radix_ % 2 == 0 ? max(-k1_, k1_ - radix_ / 2) : -k1_;
  if (Condition::less(in_lower_half, 0).is_never()) return Condition::within(k1_ - 1, (radix_ - 1) / 2);
  return Condition::less(min(in_lower_half, has_a_mirror_branch), 0);
}

Element FoldedBin::fold(KernelBuilder& kernel, const Element& value) const {
  return select(emit(kernel, Condition::less(length_ / 2, k_)), conj(value), value);
}

Element FoldedBin::unfold(KernelBuilder& kernel, const Element& stored) const {
  Element value = fold(kernel, stored);
  const auto make_real = [&](int64_t bin) {
    value.im = select(emit(kernel, Condition::within(k_ - bin, 1)), value.im.like(0), value.im);
  };
  make_real(0);
  if (length_ % 2 == 0) make_real(length_ / 2);
  return value;
}

}  // namespace heddle
