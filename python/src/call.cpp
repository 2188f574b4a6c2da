#include "python/src/call.hpp"

#include <fmt/core.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "generator/support/check.hpp"
#include "heddle/error.hpp"

namespace heddle::python {
namespace {

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_complex(dtype) ? Code::Complex : Code::Float;
  if (is_integer(dtype)) code = is_unsigned(dtype) ? Code::UInt : Code::Int;
  if (dtype == DType::boolean) code = Code::Bool;
  if (dtype == DType::bfloat16) code = Code::Bfloat;
  if (dtype == DType::float8_e4m3fn) code = Code::Float8_E4M3FN;
  if (dtype == DType::float8_e5m2) code = Code::Float8_E5M2;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * bytes_of(dtype)), 1};
}

View stand_in_for(const Outline& outline) {
  const auto* info = std::ranges::find(kDTypes, outline.dtype, &DTypeInfo::name);
  return {nullptr,
          outline.shape.size(),
          outline.shape.data(),
          nb::handle(),
          nullptr,
          info != kDTypes.end() ? dlpack_type(info->dtype) : nb::dlpack::dtype()};
}

/// Most arrays come as capsules, which are quicker to tell.
bool is_outline(nb::handle array) {
  return !nb::isinstance<nb::capsule>(array) && nb::isinstance<Outline>(array);
}

bool is_empty(const View& view) { return view.size() == 0; }

std::string listed(const int64_t* numbers, size_t count) {
  return to_string(Shape(numbers, numbers + count));
}

template <class Items>
const typename Items::value_type* named(const Items& items, const std::string& name) {
  const auto found = std::ranges::find(items, name, &Items::value_type::name);
  return found != items.end() ? &*found : nullptr;
}

}  // namespace

View view_of(nb::handle array, const std::string& role, bool written) {
  if (is_outline(array)) return stand_in_for(nb::cast<const Outline&>(array));
  if (nb::ndarray<> view; written && nb::try_cast(array, view, false)) return View(view);
  if (View view; !written && !array.is_none() && nb::try_cast(array, view, false)) return view;
  refuse(fmt::format("{} must be {} array of numbers, in native byte order and with whole-element strides",
                     role, written ? "a writable" : "an"));
}

std::string_view dtype_name(const View& view) {
  for (const DTypeInfo& info : kDTypes) {
    if (view.dtype() == dlpack_type(info.dtype)) return info.name;
  }
  return {};
}

std::vector<int64_t> strides_of(const View& view) {
  std::vector<int64_t> strides(view.ndim());
  for (size_t axis = 0; axis < strides.size(); ++axis) strides[axis] = stride_of(view, axis);
  return strides;
}

Call::Call(const spec::Spec& spec, bool on_host, nb::handle input, const nb::dict& values)
    : spec_(spec), pipeline_(std::get<spec::Pipeline>(spec.body)), on_host_(on_host) {
  bound_.reserve(pipeline_.array_count() + pipeline_.outputs.size());
  bind_array(pipeline_.input, input);
  for (const auto [name, value] : values) bind_value(nb::cast<std::string>(name), value);
  for (spec::ValueId value = 1; value < pipeline_.array_count(); ++value) {
    const spec::Array& operand = pipeline_.array(value);
    if (values.contains(operand.name.c_str()) || !is_required(pipeline_, value)) continue;
    refuse(fmt::format(
        "operand '{}' is missing{}", operand.name,
        operand.name == "out" ? "; out= is the result's place, so call plan(x, {\"out\": ...})" : ""));
  }
}

void Call::bind_value(const std::string& name, nb::handle value) {
  if (const spec::Array* operand = named(pipeline_.operands, name)) return bind_array(*operand, value);
  if (const spec::Scalar* scalar = named(pipeline_.scalars, name)) {
    if (is_integer(scalar->dtype)) {
      int64_t integer = 0;
      if (!nb::try_cast(value, integer))
        refuse(fmt::format("scalar '{}' must be an integer that fits int64", name));
      arguments_.scalar(name, integer);
      return;
    }
    std::complex<double> number;
    if (!nb::try_cast(value, number)) refuse(fmt::format("scalar '{}' must be a number", name));
    arguments_.scalar(name, number);
    return;
  }
  const bool fixed = spec_.fixed_sizes.contains(name);
  if (!fixed && !std::ranges::binary_search(pipeline_.launch_sizes, name)) {
    refuse(fmt::format("the spec has no operand, scalar or size '{}'", name));
  }
  int64_t size = 0;
  if (!nb::try_cast(value, size)) refuse(fmt::format("size '{}' must be an integer", name));
  if (!fixed) {
    sizes_[name] = size;
  } else if (size != spec_.fixed_sizes.at(name)) {
    refuse(fmt::format("size '{}' was fixed at {} in the plan", name, spec_.fixed_sizes.at(name)));
  }
}

void Call::bind_array(const spec::Array& array, nb::handle value, bool is_output) {
  const bool pair = nb::isinstance<nb::tuple>(value);
  if (pair != array.planar || (pair && nb::len(value) != 2)) {
    refuse(array.name + (array.planar ? " is planar, so it takes a pair of arrays: (real, imaginary)"
                                      : " is not planar, so it takes one array"));
  }
  Bound& bound = bound_.emplace_back(Bound{&array, is_output, {}});
  for (int plane = 0; plane < (pair ? 2 : 1); ++plane) {
    const nb::object part = pair ? nb::object(value[plane]) : nb::borrow(value);
    bound.planes[plane] = view_of(part, array.name, is_output);
    if (!is_outline(part)) check_device(array, bound.planes[plane]);
    check_kind(array, bound.planes[plane]);
  }
}

void Call::check_device(const spec::Array& array, const View& view) {
  const int type = view.device_type();
  const bool on_gpu = type == nb::device::cuda::value || type == nb::device::cuda_managed::value;
  if (on_host_ ? type != nb::device::cpu::value : !on_gpu) {
    refuse(array.name + (on_host_ ? " must be in host memory, since the plan runs on the simulator"
                                  : " is not on a CUDA device; move it there, or plan with backend=\"sim\""));
  }
  if (device_ >= 0 && view.device_id() != device_) {
    refuse(fmt::format("{} is on GPU {}, and input is on GPU {}", array.name, view.device_id(), device_));
  }
  device_ = view.device_id();
}

void Call::check_kind(const spec::Array& array, const View& view) const {
  const DType wanted = array.plane_type();
  const bool as_bits = on_host_ && view.dtype() == dlpack_type(numpy_type_of(wanted));
  if (view.dtype() != dlpack_type(wanted) && !as_bits) {
    const std::string_view found = dtype_name(view);
    refuse(fmt::format("{} has dtype {}, where the spec has {}", array.name,
                       found.empty() ? "of another kind" : found, name_of(wanted)));
  }
  if (view.ndim() != array.shape.size()) check_layout(array, view);
}

void Call::infer_sizes() {
  for (bool progress = true; progress && lacks_sizes();) {
    progress = false;
    for (const auto& [array, is_output, planes] : bound_) {
      for (size_t axis = 0; axis < array->shape.size(); ++axis) {
        progress |= solve(array->shape[axis], planes[0].shape_ptr()[axis], sizes_);
      }
    }
    if (progress) continue;  // Extents come first: a stride that is wrong must not decide one.
    for (const auto& [array, is_output, planes] : bound_) {
      for (size_t axis = 0; axis < array->shape.size(); ++axis) {
        if (planes[0].shape(axis) > 1)
          progress |= solve(array->strides[axis], stride_of(planes[0], axis), sizes_);
      }
    }
  }
}

/// An offset, or the stride of an axis of one element, can be anything, since the array itself is given.
void Call::default_idle_sizes(const spec::Array& array) {
  solve(array.offset, 0, sizes_);
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (array.shape[axis].evaluate(sizes_) <= 1) solve(array.strides[axis], 0, sizes_);
  }
}

void Call::check_layout(const spec::Array& array, const View& view) const {
  const auto wanted = [&](const std::vector<Size>& sizes) {
    Shape known;
    for (const Size& size : sizes) {
      known.push_back(size.substitute([&](const std::string& name) {
        return sizes_.contains(name) ? sizes_.at(name) : Size::named(name);
      }));
    }
    return known == sizes ? to_string(sizes) : to_string(sizes) + " = " + to_string(known);
  };
  bool same = view.ndim() == array.shape.size();
  for (size_t axis = 0; same && axis < view.ndim(); ++axis) {
    same = array.shape[axis].evaluate(sizes_) == view.shape_ptr()[axis];
  }
  if (!same) {
    refuse(fmt::format("{} has shape {}, where the spec has {}", array.name,
                       listed(view.shape_ptr(), view.ndim()), wanted(array.shape)));
  }
  for (size_t axis = 0; axis < view.ndim() && !is_empty(view); ++axis) {
    if (view.shape(axis) == 1 || array.strides[axis].evaluate(sizes_) == stride_of(view, axis)) continue;
    refuse(
        fmt::format("{} has strides {}, in elements, where the spec has {}; pass a contiguous copy, or put "
                    "the strides in the spec",
                    array.name, listed(strides_of(view).data(), view.ndim()), wanted(array.strides)));
  }
}

void Call::place(const Bound& bound) {
  const spec::Array& array = *bound.array;
  if (lacks_sizes()) default_idle_sizes(array);
  runtime::Bindings::Planes first_elements{};
  for (int plane = 0; plane < array.planes(); ++plane) {
    check_layout(array, bound.planes[plane]);
    first_elements[plane] = const_cast<void*>(static_cast<const void*>(bound.planes[plane].data()));
  }
  point_at(arguments_, array, bound.is_output, first_elements, sizes_);
}

void Call::place_new_arrays() {
  infer_sizes();
  while (placed_ < bound_.size()) place(bound_[placed_++]);
}

void Call::bind_output(const spec::Output& output, nb::handle value) { bind_array(output, value, true); }

std::vector<int64_t> Call::new_output_shape(const spec::Output& output) {
  place_new_arrays();
  std::vector<int64_t> shape(output.shape.size());
  int64_t dense = 1;
  for (size_t axis = shape.size(); axis-- > 0; dense *= shape[axis]) {
    shape[axis] = output.shape[axis].evaluate(sizes_);
    // Only sizes that the spec refuses make this so, and it can say why.
    if (shape[axis] < 0) runtime::check_sizes(pipeline_, sizes_);
    if (lacks_sizes()) solve(output.strides[axis], dense, sizes_);
    if (shape[axis] > 1 && dense > 0 && output.strides[axis].evaluate(sizes_) != dense) {
      refuse(fmt::format("the spec gives {} strides of its own, so pass an array that has them as out=",
                         runtime::describe(output)));
    }
  }
  return shape;
}

void Call::finish() {
  place_new_arrays();
  for (const auto& [name, value] : sizes_) arguments_.size(name, value);
}

}  // namespace heddle::python
