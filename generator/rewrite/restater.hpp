// Writes a spec's own ops into a draft, where they may read other values.
#pragma once

#include "generator/rewrite/value.hpp"

namespace heddle::rewrite {

struct Restated {
  Json op;
  std::set<std::string> reads;
};

class Restater {
 public:
  /// Reserves all of the spec's names in the draft.
  Restater(const spec::Spec& spec, Draft& draft);

  /// In canonical form.
  [[nodiscard]] const Json& written() const { return written_; }
  [[nodiscard]] const Json& written(const spec::Op& op) const;

  /// The coordinates and extents in its expressions move on by `new_axes`.
  [[nodiscard]] Restated restate(const spec::Op& op, const std::vector<Value>& arguments,
                                 int new_axes = 0) const;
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
