// What lowering knows of one of the pipeline's values.
#pragma once

#include "generator/lower/fourier.hpp"

namespace heddle {

/// A box within a value.
struct Piece {
  Axes axes;
  std::vector<Size> origin;
};

struct LoweredValue {
  Axes axes;
  bool follows_transform = false;
  PlannedTransform last_transform = {};  ///< With no legs if there is none that an inverse could meet.
  /// If the value was joined from these, an output may be written piece by piece.
  std::vector<Piece> pieces = {};

  // As for `Axes`, and the last transform's axes keep up.
  void insert(int axis);
  void erase(int axis);
  void widen(size_t rank);
};

/// How a piece takes its place in a concatenation that is read.
enum class Embedding {
  guarded,  ///< It is evaluated only for its own elements.
  shared,   ///< It has an extent of 1, and is evaluated for all, so that pieces share what they have in
            ///< common.
};

/// Joins values that are not empty.
LoweredValue concatenate(std::vector<LoweredValue> values, int axis, Embedding embedding);

/// Adds the sinks that write the value to an output.
void add_sinks(Graph& graph, const LoweredValue& value, const Sink& output);

}  // namespace heddle
