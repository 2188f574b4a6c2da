#include "generator/ir/print.hpp"

#include <fmt/core.h>

#include "generator/ir/print/body.hpp"
#include "generator/ir/print/ptx.hpp"
#include "generator/ir/print/text.hpp"
#include "templates/templates.hpp"

namespace heddle::ir {
namespace {

std::string description(const Function& function) {
  std::string text;
  for (const std::string& line : function.description) text += print::comment(line);
  return text;
}

std::string attributes(const Function& kernel) {
  std::string text = kernel.min_resident_blocks > 0 ? fmt::format("__launch_bounds__({}, {})", kernel.threads,
                                                                  kernel.min_resident_blocks)
                                                    : fmt::format("__launch_bounds__({})", kernel.threads);
  if (kernel.cluster_blocks > 1) text += fmt::format(" __cluster_dims__({}, 1, 1)", kernel.cluster_blocks);
  return text;
}

}  // namespace

std::string print_primitives(const std::set<std::string>& files) {
  std::string text;
  for (const std::string& file : files) (text += '\n') += templates::text(file);
  return text;
}

std::string print_kernel(const Function& kernel, std::string_view spec_json, Notation notation) {
  return print_kernels({&kernel, 1}, spec_json, notation);
}

std::string print_kernels(std::span<const Function> kernels, std::string_view spec_json, Notation notation) {
  std::set<std::string> files;
  std::string definitions;
  for (const Function& kernel : kernels) {
    print::Body body = notation == Notation::cpp ? print::print_body(kernel) : print::print_ptx_body(kernel);
    files.merge(body.primitive_files);
    if (kernel.starts_early) {
      files.insert("early_start.cuh");
      body.statements.insert(0, "  await_kernel_before();\n");
    }
    definitions += fmt::format("\n{}extern \"C\" __global__ void {}\n{} {{\n", description(kernel),
                               attributes(kernel), print::signature(kernel.name, body.parameters));
    if (body.uses_shared) {
      definitions += fmt::format("  extern __shared__ uint4 shared[];  // {} bytes\n", kernel.shared_bytes);
    }
    definitions += body.statements + "}\n";
  }
  return print::fill("kernels.cu.in", {{"spec", print::json_comment(spec_json)},
                                       {"primitives", print_primitives(files)},
                                       {"kernels", definitions}});
}

}  // namespace heddle::ir
