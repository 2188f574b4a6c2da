// What a variant's kernels may assume about a launch.
#pragma once

#include "generator/fuse/kernel.hpp"
#include "generator/fuse/lengths.hpp"

namespace heddle {

class Assumptions {
 public:
  /// The generic variant knows only that a kernel's domain is not empty. The fast one also takes pointers to
  /// start on a vector, sizes to fit 32 bits and, unless the pipeline has lengths, rows to start on a vector.
  Assumptions(const spec::Pipeline& pipeline, Variant variant);

  /// With rows that start on a vector, if only lengths kept that from being assumed.
  [[nodiscard]] std::optional<Assumptions> with_round_sizes() const;
  /// The same, with those as the typical values of some sizes.
  [[nodiscard]] Assumptions guessing(SizeValues guesses) const;
  /// 1 if the sizes are the multiples that are assumed, and otherwise 0.
  [[nodiscard]] Size sizes_are_round() const;

  /// Rewrites the kernel's sizes so that index arithmetic can see what is assumed: a name that is a multiple
  /// of 4 becomes 4 * floor_div(name, 4).
  void apply(FusedKernel& kernel) const;
  /// 0 where the kernel has nothing to store although another output is not empty, and otherwise 1.
  [[nodiscard]] Size has_work(const FusedKernel& kernel) const;
  /// Tells the launcher what to check.
  void state(Recipe& recipe) const;

 private:
  void limit_lengths();
  void assume_aligned(const Size& bytes);
  [[nodiscard]] Size rewritten(const Size& size) const;
  void rewrite(Shape& sizes) const;
  void rewrite(Array& array) const;
  void rewrite(View& view) const;

  Variant variant_;
  Lengths lengths_;
  SizeValues guesses_;
  std::set<std::string> extents_;   ///< The other names in the shape of any output...
  std::set<std::string> common_;    ///< ...and in those of all.
  std::set<std::string> naturals_;  ///< The lengths that a launch refuses to have negative.
  std::map<std::string, SizeRequirement> requirements_;
  std::map<std::string, int64_t> round_multiples_;  ///< Those that are not required.
};

}  // namespace heddle
