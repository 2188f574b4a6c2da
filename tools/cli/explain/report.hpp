// What `heddle explain` finds out about a spec. docs/explain.md describes it.
#pragma once

#include <optional>

#include "generator/passes.hpp"
#include "generator/target.hpp"
#include "runtime/compile/compiler.hpp"
#include "runtime/compile/spills.hpp"
#include "runtime/simulator/counters.hpp"
#include "tools/cli/explain/stage_map.hpp"

namespace heddle::explain {

struct OpReport {
  std::string name;
  Extents shape;  ///< Of the result.
  DType dtype = DType::float32;
  int position = spec::Op::kImplied;  ///< In the spec's `ops`.
  std::string label;                  ///< Its `as`, or empty.
  /// Its arguments, each by its name or else by the position of its op.
  std::vector<std::string> reads;
  std::vector<int64_t> lengths;  ///< Of a Fourier transform.
};

struct OutputReport {
  std::string name;
  Extents shape;
  DType dtype = DType::float32;
  std::string value;       ///< Named as in `OpReport::reads`.
  std::string overwrites;  ///< The array, or empty.
};

/// One direction along which a kernel's array is cut into tiles.
struct DimensionReport {
  std::string axes;
  int64_t extent = 1;
  int64_t tile = 1;
  int64_t tiles = 1;
  /// Between neighbours, for each side; nothing if they lie in different arrays.
  std::array<std::optional<int64_t>, 2> step_bytes;
  std::string tile_formula;  ///< Which of the tiles a block takes.
};

struct TransformReport {
  int axis = 0;
  int64_t length = 1;
  bool inverse = false;
  /// Of the passes. If they make more or less than the length, it is done as a convolution.
  std::vector<int64_t> radices;
};

struct PortReport {
  NamedShape array;
  bool is_store = false;
};

struct Forecast {
  int64_t loaded_bytes = 0;
  int64_t stored_bytes = 0;
  double microseconds = 0;  ///< On an H200.
};

/// A kernel, or one use of a device function.
struct KernelReport {
  std::string name;
  std::string summary;
  std::vector<int> ops;
  std::string cut;                ///< Why it does not share the kernel before it.
  std::vector<PortReport> ports;  ///< The leading load and the leading store come first.
  std::vector<std::string> program;
  Extents tiled_shape;
  std::vector<DimensionReport> dimensions;  ///< Fastest in the grid first.
  std::vector<TransformReport> transforms;
  Team team;
  int shared_bytes = 0;
  int register_limit = 0;                       ///< What the launch bounds leave a thread.
  std::optional<runtime::Resources> resources;  ///< If it was compiled.
  sim::Counters counters;
  Forecast forecast;
  std::vector<StageMap> stages;
};

struct Report {
  std::string name;
  std::string kind;
  int arch = 0;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  SizeValues sizes;  ///< Given at launch.
  std::optional<OpReport> input;
  std::vector<OpReport> operands;
  std::vector<OpReport> ops;  ///< Those that an output needs.
  std::vector<OutputReport> outputs;
  bool is_chain = true;  ///< Then the text leaves out what each op reads.
  int64_t workspace_bytes = 0;
  int64_t table_bytes = 0;
  bool is_relay = false;  ///< Then the last `kernels` run as one.
  std::vector<KernelReport> kernels;
  std::vector<PassResult> passes;  ///< If they were asked for.

  [[nodiscard]] double microseconds() const {
    double sum = 0;
    for (const KernelReport& kernel : kernels) sum += kernel.forecast.microseconds;
    return sum;
  }
};

/// Compiles a program to count its registers, or declines.
using CompileForReport = std::function<std::optional<runtime::SettledProgram>(const Program&)>;

/// Fills in what the spec alone tells: the arrays, the ops and the outputs.
void report_values(const spec::Pipeline& pipeline, Report& report);
/// `compiler` gives the tuned schedules. It and `compile` may be null.
Report report_pipeline(const spec::Spec& spec, const SizeValues& sizes, const Target& target,
                       const runtime::Compiler* compiler, const CompileForReport& compile,
                       bool with_passes = false);
Report report_device_function(const spec::Spec& spec, const Target& target, runtime::Compiler* compiler);

// The three forms of a report.
std::string to_text(const Report& report);
std::string to_json(const Report& report);
std::string to_html(const Report& report);

// The parts of the text that the page shows too.
std::string overview_text(const Report& report);
std::string facts_text(const Report& report, const KernelReport& kernel);
std::string_view title_of(Stage::Kind kind);

}  // namespace heddle::explain
