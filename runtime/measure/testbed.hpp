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

/// Between the output's whole region and the copy that was kept of it.
struct Difference {
  int64_t parts = 0;  ///< Whose bits differ.
  double error = 0;   ///< Relative L2.
};

/// The context that was current when it was made must be current for every call.
class Testbed {
 public:
  /// Memory that can be borrowed. `spare` and `other_spare` are for the caller.
  enum class Use { input, output, kept, workspace, arguments, results, spare, other_spare, first_operand };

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
  /// Runs once from scratch: on fresh input, with the output and the workspace poisoned.
  void run(const runtime::LoadedProgram& program, unsigned char poison = kPoison);

  void keep_output();
  Difference difference_from_kept();
  std::vector<reference::Bits> kept_elements(const reference::Positions& positions);

  /// At least this many bytes. Asking for more than before loses the contents.
  const runtime::DeviceBuffer& borrow(Use use, int64_t bytes);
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
  runtime::Bindings::Planes place(Use use, const Region& region);
  void fill(Use use, const Region& region);
  void set_bytes(Use use, int64_t bytes, unsigned char value);
  [[nodiscard]] Use output_use() const { return problem_->pipeline().in_place ? Use::input : Use::output; }

  std::shared_ptr<runtime::Device> device_;
  runtime::DeviceStream stream_;
  Stopwatch stopwatch_;
  std::shared_ptr<const runtime::Binary> binary_;
  std::map<std::string, runtime::Function> functions_;
  std::map<Use, runtime::DeviceBuffer> buffers_;
  const Problem* problem_ = nullptr;
  runtime::Bindings bindings_;
};

}  // namespace heddle::measure
