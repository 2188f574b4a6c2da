// Reads `slice`. In either direction it takes elements from between two cuts, which lie from 0 to the extent.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "generator/spec/limits.hpp"
#include "generator/spec/op_reader.hpp"
#include "generator/spec/prover.hpp"

namespace heddle::spec {
namespace {

/// Beyond any extent, and far from overflowing.
int64_t moderated(int64_t number) { return std::clamp(number, -kMaxElements - 1, kMaxElements + 1); }

/// The cut before the element at Python's `index`, or `after` it. Cuts that cross leave nothing, so where the
/// sign is known, the lower is clamped only from below, and the upper only from above.
Size cut_at(const Size& written, bool after, bool is_lower, const Size& extent, const Prover& prover) {
  const Size index = written.is_constant() ? moderated(written.constant()) : written;
  const Size cut = index + (after ? 1 : 0);
  if (prover.is_natural(index)) return is_lower ? cut : prover.smaller(cut, extent);
  if (prover.is_natural(-1 - index)) return is_lower ? extent - prover.smaller(-cut, extent) : extent + cut;
  const Size is_negative = -max(min(index, 0), -1);
  return min(max(cut + extent * is_negative, 0), extent);
}

int64_t read_step(OpReader& op) {
  const int64_t step = moderated(op.integer("step").value_or(1));
  if (step == 0) op.fields.at("step").fail("the step of a slice cannot be 0");
  return step;
}

/// Nothing is clamped, so the extent is the very formula that was written.
Slice read_counted_slice(OpReader& op, int axis) {
  if (const auto stop = op.fields.find("stop"))
    stop->fail(R"("length" says where the slice ends, so "stop" cannot stand beside it)");
  const Node node = op.fields.at("length");
  const Size start = op.size("start", {.least = -kMaxElements, .most = kMaxElements}).value_or(0);
  const int64_t written_step = read_step(op);
  const Size length = *op.size("length", {.least = 0, .most = kMaxElements});
  const Size extent = std::exchange(op.shape[axis], length);
  if (length == 0) return {axis};
  const int64_t step = length == 1 ? 1 : written_step;
  check_element_count(node, {length - 1, std::abs(step)});
  const std::string complaint =
      fmt::format("{} elements from index {} on do not lie within the extent {} of axis {}",
                  length.spelling(), start.spelling(), extent.spelling(), axis);
  const Size last = start + (length - 1) * step;
  for (const Size& room : {step > 0 ? start : last, extent - 1 - (step > 0 ? last : start)})
    op.names.require(node, min(length, 1) * room, 0, complaint);
  return {axis, start, step};
}

}  // namespace

Action read_slice(OpReader& op) {
  const int axis = op.axis();
  if (op.fields.find("length")) return read_counted_slice(op, axis);
  const Size extent = op.shape[axis];
  std::optional<Size> first = op.size("start");
  std::optional<Size> last = op.size("stop");
  const int64_t step = read_step(op);
  if (step < 0) first.swap(last);

  const Prover prover(op.pipeline, extent);
  const Size lower = first ? cut_at(*first, step < 0, true, extent, prover) : 0;
  const Size upper = last ? cut_at(*last, step < 0, false, extent, prover) : extent;
  const Size count = prover.larger(normal_quotient(upper - lower + (std::abs(step) - 1), std::abs(step)), 0);
  op.shape[axis] = count;
  if (count == 0) return Slice{axis};
  // A step that is never taken may be huge; it must not reach the address arithmetic.
  return Slice{axis, step > 0 ? lower : upper - 1, count == 1 ? 1 : step};
}

}  // namespace heddle::spec
