#include "runtime/measure/problem.hpp"

#include <algorithm>

#include "heddle/error.hpp"
#include "runtime/launch/checks.hpp"
#include "runtime/reference/random.hpp"

namespace heddle::measure {
namespace {

using reference::Placement;

/// Also the alignment of pointers.
constexpr int64_t kMarginBytes = 512;

}  // namespace

Region::Region(const Placement& array, const Placement& other, uint64_t data_seed)
    : placement(array),
      seed(reference::random_word(0, data_seed)),
      pointer_offset(round_up(kMarginBytes - std::min(array.begin, other.begin), kMarginBytes)),
      plane_bytes(round_up(pointer_offset + std::max(array.end, other.end) + kMarginBytes, kMarginBytes)) {}

int64_t Region::part_index(int64_t position, int part) const {
  const int64_t between_parts = placement.planes == 2 ? plane_bytes : part_bytes();
  return (pointer_offset + placement.byte_offset(position) + part * between_parts) / part_bytes();
}

reference::Source Region::source() const {
  return [*this, pattern = reference::BitPattern::of(placement.dtype)](int64_t position) {
    reference::Bits bits{};
    for (int part = 0; part < parts_per_element(); ++part) {
      bits[part] = pattern(reference::random_word(seed, part_index(position, part)));
    }
    return bits;
  };
}

Problem::Problem(spec::Spec pipeline_spec, SizeValues launch_sizes)
    : spec_(std::move(pipeline_spec)), sizes_(std::move(launch_sizes)) {
  if (!std::holds_alternative<spec::Pipeline>(spec_.body)) {
    throw Error(ErrorKind::invalid_spec,
                "'" + spec_.name + "' is a device function, and only a pipeline can be timed");
  }
  runtime::check_sizes(pipeline(), sizes_);
}

Region Problem::input() const {
  const spec::Pipeline& p = pipeline();
  return {{p.input, sizes_}, {p.in_place ? p.output : p.input, sizes_}, 0};
}

Region Problem::output() const {
  const spec::Pipeline& p = pipeline();
  return {{p.output, sizes_}, {p.in_place ? p.input : p.output, sizes_}, 0};
}

Region Problem::operand(size_t index) const {
  const Placement placement(pipeline().operands.at(index), sizes_);
  return {placement, placement, 1 + index};
}

std::vector<std::complex<double>> Problem::scalars() const {
  std::vector<std::complex<double>> values;
  for (const spec::Scalar& scalar : pipeline().scalars) {
    values.emplace_back(reference::random_array(scalar.dtype, {}, values.size()).value(0));
  }
  return values;
}

int64_t Problem::copy_bytes() const {
  const auto bytes = [&](const spec::Array& array) {
    return element_count(array.shape).evaluate(sizes_) * bytes_of(array.dtype);
  };
  int64_t total = bytes(pipeline().input) + bytes(pipeline().output);
  for (const spec::Array& operand : pipeline().operands) total += bytes(operand);
  return total / 2;
}

}  // namespace heddle::measure
