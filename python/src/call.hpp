// Matches the arrays of one Python call to a spec. An array is the logical one, as in a .npy file: named
// extents and strides are read off it, and all else about it must be as the spec says.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <array>
#include <string>
#include <vector>

#include "python/src/plans.hpp"

namespace heddle::python {

namespace nb = nanobind;

using View = nb::ndarray<nb::ro>;

/// A dense array that does not exist yet, on whichever device the plan wants.
struct Outline {
  std::vector<size_t> shape;
  std::string dtype;
};

/// Of an outline, a DLPack capsule or an object that can give one. `role` is what errors call it.
View view_of(nb::handle array, const std::string& role, bool written = false);
/// Empty if Heddle has no such type.
std::string_view dtype_name(const View& view);

/// In elements. CuPy 14 divides a negative stride in bytes as if it were unsigned, and multiplying back
/// undoes that.
inline int64_t stride_of(const View& view, size_t axis) {
  const uint64_t bytes = static_cast<uint64_t>(view.stride(axis)) * view.itemsize();
  return static_cast<int64_t>(bytes) / static_cast<int64_t>(view.itemsize());
}
std::vector<int64_t> strides_of(const View& view);

class Call {
 public:
  /// `values` holds the operands, the scalars, and any size that no array shows. A planar array is a pair.
  Call(const spec::Spec& spec, bool on_host, nb::handle input, const nb::dict& values);

  [[nodiscard]] int device() const { return device_; }
  void bind_output(const spec::Output& output, nb::handle value);
  /// Of a new dense array for an output, once the others that exist are bound. Throws if the spec lays it out
  /// otherwise.
  [[nodiscard]] std::vector<int64_t> new_output_shape(const spec::Output& output);
  /// Completes the arguments, once every output is bound.
  void finish();

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] const SizeValues& sizes() const { return sizes_; }

 private:
  struct Bound {
    const spec::Array* array;
    bool is_output;
    std::array<View, 2> planes;
  };

  void bind_value(const std::string& name, nb::handle value);
  void bind_array(const spec::Array& array, nb::handle value, bool is_output = false);
  void check_device(const spec::Array& array, const View& view);
  void check_kind(const spec::Array& array, const View& view) const;
  [[nodiscard]] bool lacks_sizes() const { return sizes_.size() < pipeline_.launch_sizes.size(); }
  /// Reads off each size that is the only unknown in an extent or a stride, until none is left.
  void infer_sizes();
  void default_idle_sizes(const spec::Array& array);
  void check_layout(const spec::Array& array, const View& view) const;
  void place(const Bound& bound);
  /// Checks and points at the arrays that have been bound since the last time.
  void place_new_arrays();

  const spec::Spec& spec_;
  const spec::Pipeline& pipeline_;
  bool on_host_;
  int device_ = -1;
  std::vector<Bound> bound_;  ///< The views keep the arrays alive.
  size_t placed_ = 0;
  SizeValues sizes_;
  Arguments arguments_;
};

}  // namespace heddle::python
