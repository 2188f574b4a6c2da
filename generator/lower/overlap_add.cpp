#include "generator/lower/overlap_add.hpp"

#include "generator/lower/grouping.hpp"
#include "generator/lower/symbolic.hpp"
#include "generator/spec/expression_parser.hpp"

namespace heddle {
namespace {

/// How many frames make a group, if that pays. Each group works out `shared` frames of the one before again.
std::optional<int64_t> group_frames(const Chain& frames, int axis, int64_t shared, const Target& target) {
  // A real transform has a branch more than a power of two, so this many lines of it fill a team.
  constexpr int64_t kLeastFrames = 15;
  constexpr double kMostFullness = 0.6;
  const std::optional<int64_t> bytes = transformed_bytes(frames, axis);
  if (!bytes || shared == 0 || axis + 2 < std::ssize(frames.shape())) return std::nullopt;
  const auto fitting =
      static_cast<int64_t>(kMostFullness * static_cast<double>(target.block_capacity())) / *bytes;
  const int64_t count = std::min(std::max(kLeastFrames, 5 * shared), fitting);
  return count >= 3 * shared ? std::optional(count) : std::nullopt;
}

/// Maps may have made something of the frames that were padded. Groups lie along `axis`.
void clear_padding(Chain& groups, int axis, int64_t step, int64_t before, const Size& frames) {
  SpecAxis padded{std::vector<Size>(groups.shape().size()), frames + before};
  padded.weights[axis] = step;
  padded.weights[axis + 1] = 1;
  const Symbolic frame = Symbolic::coordinate(0);
  const Symbolic own = Symbolic::operand(0, spec::number_kind_of(groups.dtype()));
  const Symbolic kept = where((Symbolic(before - 1) < frame) & (frame < Symbolic::extent(0)), own, 0.0);
  groups.add_pointwise(kept.as_map(component_of(groups.dtype()), {padded}));
}

/// From rows along `axis` of `spans` hops each, to the sums of the hops that meet.
void add_hops(Chain& rows, int axis, int64_t spans, int64_t hop) {
  rows.resize(axis + 1, spans * hop);
  if (spans == 1) return;
  Shape shape = rows.shape_with(axis + 1, spans);
  shape.insert(shape.begin() + axis + 2, hop);
  rows.reshape(shape);
  rows.add_view(View::Shear{axis}, rows.shape_with(axis, shape[axis] - (spans - 1)));
  rows.add(Step::Reduce{Step::Reduce::Operator::sum, {axis + 1}}, rows.shape_with(axis + 1, 1), rows.dtype());
}

}  // namespace

void add_sum_by_hop(Axes& axes, const spec::Op& op, const Target& target) {
  const auto& sum = std::get<spec::OverlapAdd>(op.action);
  const int axis = sum.axis;
  const int64_t hop = *sum.hop;
  axes.settle();
  Chain chain = axes.chain();
  const Size frames = chain.shape()[axis];
  const int64_t spans = ceil_div(chain.shape()[axis + 1].constant(), hop);
  const int64_t shared = spans - 1;
  Size hops = ceil_div(op.shape[axis], hop);
  if (const auto count = is_integer(op.dtype) ? std::nullopt : group_frames(chain, axis, shared, target)) {
    const int64_t step = *count - shared;
    const Size groups = ceil_div(hops, step);
    chain = grouped(chain, axis, {groups, *count, step, shared});
    clear_padding(chain, axis, step, shared, frames);
    add_hops(chain, axis + 1, spans, hop);
    hops = groups * step;
  } else {
    if (hops + shared != frames)
      chain.add_view(View::Pad{.axis = axis, .before = shared}, chain.shape_with(axis, hops + shared));
    add_hops(chain, axis, spans, hop);
  }
  Shape whole = op.shape;
  whole[axis] = hops * hop;
  chain.reshape(whole);
  if (whole != op.shape) chain.add_view(View::Stride{axis, 0, 1}, op.shape);
  axes = Axes(chain);
}

}  // namespace heddle
