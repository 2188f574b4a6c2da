#include "runtime/measure/direct_sum.hpp"

#include <algorithm>

#include "generator/spec/graph.hpp"
#include "runtime/reference/random.hpp"
#include "runtime/reference/transform.hpp"

namespace heddle::measure {
namespace {

using reference::Complex;
using reference::Real;

/// Over all points, which takes a large GPU a few hundredths of a second.
constexpr int64_t kTermBudget = int64_t{1} << 31;
constexpr int64_t kFewestPoints = 16;
constexpr int64_t kMostPoints = 1024;
/// The roundings of the result's root mean square that one point may be off by. It matches the reference's
/// allowance, which goes by the peak.
constexpr Real kRoundings = 256;

/// For each axis: its terms, its length, and its stride in parts.
std::vector<int64_t> describe_axes(const spec::Transform& transform, const Region& input) {
  std::vector<int64_t> words;
  for (size_t i = 0; i < transform.axes.size(); ++i) {
    const int axis = transform.axes[i];
    const int64_t length = transform.lengths[i];
    const bool halved = transform.real && transform.inverse && i + 1 == transform.axes.size();
    words.insert(words.end(),
                 {std::min(input.placement.shape[axis], halved ? length / 2 + 1 : length), length,
                  input.placement.strides[axis] * input.placement.unit_bytes / input.part_bytes()});
  }
  return words;
}

/// Appends, for each point: the index of its first part, and its frequencies.
void describe_points(const spec::Transform& transform, const Region& input,
                     const reference::Expected& expected, std::vector<int64_t>& words) {
  reference::Extents at;
  for (const int64_t position : expected.positions) {
    reference::unravel(position, expected.shape, at);
    const size_t first = words.size();
    words.push_back(0);
    for (const int axis : transform.axes) words.push_back(std::exchange(at[axis], 0));
    words[first] = input.part_index(reference::ravel(at, input.placement.shape), 0);
  }
}

reference::Estimate total_of(const double* shares, int64_t count, const spec::Pipeline& pipeline) {
  const auto& transform = std::get<spec::Transform>(pipeline.ops.front().action);
  Real scale = 1;
  for (const int64_t length : transform.lengths) scale *= reference::scale_of(transform, length);
  Complex sum;
  Real energy = 0;
  for (int64_t i = 0; i < count; ++i, shares += 3) {
    sum += Complex(shares[0], is_complex(pipeline.outputs.front().dtype) ? shares[1] : 0);
    energy += shares[2];
  }
  return reference::Precision(pipeline.precision)
      .rounded(sum * scale, 0, kRoundings * std::sqrt(energy) * scale);
}

}  // namespace

bool can_sum_directly(const spec::Pipeline& pipeline) {
  return spec::is_chain(pipeline) && pipeline.ops.size() == 1 &&
         std::holds_alternative<spec::Transform>(pipeline.ops.front().action) &&
         is_working_type(pipeline.input.dtype) && element_count(pipeline.input.shape) != 0;
}

reference::Expected sum_directly(Testbed& testbed) {
  const spec::Pipeline& pipeline = testbed.problem().pipeline();
  const auto& transform = std::get<spec::Transform>(pipeline.ops.front().action);
  const Region input = testbed.problem().input();
  const int64_t terms = reference::count_of(transform.lengths);

  reference::Expected expected{pipeline.outputs.front().dtype, testbed.problem().output(0).placement.shape};
  expected.positions = reference::sample_positions(
      reference::count_of(expected.shape), std::clamp(kTermBudget / terms, kFewestPoints, kMostPoints), 1);
  const int64_t points = std::ssize(expected.positions);
  if (points == 0) return expected;

  std::vector<int64_t> words = describe_axes(transform, input);
  const size_t axis_bytes = words.size() * sizeof(int64_t);
  describe_points(transform, input, expected, words);
  const auto word_bytes = static_cast<int64_t>(words.size() * sizeof(int64_t));
  const runtime::DeviceBuffer& arguments = testbed.borrow(Testbed::Use::arguments, word_bytes);
  arguments.upload(words.data(), word_bytes, 0, testbed.stream());

  const Testbed::Grid grid{.x = static_cast<unsigned>(kMostPoints / points),
                           .y = static_cast<unsigned>(points),
                           .threads = terms > 8192 ? 256U : 32U};
  const int64_t shares_per_point = int64_t{grid.x} * grid.threads;
  std::vector<double> shares(3 * points * shares_per_point);
  const auto share_bytes = static_cast<int64_t>(shares.size() * sizeof(double));
  const runtime::DeviceBuffer& results = testbed.borrow(Testbed::Use::results, share_bytes);
  const int64_t to_imaginary = input.part_index(0, input.parts_per_element() - 1) - input.part_index(0, 0);
  testbed.launch("direct_sum", grid, testbed.borrow(Testbed::Use::input, 0).data(), input.part_bytes(),
                 to_imaginary, arguments.data(), static_cast<int>(transform.axes.size()),
                 arguments.data() + axis_bytes, transform.inverse != transform.conjugates ? 1 : 0,
                 transform.real && transform.inverse ? 1 : 0, results.data());
  results.download(shares.data(), share_bytes, 0, testbed.stream());

  for (int64_t point = 0; point < points; ++point) {
    expected.elements.push_back(total_of(&shares[3 * point * shares_per_point], shares_per_point, pipeline));
  }
  return expected;
}

}  // namespace heddle::measure
