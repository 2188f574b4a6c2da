// A pipeline with its launch sizes, and the random data that it is measured on. The data is a function of its
// place in memory, so the GPU can write all of it while the host works out the few elements that it needs.
#pragma once

#include <vector>

#include "runtime/reference/placement.hpp"
#include "runtime/reference/reference.hpp"

namespace heddle::measure {

/// One allocation: each plane of an array, with a margin around it.
struct Region {
  /// Holds `other` too, which shares its pointer if one of them overwrites the other.
  Region(const reference::Placement& array, const reference::Placement& other, uint64_t data_seed);

  reference::Placement placement;
  uint64_t seed;
  int64_t pointer_offset;  ///< Within each plane.
  int64_t plane_bytes;

  [[nodiscard]] int64_t bytes() const { return plane_bytes * placement.planes; }
  /// A part is a real element, or half of a complex one.
  [[nodiscard]] int part_bytes() const { return bytes_of(component_of(placement.dtype)); }
  [[nodiscard]] int parts_per_element() const { return is_complex(placement.dtype) ? 2 : 1; }
  /// Where a part of an element lies, counted in parts from the start of the region.
  [[nodiscard]] int64_t part_index(int64_t position, int part) const;
  /// The logical array that the region holds when filled.
  [[nodiscard]] reference::Source source() const;
};

class Problem {
 public:
  /// Throws unless the spec is a pipeline, and `launch_sizes` are right for it.
  Problem(spec::Spec pipeline_spec, SizeValues launch_sizes);

  [[nodiscard]] const spec::Spec& spec() const { return spec_; }
  [[nodiscard]] const spec::Pipeline& pipeline() const { return std::get<spec::Pipeline>(spec_.body); }
  [[nodiscard]] const SizeValues& sizes() const { return sizes_; }

  /// The input or an operand.
  [[nodiscard]] Region array(spec::ValueId value) const;
  [[nodiscard]] Region input() const { return array(spec::kInput); }
  [[nodiscard]] Region output(size_t index) const;
  /// The data, for the reference.
  [[nodiscard]] reference::Inputs inputs() const;
  [[nodiscard]] std::vector<ScalarValue> scalars() const;

  /// Of the copy that moves as much as the pipeline must: half of the arrays that it reads and writes.
  [[nodiscard]] int64_t copy_bytes() const;

 private:
  spec::Spec spec_;
  SizeValues sizes_;
};

}  // namespace heddle::measure
