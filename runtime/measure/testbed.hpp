// A place on the GPU to run programs on a problem's random data. Its buffers only grow, so going from one
// problem to the next allocates next to nothing, and results are compared where they lie.
#pragma once

#include <map>
#include <string>

#include "runtime/compile/compiler.hpp"
#include "runtime/launch/loaded_program.hpp"
#include "runtime/measure/problem.hpp"
#include "runtime/measure/stopwatch.hpp"

namespace heddle::measure {

/// Between an output's whole region and the copy that was kept of it.
struct Difference {
  int64_t parts = 0;  ///< Whose bits differ.
  double error = 0;   ///< Relative L2.
};

/// The context that was current when it was made must be current for every call.
class Testbed {
 public:
  /// Memory that can be borrowed. `spare` and `other_spare` are for the caller. There is an `input` for each
  /// of a problem's arrays, and an `output` and a `kept` for each of its outputs.
  enum class Use { input, output, kept, workspace, arguments, results, spare, other_spare };

  /// What an output holds before a run.
  static constexpr unsigned char kPoison = 0xff;

  explicit Testbed(runtime::Compiler& compiler);

  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  [[nodiscard]] Stopwatch& stopwatch() { return stopwatch_; }
  /// False after a kernel has faulted, from which a process cannot recover.
  [[nodiscard]] bool healthy() const;

  /// Fills the input and the operands. The problem must stay alive while it is mounted.
  void mount(const Problem& problem);
  [[nodiscard]] const Problem& problem() const { return *problem_; }
  /// Without a workspace.
  [[nodiscard]] const runtime::Bindings& bindings() const { return bindings_; }

  /// One piece of work for each kernel. They are valid until the next call, while the program lives.
  std::vector<Work> kernels(const runtime::LoadedProgram& program);
  /// Runs once from scratch: on fresh input, with the outputs and the workspace poisoned.
  void run(const runtime::LoadedProgram& program, unsigned char poison = kPoison);

  void keep_outputs();
  Difference difference_from_kept(size_t output);
  std::vector<reference::Bits> kept_elements(size_t output, const reference::Positions& positions);

  /// At least this many bytes. Asking for more than before loses the contents.
  const runtime::DeviceBuffer& borrow(Use use, int64_t bytes, size_t index = 0);
  void fill(std::byte* data, int64_t bytes, DType dtype, uint64_t seed);

  struct Grid {
    unsigned x = 2048;
    unsigned y = 1;
    unsigned threads = 256;
  };
  /// A kernel of templates/measure.cuh, whose parameters must have the arguments' sizes.
  template <class... Arguments>
  void launch(const std::string& kernel, Grid grid, Arguments... arguments) {
    std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
    launch_with(function(kernel), grid, pointers.data());
  }
  CUfunction function(const std::string& kernel);

 private:
  void launch_with(CUfunction kernel, Grid grid, void** arguments) const;
  /// Where the region of the input or an operand starts, and where that of an output does.
  std::byte* array_memory(spec::ValueId value);
  std::byte* output_memory(size_t output);
  void fill_array(spec::ValueId value);
  void set_bytes(std::byte* data, int64_t bytes, unsigned char value) const;

  std::shared_ptr<runtime::Device> device_;
  runtime::DeviceStream stream_;
  Stopwatch stopwatch_;
  std::shared_ptr<const runtime::Binary> binary_;
  std::map<std::string, runtime::Function> functions_;
  std::map<std::pair<Use, size_t>, runtime::DeviceBuffer> buffers_;
  const Problem* problem_ = nullptr;
  runtime::Bindings bindings_;
};

}  // namespace heddle::measure
