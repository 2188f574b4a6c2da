// Kernels of your own that call Heddle's device functions.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "heddle/export.h"
#include "heddle/plan.hpp"
#include "heddle/spec.hpp"

namespace heddle {

namespace runtime {
class KernelState;
}

struct KernelSource {
  /// CUDA C++ for NVRTC. It cannot include files: all that it depends on must be part of the cache's key.
  std::string code;
  /// The `__global__` function, as C++ would name it: `blur` or `filters::blur<3>`.
  std::string entry;
  /// The code may call their functions: exchanges, block FFTs, and the index functions of pipelines of views.
  std::vector<Spec> specs = {};
  /// What compile errors call the code.
  std::string file_name = "kernel.cu";
  /// More options for NVRTC, such as `-DTILE=32`.
  std::vector<std::string> options = {};
};

struct Dim3 {
  Dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}

  unsigned x;
  unsigned y;
  unsigned z;
};

struct LaunchConfig {
  Dim3 grid;
  Dim3 block;
  std::size_t shared_bytes = 0;  ///< Dynamic.
  Stream stream = nullptr;
};

/// A view of one argument's bytes.
struct KernelArgument {
  enum class Kind { integer, floating, pointer, other };

  template <class T>
  static KernelArgument of(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                  "a kernel takes numbers, device pointers and plain structs");
    Kind kind = Kind::other;
    if (std::is_integral_v<T> || std::is_enum_v<T>) kind = Kind::integer;
    if (std::is_floating_point_v<T>) kind = Kind::floating;
    if (std::is_pointer_v<T> || std::is_null_pointer_v<T>) kind = Kind::pointer;
    return {&value, sizeof(T), kind};
  }

  const void* data;
  std::size_t bytes;
  Kind kind;
};

/// A compiled and loaded kernel. It is shared, and lives, as a `Plan` does.
class HEDDLE_API Kernel {
 public:
  /// Throws `invalid_argument` unless the arguments match the kernel's parameters in number, size and kind.
  template <class... Values>
  void launch(const LaunchConfig& config, const Values&... values) const {
    const std::array<KernelArgument, sizeof...(Values)> arguments{KernelArgument::of(values)...};
    launch_with(config, arguments);
  }
  void launch_with(const LaunchConfig& config, std::span<const KernelArgument> arguments) const;

  /// A constant of one of the specs' headers, such as `fft512_threads` or `fft512_shared_bytes`.
  [[nodiscard]] int constant(const std::string& name) const;

 private:
  friend struct runtime::Access;
  explicit Kernel(std::shared_ptr<const runtime::KernelState> state) : state_(std::move(state)) {}

  std::shared_ptr<const runtime::KernelState> state_;
};

}  // namespace heddle
