// Lengths: the launch sizes that a pipeline computes with, where others are only carried along.
//
// A batch size is a factor of every array that it touches. A signal's length is sliced, padded, framed or
// summed over. It may be 0 while outputs are not empty, and no value of it is less likely than another.
#pragma once

#include "generator/spec/spec.hpp"

namespace heddle {

struct Lengths {
  explicit Lengths(const spec::Pipeline& pipeline);

  [[nodiscard]] bool appear_in(const Size& size) const;

  std::set<std::string> names;
  /// How far the coordinates that are made of them may reach.
  std::vector<Size> reaches;
  /// Where rows begin and end, in bytes. Vectors are whole if these are multiples of theirs.
  std::vector<Size> row_cuts;
};

}  // namespace heddle
