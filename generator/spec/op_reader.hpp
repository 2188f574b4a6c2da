// What the functions that read each op share. Such a function validates the op's keys, turns `shape` and
// `dtype` from those of the op's first argument into those of its result, adds any other arguments, and
// returns the action.
#pragma once

#include "generator/spec/canonical.hpp"
#include "generator/spec/names.hpp"
#include "generator/spec/spec.hpp"

namespace heddle::spec {

using Action = decltype(Op::action);

struct OpReader {
  const Pipeline& pipeline;  ///< It holds the ops before this one.
  Names& names;
  std::string_view name;     ///< Canonical.
  std::string written_name;  ///< In lower case. `fft2` and `fftn` imply axes.
  Fields fields;
  std::vector<ValueId> arguments;
  Shape shape;
  DType dtype;
  Canonical canonical;
  std::string argument_key;  ///< As in `Op`.

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[noreturn]] void fail(std::string_view cause) const { fields.node().fail(cause); }

  /// Distinct axes of `shape`, made non-negative. There may be none.
  [[nodiscard]] std::vector<int> read_axes(const Node& node) const;
  /// Makes the value that a name under `key` stands for the next argument.
  ValueId add_argument(std::string_view key, const Node& value_name);
  /// Reads and records `axes`, of which there is at least one.
  std::vector<int> axes();
  /// Reads and records `axis`.
  int axis();
  /// Reads and records a size, if the key is there.
  std::optional<Size> size(std::string_view key, Bounds bounds = {});
  /// The same for a constant.
  std::optional<int64_t> integer(std::string_view key, Bounds bounds = {});
  int64_t required_integer(std::string_view key, Bounds bounds);
  /// What `key` gives each of `count` axes: it holds a list, or one entry for all.
  [[nodiscard]] std::vector<Node> entries(std::string_view key, std::size_t count) const;
  /// Reads a constant from each of those.
  std::vector<int64_t> per_axis(std::string_view key, std::size_t count, Bounds bounds = {});
  /// The elements of the list under `key`, of which there are from 1 to `kMaxListLength`.
  [[nodiscard]] std::vector<Node> list(std::string_view key) const;
  /// Refuses the spec unless the extent is constant.
  [[nodiscard]] int64_t constant_extent(int axis) const;
};

// In view_ops.cpp
Action read_reshape(OpReader& op);
Action read_transpose(OpReader& op);
Action read_flip(OpReader& op);
Action read_roll(OpReader& op);
Action read_fftshift(OpReader& op);
Action read_unstack(OpReader& op);
Action read_concatenate(OpReader& op);
Action read_checkerboard(OpReader& op);
Action read_uncheckerboard(OpReader& op);

// In rearrange.cpp, slice.cpp and pad.cpp
Action read_rearrange(OpReader& op);
Action read_repeat(OpReader& op);
Action read_slice(OpReader& op);
Action read_pad(OpReader& op);
/// The part of a `reduce` that its pattern gives.
Reduce read_reduce_pattern(OpReader& op);

// In windows.cpp
Action read_frame(OpReader& op);
Action read_overlap_add(OpReader& op);
Action read_take(OpReader& op);

// In reduce.cpp
Action read_reduce(OpReader& op);
DType type_of_sum(DType terms, DType precision);

// In value_ops.cpp
Action read_as_real(OpReader& op);
Action read_as_complex(OpReader& op);
Action read_cast(OpReader& op);
Action read_map(OpReader& op);
Action read_transform(OpReader& op);
Action read_cosine(OpReader& op);

/// Refuses a cast that would drop imaginary parts.
void check_cast(const Node& node, DType from, DType to);

}  // namespace heddle::spec
