// Proves inequalities between sizes, so that a slice clamps only where a launch could need it.
#pragma once

#include "generator/spec/spec.hpp"

namespace heddle::spec {

class Prover {
 public:
  /// It knows that `extent`, and those of the input and the operands, are not negative. The conditions of
  /// earlier ops would prove more, but then the same slice could have two different extents.
  Prover(const Pipeline& pipeline, const Size& extent);

  /// Whether it finds a proof that `size` is 0 or more at every launch.
  [[nodiscard]] bool is_natural(const Size& size) const;
  [[nodiscard]] Size smaller(const Size& a, const Size& b) const;
  [[nodiscard]] Size larger(const Size& a, const Size& b) const;

 private:
  [[nodiscard]] Size with_ranges(const Size& size) const;
  bool prove(const Size& size, int& budget) const;

  std::map<std::string, Range> ranges_;
  std::vector<Size> naturals_;
};

}  // namespace heddle::spec
