// A plan is a pipeline compiled and loaded on one GPU, ready to launch.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/dtype.hpp"
#include "heddle/export.h"

struct CUstream_st;

namespace heddle {

namespace runtime {
class PlanState;
struct Access;
}  // namespace runtime

/// A `cudaStream_t` or a `CUstream`, which are one type. Null is the legacy default stream, of the current
/// green context if there is one. That holds for code that is compiled with per-thread default streams too,
/// which should pass `cudaStreamPerThread`.
using Stream = CUstream_st*;

/// Values for a spec's named sizes.
using Sizes = std::map<std::string, std::int64_t, std::less<>>;

/// What one launch works on. Pointers are device pointers; a planar array takes two. Setting a name again
/// replaces its value, so one object can serve many launches.
class HEDDLE_API Arguments {
 public:
  Arguments& input(const void* data, const void* imaginary = nullptr);
  /// The plan's only output. An in-place plan needs only one of the input and the output.
  Arguments& output(void* data, void* imaginary = nullptr);
  /// One of the spec's `outputs`. If it overwrites an array, only one of the two need be given.
  Arguments& output(std::string_view name, void* data, void* imaginary = nullptr);
  Arguments& operand(std::string_view name, const void* data, const void* imaginary = nullptr);
  Arguments& scalar(std::string_view name, std::complex<double> value);
  /// An int64 scalar gets all of an integer's digits, of which a double may lose some.
  template <std::integral Integer>
  Arguments& scalar(std::string_view name, Integer value) {
    return exact_scalar(name, static_cast<long double>(value));
  }
  Arguments& size(std::string_view name, std::int64_t value);
  /// Scratch memory, aligned to 16 bytes, that no other launch uses at the same time. Without it, a plan that
  /// needs some takes it from a stream-ordered pool.
  Arguments& workspace(void* data, std::size_t bytes);

 private:
  friend struct runtime::Access;

  struct Planes {
    const void* real = nullptr;
    const void* imaginary = nullptr;
  };
  template <class Value>
  using Named = std::vector<std::pair<std::string, Value>>;

  Arguments& exact_scalar(std::string_view name, std::complex<long double> value);

  Planes input_;
  Planes output_;
  Named<Planes> outputs_;
  Named<Planes> operands_;
  Named<std::complex<long double>> scalars_;
  Named<std::int64_t> sizes_;
  void* workspace_ = nullptr;
  std::size_t workspace_bytes_ = 0;
};

/// Copies share one plan, which any number of threads may launch at once. It may outlive its `Context`. A
/// CUDA graph that captured it keeps what it needs, and may outlive the plan.
class HEDDLE_API Plan {
 public:
  /// Checks the arguments, enqueues the kernels and returns. Throws `invalid_argument`, with nothing
  /// launched, for a missing or unknown name, a null or misaligned pointer, or an output that overlaps
  /// another, or an input that it does not overwrite.
  void launch(const Arguments& arguments, Stream stream = nullptr) const;
  void launch(const void* input, void* output, Stream stream = nullptr) const;

  /// In alphabetical order. A spec without `outputs` has one, called `output`.
  [[nodiscard]] std::vector<std::string> output_names() const;
  /// `sizes` are those that the plan leaves to the launch.
  [[nodiscard]] std::vector<std::int64_t> shape_of(std::string_view output, const Sizes& sizes = {}) const;
  [[nodiscard]] DType dtype_of(std::string_view output) const;
  /// The same for the plan's only output. They throw `invalid_argument` if it has several.
  [[nodiscard]] std::vector<std::int64_t> output_shape(const Sizes& sizes = {}) const;
  [[nodiscard]] DType output_dtype() const;

  [[nodiscard]] std::size_t workspace_bytes(const Sizes& sizes = {}) const;
  /// How many kernels the plan holds. It may hold some for small launches and others for large ones.
  [[nodiscard]] int kernel_count() const;
  /// How many of them a launch of these sizes runs.
  [[nodiscard]] int kernel_count(const Sizes& sizes) const;

 private:
  friend struct runtime::Access;
  explicit Plan(std::shared_ptr<runtime::PlanState> state) : state_(std::move(state)) {}

  std::shared_ptr<runtime::PlanState> state_;
};

}  // namespace heddle
