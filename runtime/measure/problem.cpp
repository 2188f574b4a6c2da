#include "runtime/measure/problem.hpp"

#include <algorithm>

#include "generator/spec/graph.hpp"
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
  const Shape shape(placement.shape.begin(), placement.shape.end());
  const bool is_dense = placement.strides == reference::evaluate(dense_strides(shape), {});
  // A dense array needs none of the divisions that would take most of the time.
  return [*this, is_dense, pattern = reference::BitPattern::of(placement.dtype),
          origin = pointer_offset + placement.offset * placement.unit_bytes,
          unit = part_bytes()](int64_t position) {
    const int64_t first =
        is_dense ? (origin + position * placement.unit_bytes) / unit : part_index(position, 0);
    reference::Bits bits{pattern(reference::random_word(seed, first))};
    if (parts_per_element() == 2)
      bits[1] =
          pattern(reference::random_word(seed, first + (placement.planes == 2 ? plane_bytes / unit : 1)));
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

Region Problem::array(spec::ValueId value) const {
  const spec::Array& own = pipeline().array(value);
  const spec::Array* sharer = spec::overwriter_of(pipeline(), value);
  return {{own, sizes_}, {sharer != nullptr ? *sharer : own, sizes_}, static_cast<uint64_t>(value)};
}

Region Problem::output(size_t index) const {
  const spec::Output& own = pipeline().outputs.at(index);
  const spec::Array* sharer = own.overwrites ? &pipeline().array(*own.overwrites) : &own;
  return {{own, sizes_}, {*sharer, sizes_}, 0};
}

reference::Inputs Problem::inputs() const {
  reference::Inputs data{.input = input().source(), .scalars = scalars(), .sizes = sizes_};
  for (spec::ValueId value = 1; value < pipeline().array_count(); ++value)
    data.operands.push_back(array(value).source());
  return data;
}

std::vector<ScalarValue> Problem::scalars() const {
  std::vector<ScalarValue> values;
  for (const spec::Scalar& scalar : pipeline().scalars) {
    values.emplace_back(reference::random_array(scalar.dtype, {}, values.size()).value(0));
  }
  return values;
}

int64_t Problem::copy_bytes() const {
  const auto bytes = [&](const spec::Array& array) {
    return element_count(array.shape).evaluate(sizes_) * bytes_of(array.dtype);
  };
  const std::vector<bool> needed = spec::needed_values(pipeline());
  int64_t total = 0;
  for (spec::ValueId value = 0; value < pipeline().array_count(); ++value)
    total += needed[value] ? bytes(pipeline().array(value)) : 0;
  for (const spec::Output& output : pipeline().outputs) total += bytes(output);
  return total / 2;
}

}  // namespace heddle::measure
