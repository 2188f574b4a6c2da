#include "runtime/measure/sample.hpp"

#include <algorithm>
#include <numbers>

#include "runtime/bulk/shortcut.hpp"
#include "runtime/reference/dice.hpp"

namespace heddle::measure {
namespace {

using reference::count_of;
using reference::Dice;
using reference::Extents;
using reference::Positions;

/// The work that an output's sample may take, beyond the least that its first and last box need.
constexpr int64_t kWorkBudget = 1 << 22;
/// One result of a reduction may take much of that.
constexpr int64_t kWorkBudgetWithReductions = 1 << 24;
constexpr int64_t kMostBoxes = 512;
/// The elements that are taken from the first box, from the last, and twice over from all the others.
constexpr int64_t kDenseSample = 1 << 13;
constexpr int64_t kGrowth = 4;
/// Tell whether a box reads more slabs than one of its elements does.
constexpr int64_t kScouts = 32;

class Boxes {
 public:
  /// Grows a box around a random element, along each axis in turn.
  Boxes(const bulk::Shortcut& shortcut, spec::ValueId value, const Extents& shape)
      : shape_(shape), box_(shape.size(), 1) {
    if (count_of(shape) == 0) return;
    Dice dice(0);
    Extents anchor;
    reference::unravel(dice.between(0, count_of(shape) - 1), shape, anchor);
    const int64_t most_slabs =
        std::max<int64_t>(shortcut.slabs_read(value, {reference::ravel(anchor, shape)}), 1);
    const auto is_too_large = [&] {
      Positions scouts;
      sample_around(anchor, kScouts, dice, scouts);
      return shortcut.slabs_read(value, scouts) > most_slabs;
    };
    for (size_t axis = shape.size(); axis-- > 0;) {
      box_[axis] = shape[axis];
      while (box_[axis] > 1 && is_too_large()) box_[axis] = ceil_div(box_[axis], 2);
    }
  }

  [[nodiscard]] int64_t count() const { return count_of(grid()); }

  /// Appends up to `most` positions in the box of this number.
  void sample(int64_t number, int64_t most, Dice& dice, Positions& positions) const {
    Extents corner;
    reference::unravel(number, grid(), corner);
    for (size_t axis = 0; axis < corner.size(); ++axis) corner[axis] *= box_[axis];
    sample_around(corner, most, dice, positions);
  }

 private:
  [[nodiscard]] Extents grid() const {
    Extents counts = shape_;
    for (size_t axis = 0; axis < counts.size(); ++axis) counts[axis] = ceil_div(counts[axis], box_[axis]);
    return counts;
  }

  /// Faults gather at the ends and in the middle of an axis, so those places are drawn more often.
  void sample_around(Extents corner, int64_t most, Dice& dice, Positions& positions) const {
    Extents extents = box_;
    for (size_t axis = 0; axis < corner.size(); ++axis) {
      corner[axis] -= corner[axis] % box_[axis];
      extents[axis] = std::min(box_[axis], shape_[axis] - corner[axis]);
    }
    const int64_t origin = reference::ravel(corner, shape_);
    Extents at;
    for (const int64_t offset : reference::sample_positions(count_of(extents), most, dice.word())) {
      reference::unravel(offset, extents, at);
      positions.push_back(origin + reference::ravel(at, shape_));
      if (at.empty() || count_of(extents) <= most || !dice.percent(25)) continue;
      for (size_t axis = 0; axis < at.size(); ++axis) {
        if (dice.percent(50)) at[axis] = dice.one_of({int64_t{0}, extents[axis] / 2, extents[axis] - 1});
      }
      positions.push_back(origin + reference::ravel(at, shape_));
    }
  }

  Extents shape_;
  Extents box_;
};

/// The first and the last box give `dense` elements each. Up to `others` more boxes share twice that. They
/// are evenly spread however many they are, and a larger sample has the boxes of a smaller one. So many
/// `neighbours` of each end, at distances of 1, 2, 4 and so on, share as much again.
Positions sample_of(const Boxes& boxes, int64_t dense, int64_t others, int neighbours) {
  Positions positions;
  const int64_t count = boxes.count();
  if (count == 0) return positions;
  Dice dice(1);
  for (const int64_t number : {int64_t{0}, count - 1})
    boxes.sample(number, others > 0 ? dense : 2 * dense, dice, positions);
  for (int64_t i = 0; i < others; ++i) {
    const double place = std::fmod(static_cast<double>(i + 1) * std::numbers::phi, 1.0);
    const int64_t number =
        others == count - 2 ? i : static_cast<int64_t>(place * static_cast<double>(count - 2));
    boxes.sample(1 + number, ceil_div(2 * dense, others), dice, positions);
  }
  for (int i = 0; i < neighbours; ++i) {
    for (const int64_t number : {int64_t{1} << i, count - 1 - (int64_t{1} << i)})
      boxes.sample(number, ceil_div(dense, neighbours), dice, positions);
  }
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

/// Grows the sample for as long as its work stays within the budget. Slabs and long tallies are kept, so each
/// step shows what the next would cost.
reference::Expected expect_sample(const bulk::Shortcut& shortcut, const spec::Output& output,
                                  const SizeValues& sizes, int64_t budget, int64_t effort) {
  reference::Expected expected{output.dtype, reference::evaluate(output.shape, sizes)};
  const Boxes boxes(shortcut, output.value, expected.shape);
  int64_t dense = 1;
  int64_t others = 0;
  int neighbours = 0;
  const auto take_sample = [&] {
    const int64_t before = shortcut.work();
    expected.positions = sample_of(boxes, dense, others, neighbours);
    expected.elements = shortcut.expect(output.value, expected.positions);
    return shortcut.work() - before;
  };

  const int64_t least_work = take_sample();
  const int64_t most_others = std::clamp<int64_t>(boxes.count() - 2, 0, effort * kMostBoxes);
  for (int64_t work = least_work; others < most_others && 2 * work <= budget; work = take_sample())
    others = std::min(std::max<int64_t>(2 * others, 2), most_others);
  // Boxes that are dear in themselves may share most of their work with their neighbours.
  for (int64_t work = 0; others == 0 && least_work <= budget && kGrowth * work <= least_work &&
                         (int64_t{2} << neighbours) < boxes.count();
       work = take_sample())
    ++neighbours;
  for (int64_t work = 0; dense < effort * kDenseSample && kGrowth * work <= budget; work = take_sample())
    dense = std::min(kGrowth * std::max(dense, others / 2), effort * kDenseSample);
  return expected;
}

}  // namespace

std::vector<reference::Expected> expect_samples(const spec::Pipeline& pipeline,
                                                const reference::Inputs& inputs, int64_t effort) {
  const bool reduces = std::ranges::any_of(
      pipeline.ops, [](const spec::Op& op) { return std::holds_alternative<spec::Reduce>(op.action); });
  const int64_t budget = effort * (reduces ? kWorkBudgetWithReductions : kWorkBudget);
  bulk::Shortcut shortcut(pipeline, inputs);
  std::vector<reference::Expected> expected;
  for (const spec::Output& output : pipeline.outputs)
    expected.push_back(expect_sample(shortcut, output, inputs.sizes, budget, effort));
  return expected;
}

}  // namespace heddle::measure
