// A random spec grows one op at a time. Each op is proposed from the shape of its argument with little care
// for validity, and kept if the parser accepts it and the array stays small.
#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/random_trial.hpp"

namespace heddle::test {

using Json = nlohmann::ordered_json;

/// What the makers of random chains and of random graphs share.
class Composer {
 protected:
  /// How often an op is proposed before it is given up.
  static constexpr int kAttempts = 40;

  Composer(uint64_t seed, const Mix& mix);

  /// Makes a spec with an input and no ops.
  void start();
  /// Takes the spec if it is valid and small, and makes its first output the argument.
  bool adopt(const Json& spec);
  /// Puts the spec in the trial, and chooses how that is run.
  void seal();

  DType any_dtype();
  /// The value, or with that chance a name which the launch gives it.
  Json maybe_named(int64_t value, int percent);
  Json random_layout(const reference::Extents& extents, bool may_overlap);
  Json array_of(const Json& shape, const reference::Extents& extents, DType dtype);
  Json random_operand();

  [[nodiscard]] int64_t rank() const { return static_cast<int64_t>(extents_.size()); }
  Json propose_view();
  /// Declares in `spec` any operand or scalar that the op reads.
  Json propose_arithmetic(Json& spec);
  Json propose_transform();
  Json propose_reduction();

  reference::Dice dice_;
  Mix mix_;
  Trial trial_;
  Json spec_;

  // The argument of the next op.
  Shape shape_;
  reference::Extents extents_;
  DType dtype_ = DType::float32;

 private:
  /// For a key of an op: the value, a name or an expression.
  Json maybe_launched(int64_t value);
  reference::Extents random_extents();
  std::vector<int64_t> some_axes(int64_t most);
  Json random_reshape();
  /// Each elementary axis is left out of the right side with that chance.
  Json random_pattern(const char* op, int dropped_percent);
  Json random_slice(int64_t axis, int64_t n);
  Json random_pad(int64_t axis, int64_t n);

  int64_t first_axis_ = -1;
  std::vector<int64_t> last_axes_;
  std::vector<std::string> launch_sizes_;
};

}  // namespace heddle::test
