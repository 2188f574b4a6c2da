// The CPU reference: what a spec should give, computed plainly and in long double.
//
// It works backwards from the output positions that are asked for, to find which elements of each value they
// depend on, and then computes those forwards, each once. So a sample of a huge array costs only what that
// sample depends on. It shares no index code with the generator.
#pragma once

#include <functional>
#include <vector>

#include "generator/spec/spec.hpp"
#include "runtime/reference/estimate.hpp"
#include "runtime/reference/host_array.hpp"

namespace heddle::reference {

/// Gives the element at a position of a logical array.
using Source = std::function<Bits(int64_t position)>;

/// The array must outlive the source.
inline Source source_of(const HostArray& array) {
  return [&array](int64_t position) { return array.bits(position); };
}

/// Whether it is a transform or a reduction, of which one result depends on many elements.
inline bool mixes_elements(const spec::Op& op) {
  return std::holds_alternative<spec::Transform>(op.action) ||
         std::holds_alternative<spec::Cosine>(op.action) || std::holds_alternative<spec::Reduce>(op.action);
}

/// Whether it adds floats, in an order that depends on the schedule.
inline bool adds_floats(const spec::Op& op) {
  const auto* reduce = std::get_if<spec::Reduce>(&op.action);
  const bool adds = reduce != nullptr
                        ? reduce->adds()
                        : mixes_elements(op) || std::holds_alternative<spec::OverlapAdd>(op.action);
  return adds && !is_integer(op.dtype);
}

struct Inputs {
  Source input;
  std::vector<Source> operands;  ///< In the pipeline's order, like `scalars`.
  std::vector<ScalarValue> scalars;
  SizeValues sizes;
  /// If set, it gives the result of each op that `mixes_elements`, which the reference then does not compute.
  std::function<std::vector<Estimate>(spec::ValueId, const Positions&)> mixed = {};

  [[nodiscard]] const Source& array(spec::ValueId value) const {
    return value == spec::kInput ? input : operands[value - 1];
  }
};

/// Some or all of the elements of a result.
struct Expected {
  DType dtype = DType::float32;
  Extents shape;
  Positions positions;
  std::vector<Estimate> elements;  ///< One for each position.

  /// The whole result, rounded to its type. Elements that were not asked for are 0.
  [[nodiscard]] HostArray to_array() const;
};

/// Every output, whole. It needs about 200 bytes of memory for each element.
std::vector<Expected> expect_outputs(const spec::Pipeline& pipeline, const Inputs& inputs);
/// Every output, at its own list of positions.
std::vector<Expected> expect_outputs(const spec::Pipeline& pipeline, const Inputs& inputs,
                                     std::vector<Positions> positions);
/// The same for a pipeline with one output.
Expected expect(const spec::Pipeline& pipeline, const Inputs& inputs);
Expected expect(const spec::Pipeline& pipeline, const Inputs& inputs, Positions positions);

/// Of an array [groups, threads, items].
Expected expect(const spec::Exchange& exchange, const HostArray& input);
/// Of an array [transforms, length].
Expected expect(const spec::BlockFft& fft, const HostArray& input);

}  // namespace heddle::reference
