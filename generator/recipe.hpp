// A recipe is all that a launcher needs to run compiled kernels: plain data, with grids and arguments as
// expressions of the launch's sizes. The cache indexes recipes and bundles store them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "generator/support/dtype.hpp"
#include "generator/support/size.hpp"

namespace heddle {

/// Each pipeline has two recipes, which need the same workspace.
enum class Variant {
  fast,     ///< May ask for aligned pointers and convenient launch sizes.
  generic,  ///< Right for every launch.
};

struct BufferArgument {
  enum class Role { input, output, operand, workspace, table };

  Role role = Role::input;
  int index = 0;     ///< Which operand, output or table. An output that overwrites an array has its pointer.
  int plane = 0;     ///< 1 for the imaginary parts of a planar array.
  Size byte_offset;  ///< From the bound pointer. An array's own `offset` is applied by the kernel.
};

struct SizeArgument {
  Size value;
  int bytes = 8;  ///< 4 or 8
};

/// One part of a scalar, converted to a float of `bytes` bytes; or an int64 scalar.
struct ScalarArgument {
  int index = 0;
  int part = 0;  ///< 1 for the imaginary part.
  int bytes = 4;
  bool is_integer = false;

  /// What the kernel is passed, in the low `bytes` bytes.
  [[nodiscard]] std::uint64_t bits_of(ScalarValue value) const {
    const long double number = part == 0 ? value.real() : value.imag();
    if (is_integer) return static_cast<std::int64_t>(number);
    if (bytes == 8) return std::bit_cast<std::uint64_t>(static_cast<double>(number));
    return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  }
};

using Argument = std::variant<BufferArgument, SizeArgument, ScalarArgument>;

/// One kernel launch, on a one-dimensional grid. It is skipped if `blocks` is 0.
struct KernelLaunch {
  int kernel = 0;  ///< Index into the program's kernels.
  std::string entry;
  Size blocks;
  int threads = 0;
  int cluster_blocks = 1;  ///< Compiled into the kernel. Above 8 it needs the non-portable attribute.
  int shared_bytes = 0;    ///< Dynamic.
  std::vector<Argument> arguments;
  /// The kernel itself waits for the one before it in the stream, so it may be started before that has ended.
  bool starts_early = false;
};

/// Constant data on the device, aligned to 256 bytes.
struct Table {
  int64_t bytes = 0;
  std::vector<std::byte> data;  ///< Empty if the setup launches fill the table.
};

/// A launch size that a recipe takes to lie in [least, most] and to be a multiple of `multiple`.
struct SizeRequirement {
  std::string name;
  int64_t least = 0;
  int64_t most = 0;
  int64_t multiple = 1;
};

struct Recipe {
  // A launch that misses any of these needs the generic variant, which has none.
  std::vector<SizeRequirement> size_requirements;
  int pointer_alignment = 1;  ///< Of the input, the outputs and the operands.

  std::vector<Table> tables;
  /// Run once, when the plan is made, with a workspace of their own. They touch no user array.
  std::vector<KernelLaunch> setup;
  int64_t setup_workspace_bytes = 0;

  /// Run in order on the caller's stream. The launcher runs none if every output is empty.
  std::vector<KernelLaunch> launches;
  Size workspace_bytes;  ///< Aligned to 16 bytes, with any contents.

  /// Of the launches whose grids are not empty.
  [[nodiscard]] int kernel_count(const SizeValues& sizes) const {
    const auto runs = [&](const KernelLaunch& launch) { return launch.blocks.evaluate(sizes) > 0; };
    return static_cast<int>(std::ranges::count_if(launches, runs));
  }

  [[nodiscard]] bool accepts(const SizeValues& sizes) const {
    return std::ranges::all_of(size_requirements, [&](const SizeRequirement& wanted) {
      const int64_t value = Size::named(wanted.name).evaluate(sizes);
      return wanted.least <= value && value <= wanted.most && value % wanted.multiple == 0;
    });
  }
};

}  // namespace heddle
