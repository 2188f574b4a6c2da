// Writes a spec's own ops into a draft, where they may read other values.
#pragma once

#include "generator/rewrite/value.hpp"

namespace heddle::rewrite {

struct Restated {
  Json op;
  std::set<std::string> reads;
};

/// What becomes of an expression's coordinate along an axis, or of that axis's extent.
using AxisFormulas = std::function<Formula(Formula::Kind, int)>;

inline Formula of_axis(Formula::Kind kind, int axis) {
  return kind == Formula::Kind::coordinate ? Formula::coordinate(axis) : Formula::extent(axis);
}

class Restater {
 public:
  /// Reserves all of the spec's names in the draft.
  Restater(const spec::Spec& spec, Draft& draft);

  /// In canonical form.
  [[nodiscard]] const Json& written() const { return written_; }
  [[nodiscard]] const Json& written(const spec::Op& op) const;
  /// Gives another spec the keys that say how to compute, and not what.
  void copy_options(Json& spec) const;
  /// Declares in another spec the scalars that it reads.
  void copy_scalars(Json& spec, const std::set<std::string>& reads) const;

  [[nodiscard]] Restated restate(const spec::Op& op, const std::vector<Value>& arguments,
                                 const AxisFormulas& axes = of_axis) const;
  /// Takes the pipeline's ops in order, and returns the name of each one's result.
  std::string add(const spec::Op& op, const Value& from, const Restated& restated);

 private:
  const spec::Pipeline& pipeline_;
  const Json written_;
  const Json implied_cast_{{"op", "cast"}};
  Draft& draft_;
  int last_position_ = spec::Op::kImplied;
};

}  // namespace heddle::rewrite
