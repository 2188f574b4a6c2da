#include "runtime/measure/sample.hpp"

#include <algorithm>

#include "runtime/bulk/shortcut.hpp"
#include "runtime/reference/dice.hpp"

namespace heddle::measure {
namespace {

using reference::count_of;
using reference::Dice;
using reference::Extents;
using reference::Positions;

/// The elements of slabs that a check may compute, unless the first and the last box take more.
constexpr int64_t kWorkBudget = 1 << 22;
constexpr int64_t kMostBoxes = 512;
/// The elements that are taken from the first box, from the last, and twice over from all the others.
constexpr int64_t kDenseSample = 1 << 13;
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

/// The first and the last box give `dense` elements each. Up to `others` more boxes share twice that.
Positions sample_of(const Boxes& boxes, int64_t dense, int64_t others) {
  Positions positions;
  const int64_t count = boxes.count();
  if (count == 0) return positions;
  Dice dice(1);  // Outputs of one shape then get the same boxes, and share their slabs.
  others = std::min(others, count - 2);
  std::vector<int64_t> numbers;
  for (int64_t i = 0; i < others; ++i)
    numbers.push_back(dice.between(1 + (count - 2) * i / others, (count - 2) * (i + 1) / others));
  for (const int64_t number : numbers) boxes.sample(number, ceil_div(2 * dense, others), dice, positions);
  for (const int64_t number : {int64_t{0}, count - 1})
    boxes.sample(number, others > 0 ? dense : 2 * dense, dice, positions);
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

}  // namespace

std::vector<reference::Expected> expect_samples(const spec::Pipeline& pipeline,
                                                const reference::Inputs& inputs, int64_t effort) {
  bulk::Shortcut shortcut(pipeline, inputs);
  std::vector<Boxes> outputs;
  for (const spec::Output& output : pipeline.outputs)
    outputs.emplace_back(shortcut, output.value, reference::evaluate(output.shape, inputs.sizes));
  const auto expect = [&](int64_t dense, int64_t others) {
    std::vector<Positions> samples;
    for (const Boxes& boxes : outputs) samples.push_back(sample_of(boxes, dense, others));
    return shortcut.expect_outputs(std::move(samples));
  };
  expect(kScouts, 0);
  const int64_t work_per_box = std::max<int64_t>(shortcut.work() / 2, 1);
  return expect(effort * kDenseSample,
                std::min(effort * kMostBoxes, effort * kWorkBudget / work_per_box - 2));
}

}  // namespace heddle::measure
