// heddle explain
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "generator/spec/parse.hpp"
#include "generator/spec/text.hpp"
#include "runtime/launch/checks.hpp"
#include "tools/cli/explain/index_report.hpp"
#include "tools/cli/explain/report.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/options.hpp"

namespace heddle::cli {
namespace {

/// For an extent that is left to the launch and not set.
constexpr int64_t kAssumedExtent = 256;
constexpr int kLargestElement = 256;
/// NVRTC takes about a second for this many instructions of the IR.
constexpr size_t kQuickInstructions = 4000;

struct ExplainRequest {
  std::string path;
  bool json = false;
  bool summary = false;
  bool registers = false;
  bool passes = false;
  std::string html;
  std::vector<std::string> assignments;
  std::string arch;
  std::string formula;
  std::string block;
  std::string grid;
  std::string bytes;
};

/// Up to `most.size()` positive integers, apart by `,` or `x`, each within its limit. The rest are 1.
explain::Triple read_extents(const std::string& option, const std::string& text,
                             const std::vector<int64_t>& most) {
  explain::Triple extents{1, 1, 1};
  const char* const end = text.data() + text.size();
  const char* next = text.data();
  for (size_t axis = 0; axis < most.size(); ++axis) {
    const auto [stop, failure] = std::from_chars(next, end, extents[axis]);
    if (failure == std::errc::invalid_argument) break;
    if (failure != std::errc() || extents[axis] < 1 || extents[axis] > most[axis]) {
      refuse(fmt::format("{} {}: {} is not from 1 to {}", option, text, std::string_view(next, stop),
                         most[axis]));
    }
    if (stop == end) return extents;
    if (*stop != ',' && *stop != 'x') break;
    next = stop + 1;
  }
  refuse(
      fmt::format("{} {}: expected {}", option, text, most.size() == 1 ? "an integer" : "X, X,Y or X,Y,Z"));
}

std::string explain_formula(const ExplainRequest& request) {
  if (!request.path.empty()) refuse("give either a SPEC or --index, not both");
  if (!request.html.empty() || request.registers || request.passes || request.summary)
    refuse("--html, --passes, --registers and --summary are for a SPEC, and not for --index");
  const auto given = [](const std::string& text, const char* usual) { return text.empty() ? usual : text; };
  const explain::IndexedAccess access{
      request.formula, read_extents("--block", given(request.block, "32"), {kMostThreads, kMostThreads, 64}),
      read_extents("--grid", given(request.grid, "1"), {INT32_MAX, 65535, 65535}),
      static_cast<int>(read_extents("--bytes", given(request.bytes, "4"), {kLargestElement})[0]),
      Settings(request.assignments).integers()};
  if (access.block[0] * access.block[1] * access.block[2] > kMostThreads)
    refuse(fmt::format("--block {}: a block has at most {} threads", request.block, kMostThreads));
  for (const std::string& assignment : request.assignments) {
    if (!access.constants.contains(assignment.substr(0, assignment.find('='))))
      refuse(fmt::format("--set {}: a formula takes integers", assignment));
  }
  const explain::IndexReport report = explain::report_index(access);
  return request.json ? to_json(report) : to_text(report);
}

/// A large program is only looked for in the cache, unless the request asks for its registers.
std::optional<runtime::SettledProgram> compile_if_quick(const ExplainRequest& request, const spec::Spec& spec,
                                                        const Program& program, const Target& target,
                                                        const Console& console) {
  size_t instructions = 0;
  for (const ir::Function& kernel : program.kernels) instructions += kernel.body.size();
  ContextOptions options = context_options(console);
  options.compile = request.registers || instructions <= kQuickInstructions;
  try {
    runtime::Compiler compiler(options);
    return runtime::settle(compiler, spec, target, program);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_compiler || request.registers) throw;
    return std::nullopt;
  }
}

explain::Report explain_spec(const ExplainRequest& request, const Console& console) {
  const Settings settings(request.assignments);
  SizeValues known = settings.integers();
  const spec::Spec spec = SpecFile(request.path, console).parse_leaving_sizes(known);
  settings.check_against({spec});
  const Target target = choose_target(request.arch);
  if (!request.html.empty()) check_output(request.html, {request.path});
  runtime::Compiler compiler(context_options(console));

  const Progress progress(console, "explaining");
  const auto* pipeline = std::get_if<spec::Pipeline>(&spec.body);
  if (!pipeline && request.passes) refuse("--passes is for a pipeline, and not for a device function");
  if (!pipeline)
    return explain::report_device_function(spec, target, runtime::has_nvrtc() ? &compiler : nullptr);

  std::set<std::string> extents = element_count(pipeline->input.shape).names();
  for (const spec::Array& operand : pipeline->operands) extents.merge(element_count(operand.shape).names());
  for (const spec::Op& op : pipeline->ops) extents.merge(element_count(op.shape).names());
  for (const std::string& name : extents) {
    if (known.emplace(name, kAssumedExtent).second)
      console.message(
          fmt::format("taking {0} to be {1}; give another with --set {0}=VALUE", name, kAssumedExtent));
  }
  const SizeValues sizes = launch_sizes(spec, known);
  runtime::check_sizes(*pipeline, sizes);
  return explain::report_pipeline(
      spec, sizes, target, &compiler,
      [&](const Program& program) { return compile_if_quick(request, spec, program, target, console); },
      request.passes);
}

Status run_explain(const ExplainRequest& request, const Console& console) {
  if (!request.formula.empty()) {
    write_file("-", explain_formula(request), console);
    return kDone;
  }
  if (request.path.empty()) refuse("give a SPEC, or a formula with --index; see --help");
  if (!(request.block + request.grid + request.bytes).empty())
    refuse("--block, --grid and --bytes are for --index; a spec's plan chooses its own");
  if (request.json && request.html == "-") refuse("--json and --html cannot both go to standard output");
  explain::Report report = explain_spec(request, console);
  if (!request.html.empty()) write_file(request.html, to_html(report), console);
  if (request.summary) {
    for (explain::KernelReport& kernel : report.kernels) kernel.stages.clear();
  }
  if (request.html != "-") write_file("-", request.json ? to_json(report) : to_text(report), console);
  return kDone;
}

}  // namespace

Command explain_command() {
  const auto request = std::make_shared<ExplainRequest>();
  Option spec = spec_option(request->path);
  spec.required = false;
  return {
      .name = "explain",
      .summary = "Show a spec's kernels and how they use memory, or check an index formula",
      .examples = {"heddle explain spec.json --set batch=64 --html spec.html",
                   "heddle explain --index 'y * width + x' --set width=64 --block 32,4 --grid 2,16"},
      .options = {spec,
                  {"--json", "", "Prints every figure and map as JSON", &request->json},
                  {"--summary", "", "Leaves the maps out of the text or the JSON", &request->summary},
                  {"--html", "FILE", "Also writes a page that draws the maps", &request->html},
                  {"--passes", "", "Shows the spec after each of the generator's passes", &request->passes},
                  {"--registers", "", "Compiles even large kernels, to count their registers",
                   &request->registers},
                  set_option(request->assignments),
                  arch_option(request->arch),
                  {"--index", "EXPR", "The element that each thread accesses, in C", &request->formula},
                  {"--block", "X,Y,Z", "For --index; by default 32", &request->block},
                  {"--grid", "X,Y,Z", "For --index; by default 1", &request->grid},
                  {"--bytes", "N", "Of an element, for --index; by default 4", &request->bytes}},
      .run = [request](const Console& console) { return run_explain(*request, console); }};
}

}  // namespace heddle::cli
