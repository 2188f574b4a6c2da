#include "generator/builders/half_spectrum.hpp"

#include "generator/builders/index_code.hpp"

namespace heddle {

Element fold_bin(KernelBuilder& kernel, const FoldedBin& bin, const Element& value) {
  return select(emit(kernel, Condition::less(bin.length() / 2, bin.number())), conj(value), value);
}

Element unfold_bin(KernelBuilder& kernel, const FoldedBin& bin, const Element& stored) {
  Element value = fold_bin(kernel, bin, stored);
  const auto make_real = [&](int64_t number) {
    value.im = select(emit(kernel, Condition::within(bin.number() - number, 1)), value.im.like(0), value.im);
  };
  make_real(0);
  if (bin.length() % 2 == 0) make_real(bin.length() / 2);
  return value;
}

}  // namespace heddle
