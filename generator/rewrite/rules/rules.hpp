// The rule of each op: from the gradient of its result to what that adds to the gradients of its arguments.
#pragma once

#include "generator/rewrite/value.hpp"

namespace heddle::rewrite {

/// An op of the spec, with its values as the draft works them out again.
struct Forward {
  const spec::Pipeline& pipeline;
  const spec::Op& op;
  const Json& written;  ///< In its canonical form.
  std::vector<Value> arguments;
  Value result;

  /// Of the first argument.
  [[nodiscard]] const Shape& shape() const { return arguments.front().shape(); }
  [[nodiscard]] spec::NumberKind number_kind() const { return arguments.front().x().number_kind; }
};

// Each of these turns `g` into the gradient of the first argument. They are in views.cpp,
void pull_back(const spec::Reshape& view, const Forward& op, Value& g);
void pull_back(const spec::Transpose& view, const Forward& op, Value& g);
void pull_back(const spec::Rearrange& view, const Forward& op, Value& g);
void pull_back(const spec::Repeat& view, const Forward& op, Value& g);
void pull_back(const spec::Flip& view, const Forward& op, Value& g);
void pull_back(const spec::Roll& view, const Forward& op, Value& g);
void pull_back(const spec::Slice& view, const Forward& op, Value& g);
void pull_back(const spec::Pad& view, const Forward& op, Value& g);
void pull_back(const spec::Frame& view, const Forward& op, Value& g);
void pull_back(const spec::Take& view, const Forward& op, Value& g);
void pull_back(const spec::Windows& view, const Forward& op, Value& g);
void pull_back(const spec::OverlapAdd& sum, const Forward& op, Value& g);
void pull_back(const spec::Checkerboard& view, const Forward& op, Value& g);
void pull_back(const spec::Uncheckerboard& view, const Forward& op, Value& g);
void pull_back(const spec::AsReal& view, const Forward& op, Value& g);
void pull_back(const spec::AsComplex& view, const Forward& op, Value& g);
void pull_back(const spec::Cast& cast, const Forward& op, Value& g);
// and in sums.cpp.
void pull_back(const spec::Transform& transform, const Forward& op, Value& g);
void pull_back(const spec::Cosine& cosine, const Forward& op, Value& g);
void pull_back(const spec::Reduce& reduce, const Forward& op, Value& g);

/// What a map adds to its arguments, by position, and after those to the pipeline's scalars. In maps.cpp.
std::multimap<size_t, Value> pull_back(const spec::Map& map, const Forward& op, const Value& g);

}  // namespace heddle::rewrite
