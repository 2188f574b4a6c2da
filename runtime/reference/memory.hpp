// The buffers of one launch in host memory, laid out as the spec's strides, offsets, planes and overwriting
// outputs say. Every byte that holds no element is a guard byte, so a copy taken before a launch shows up
// stray writes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/launch/checks.hpp"
#include "runtime/reference/placement.hpp"

namespace heddle::reference {

/// Stands for one device allocation, and is aligned like one.
class Buffer {
 public:
  /// Holds the bytes [begin, end) around a pointer that is `misalignment` bytes past an aligned address.
  Buffer(int64_t begin, int64_t end, int64_t misalignment);

  [[nodiscard]] std::byte* data() { return reinterpret_cast<std::byte*>(lines_.data()); }
  [[nodiscard]] const std::byte* data() const { return reinterpret_cast<const std::byte*>(lines_.data()); }
  [[nodiscard]] size_t size() const { return lines_.size() * kAlignment; }
  /// From `data()` to the pointer that a launch binds.
  [[nodiscard]] int64_t pointer_offset() const { return pointer_offset_; }
  [[nodiscard]] std::byte* pointer() { return data() + pointer_offset_; }
  [[nodiscard]] const std::byte* pointer() const { return data() + pointer_offset_; }

 private:
  static constexpr int kAlignment = 256;
  struct alignas(kAlignment) Line {
    std::array<std::byte, kAlignment> bytes;
  };

  int64_t pointer_offset_;
  std::vector<Line> lines_;
};

class Memory {
 public:
  /// One of the pipeline's arrays. Plane p lies in `buffers()[first_buffer + p]`.
  struct Placed {
    std::string name;
    Placement placement;
    size_t first_buffer;
  };

  /// Each pointer lies `misalignment` of its own elements past an aligned address.
  Memory(const spec::Pipeline& pipeline, const SizeValues& sizes, int misalignment = 0);

  /// The input, and then the operands.
  [[nodiscard]] const std::vector<Placed>& arrays() const { return arrays_; }
  [[nodiscard]] const std::vector<Placed>& outputs() const { return outputs_; }
  [[nodiscard]] const Placed& input() const { return arrays_.front(); }
  [[nodiscard]] std::vector<Buffer>& buffers() { return buffers_; }
  /// Of these buffers, with no scalars and no workspace.
  [[nodiscard]] runtime::Bindings bindings();
  /// The same for copies of them, one for each of `buffers()`.
  [[nodiscard]] runtime::Bindings bindings_in(const std::vector<std::byte*>& copies) const;

  /// Where strides give two elements one address the later one wins, so `read` tells what a launch will see.
  /// Throws `invalid_argument` if the shape or the type is not that of its place.
  void write(const Placed& placed, const HostArray& array);
  [[nodiscard]] HostArray read(const Placed& placed) const;

  /// Describes the first byte outside the outputs' elements that differs from `before`, if any does.
  [[nodiscard]] std::optional<std::string> stray_write(const Memory& before) const;

 private:
  [[nodiscard]] std::optional<std::string> change_in(const Placed& placed, const Memory& allowed) const;

  std::vector<Placed> arrays_;
  std::vector<Placed> outputs_;
  std::vector<Buffer> buffers_;
};

}  // namespace heddle::reference
