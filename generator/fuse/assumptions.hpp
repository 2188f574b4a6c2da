// What a variant's kernels may assume about a launch.
#pragma once

#include "generator/fuse/kernel.hpp"

namespace heddle {

class Assumptions {
 public:
  /// The generic variant knows only that a kernel's arrays are not empty. The fast one also takes pointers
  /// and rows to start on a vector, and sizes to fit 32 bits.
  Assumptions(const spec::Pipeline& pipeline, Variant variant);

  /// Rewrites the kernel's sizes so that index arithmetic can see what is assumed: a name that is a multiple
  /// of 4 becomes 4 * floor_div(name, 4).
  void apply(FusedKernel& kernel) const;
  /// 0 where the kernel has nothing to store although another output is not empty, and otherwise 1.
  [[nodiscard]] Size has_work(const FusedKernel& kernel) const;
  /// Tells the launcher what to check.
  void state(Recipe& recipe) const;

 private:
  void assume_aligned(const Size& bytes);
  [[nodiscard]] Size rewritten(const Size& size) const;
  void rewrite(Shape& sizes) const;
  void rewrite(Array& array) const;
  void rewrite(View& view) const;

  Variant variant_;
  std::set<std::string> extents_;  ///< The names in the shape of any output...
  std::set<std::string> common_;   ///< ...and in those of all.
  std::set<std::string> reduced_;  ///< Those of axes that are reduced are extents too, and may be 0.
  std::map<std::string, SizeRequirement> requirements_;
};

}  // namespace heddle
