// heddle emit
#include <memory>

#include "generator/device/header.hpp"
#include "generator/generate.hpp"
#include "generator/ir/print.hpp"
#include "runtime/compile/compiler.hpp"
#include "runtime/compile/spills.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/options.hpp"
#include "tools/cli/run/wrapper.hpp"

namespace heddle::cli {
namespace {

struct EmitRequest {
  std::string path;
  std::string format = "cuda";
  std::string output = "-";
  std::vector<std::string> assignments;
  std::string arch;
  bool generic = false;

  [[nodiscard]] bool compiles() const { return format == "ptx" || format == "cubin"; }
};

std::string source_of(const EmitRequest& request, const spec::Spec& spec, const Target& target,
                      runtime::Compiler& compiler) {
  const bool is_pipeline = std::holds_alternative<spec::Pipeline>(spec.body);
  if (request.format == "index" && !is_pipeline)
    refuse("--format index is for a pipeline of views, and this spec is a device function");
  if (request.format == "index" || !is_pipeline) {
    const std::string header = device::print_header(device::generate_header(spec, target), spec);
    // A function that nothing calls compiles to nothing.
    return request.compiles() ? header + wrapper_kernel(spec).code : header;
  }
  const Variant variant = request.generic ? Variant::generic : Variant::fast;
  Program program = generate(spec, target, compiler.tuned_options(spec, variant, target));
  if (runtime::has_nvrtc()) {
    // Asking for source leaves nothing behind.
    runtime::Compiler in_memory({.memory_only = true});
    program =
        runtime::settle(request.compiles() ? compiler : in_memory, spec, target, std::move(program)).program;
  }
  return ir::print_kernels(program.kernels, spec.canonical,
                           request.compiles() ? ir::Notation::ptx : ir::Notation::cpp);
}

std::string compile(const EmitRequest& request, std::string source, const Target& target,
                    runtime::Compiler& compiler) {
  const auto binary = compiler.compile({std::move(source)}, target.arch);
  if (request.format == "ptx") return binary->ptx;
  if (!binary->cubin.empty()) return binary->cubin;
  throw Error(ErrorKind::compile_failed,
              "this NVRTC does not know sm_" + std::to_string(target.arch) + ", so it can only give PTX");
}

Status emit(const EmitRequest& request, const Console& console) {
  if (request.format == "cubin" && request.output == "-" && console.out_is_terminal) {
    refuse("a cubin is not text: name a file with -o");
  }
  const spec::Spec spec = SpecFile(request.path, console).parse(Settings(request.assignments));
  const Target target = choose_target(request.arch);
  check_output(request.output, {request.path});
  runtime::Compiler compiler(context_options(console));
  std::string code = source_of(request, spec, target, compiler);
  if (request.compiles()) {
    const Progress progress(console, "compiling");
    code = compile(request, std::move(code), target, compiler);
  }
  write_file(request.output, code, console);
  return kDone;
}

}  // namespace

Command emit_command() {
  const auto request = std::make_shared<EmitRequest>();
  return {
      .name = "emit",
      .summary = "Write a spec's generated code",
      .examples = {"heddle emit spec.json", "heddle emit spec.json --format cubin --arch sm_86 -o spec.cubin",
                   "heddle emit transpose.json --format index -o transpose.cuh"},
      .options = {spec_option(request->path),
                  {"--format",
                   "FORMAT",
                   "By default cuda; index is a function from output position to input offset",
                   &request->format,
                   false,
                   {"cuda", "ptx", "cubin", "index"}},
                  {"-o,--output", "FILE", "By default standard output", &request->output},
                  {"--generic", "", "The variant that suits any alignment and any launch size",
                   &request->generic},
                  set_option(request->assignments),
                  arch_option(request->arch)},
      .run = [request](const Console& console) { return emit(*request, console); }};
}

}  // namespace heddle::cli
