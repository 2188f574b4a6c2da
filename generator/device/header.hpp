// Device functions for people's own kernels, made by the builders that make whole kernels.
//
// In the IR a thread's array `v` is memory that is accessed at constant offsets only, so the compiler keeps
// it in registers, and the simulator runs the very instructions that are printed.
#pragma once

#include <map>

#include "generator/builders/stage.hpp"
#include "generator/ir/ir.hpp"
#include "generator/recipe.hpp"
#include "generator/spec/spec.hpp"
#include "generator/target.hpp"

namespace heddle::device {

/// One function of a header.
struct Routine {
  ir::Function function;
  std::string result_type = "void";
  std::vector<std::string> parameters;  ///< As C++ declares them.
  /// Of the IR's parameters, by position: those that are set inside the function, and those that are tables.
  std::map<size_t, std::string> initialisers;
  std::map<size_t, int> tables;
  /// The IR's first parameters are the thread's arrays, which have so many elements.
  std::vector<int> array_items;
  /// A helper of a block FFT has a load, an exchange and a store for `stride` 1, then for `batch_stride` 1.
  std::vector<Stage> stages;
};

/// Positions in `Header::routines`. Only a block FFT has the last two.
enum RoutineRole { kMainRoutine, kLoadRoutine, kStoreRoutine };

struct Constant {
  std::string name;
  int64_t value;
};

struct Header {
  std::vector<std::string> contract;  ///< Paragraphs.
  std::vector<Constant> constants;
  std::vector<Table> tables;
  std::vector<Routine> routines;

  int block_threads = 32;  ///< Those that call together.
  int items = 0;
  int shared_bytes = 0;
  std::vector<int64_t> radices;  ///< Of a block FFT's passes, without those that undo a convolution's.
};

/// Of a pipeline, that is its index function. Throws `invalid_spec` if the pipeline has more than views, or
/// if a block FFT does not fit a block.
Header generate_header(const spec::Spec& spec, const Target& target);

/// Text that includes nothing, and can stand beside any other header's.
std::string print_header(const Header& header, const spec::Spec& spec);

/// What device functions call an element, such as `float2`.
std::string_view cpp_type(DType dtype);

}  // namespace heddle::device
