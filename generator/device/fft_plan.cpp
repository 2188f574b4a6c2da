#include "generator/device/fft_plan.hpp"

#include "generator/device/fft_shape.hpp"
#include "generator/fuse/fuse.hpp"
#include "generator/lower/fourier.hpp"
#include "generator/lower/primes.hpp"
#include "generator/schedule/held_schedules.hpp"
#include "generator/spec/block_fft.hpp"
#include "generator/tile/held.hpp"

namespace heddle::device {
namespace {

/// The shape has settled that the transform fits, so no pass is to cut it for want of room.
Target with_ample_room(Target target) {
  constexpr int kAmple = 1 << 24;
  target.block_shared_bytes = target.processor_shared_bytes = target.processor_registers = kAmple;
  return target.without_clusters();
}

int64_t room_bytes(const spec::BlockFft& fft, const FftShape& shape) {
  return 2 * shape.room * fft.ffts_per_block * bytes_of(component_of(fft.dtype));
}

FftPlan plan_arrays(const spec::BlockFft& fft, const FftShape& shape, const Target& target) {
  const auto held = [&](const char* name, const spec::FftRow& row) {
    return held_array(name, fft.ffts_per_block, row.length, row.dtype, shape.threads);
  };
  // Up to 48 KiB need no opt-in. Real and imaginary parts take turns to stay within that.
  const int64_t part_bytes = room_bytes(fft, shape) / 2;
  return {.input = held("input", spec::input_of(fft)),
          .output = held("output", spec::output_of(fft)),
          .shared_budget = part_bytes + part_bytes / 8 <= kStaticSharedBytes ? kStaticSharedBytes
                                                                             : target.block_shared_bytes};
}

/// Callers may have set aside no more than the shape's room takes, so a shorter convolution keeps its padding
/// within that.
int64_t budget_for(const spec::BlockFft& fft, const FftShape& shape, const Legs& legs, int64_t budget) {
  if (std::max(legs.back().padded_length, fft.length) == shape.room) return budget;
  const int64_t bytes = room_bytes(fft, shape);
  return bytes <= budget ? bytes : bytes / 2;
}

FusedKernel lower_and_fuse(const spec::BlockFft& fft, const Legs& legs, const Target& target, FftPlan& plan) {
  const Target ample = with_ample_room(target);
  Chooser untuned;
  std::vector<Graph> setup;
  const Lowering lowering{ample, untuned, plan.tables, setup};
  Graph graph;
  Axes axes(Chain(graph, graph.add_source(plan.input)));
  Fourier(axes, component_of(fft.dtype), lowering).add_by(spec::transform_of(fft), legs);
  axes.settle();
  graph.sinks = {{axes.chain().head(), plan.output}};
  std::vector<FusedKernel> kernels = fuse(prune(graph), ample);
  ensure(kernels.size() == 1 && setup.empty(), "a block FFT is one kernel");
  return std::move(kernels.front());
}

}  // namespace

FftPlan plan_block_fft(const spec::BlockFft& fft, const Target& target) {
  const DType complex = complex_of(component_of(fft.dtype));
  Candidate<FftPlan> best{.cost = HUGE_VAL};
  for (const FftShape& shape : fft_shapes(fft, target)) {
    if (fft.length == 1) return plan_arrays(fft, shape, target);
    for (const Legs& legs : ways_on_chip(1, fft.length, complex, shape.room)) {
      FftPlan plan = plan_arrays(fft, shape, target);
      plan.kernel = lower_and_fuse(fft, legs, target, plan);
      Candidate<TransformSchedule> scheduled =
          schedule_held(plan.kernel, budget_for(fft, shape, legs, plan.shared_budget), target);
      plan.schedule = std::move(scheduled.answer);
      if (scheduled.cost < best.cost) best = {std::move(plan), scheduled.cost};
    }
  }
  ensure(best.cost < HUGE_VAL, "a block FFT that fits has a schedule");
  return std::move(best.answer);
}

}  // namespace heddle::device
