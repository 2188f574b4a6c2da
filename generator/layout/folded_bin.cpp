#include "generator/layout/folded_bin.hpp"

namespace heddle {

Condition FoldedBin::unique() const {
  // Each of these is negative where its name is true, which makes min an "or" and max an "and".
  const Index in_lower_half = k_ - (length_ / 2 + 1);
  const Index has_a_mirror_branch = radix_ % 2 == 0 ? max(-k1_, k1_ - radix_ / 2) : -k1_;
  if (Condition::less(in_lower_half, 0).is_never()) return Condition::within(k1_ - 1, (radix_ - 1) / 2);
  return Condition::less(min(in_lower_half, has_a_mirror_branch), 0);
}

}  // namespace heddle
