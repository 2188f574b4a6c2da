// heddle check
#include <fmt/core.h>

#include <memory>

#include "generator/device/fft_shape.hpp"
#include "generator/spec/block_fft.hpp"
#include "generator/support/check.hpp"
#include "tools/cli/options.hpp"

namespace heddle::cli {
namespace {

struct CheckRequest {
  std::vector<std::string> paths;
  std::vector<std::string> assignments;
  std::string arch;
};

std::string describe_outputs(const spec::Pipeline& pipeline) {
  std::string text;
  for (const spec::Output& output : pipeline.outputs) {
    text += fmt::format("{}{}{} {}", text.empty() ? "" : ", ",
                        pipeline.has_named_outputs ? output.name + " " : "", to_string(output.shape),
                        name_of(output.dtype));
  }
  return text;
}

std::string describe_output(const spec::Spec& spec) {
  return std::visit(Overloaded{[](const spec::Pipeline& pipeline) { return describe_outputs(pipeline); },
                               [](const spec::Exchange& exchange) {
                                 return fmt::format("[groups, {}, {}] {}", exchange.threads, exchange.items,
                                                    name_of(exchange.dtype));
                               },
                               [](const spec::BlockFft& fft) {
                                 const spec::FftRow row = spec::output_of(fft);
                                 return fmt::format("[transforms, {}] {}", row.length, name_of(row.dtype));
                               }},
                    spec.body);
}

void check_fit(const SpecFile& file, const spec::BlockFft& fft, const std::string& arch) {
  try {
    device::fft_shapes(fft, choose_target(arch));
  } catch (const Error& error) {
    throw Error(error.kind(), file.name() + ": " + error.what());
  }
}

Status check(const CheckRequest& request, const Console& console) {
  const Settings settings(request.assignments);
  if (!request.arch.empty()) Target::parse(request.arch);
  std::vector<spec::Spec> specs;
  std::vector<std::string> results;
  for (const std::string& path : request.paths) {
    try {
      const SpecFile file(path, console);
      spec::Spec spec = file.parse(settings.integers());
      if (const auto* fft = std::get_if<spec::BlockFft>(&spec.body)) check_fit(file, *fft, request.arch);
      specs.push_back(std::move(spec));
      results.push_back(fmt::format("{}: {}", file.name(), describe_output(specs.back())));
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::internal) throw;
      console.message(error.what());
    }
  }
  const bool all_valid = specs.size() == request.paths.size();
  if (all_valid) settings.check_against(specs);
  for (const std::string& line : results) console.result(line);
  return all_valid ? kDone : kWrongInput;
}

}  // namespace

Command check_command() {
  const auto request = std::make_shared<CheckRequest>();
  return {.name = "check",
          .summary = "Validate specs, and print the shape and type of each output",
          .examples = {"heddle check spec.json", "heddle check specs/*.json --set n=512"},
          .options = {{"SPEC", "", "Spec files, or - for standard input", &request->paths, true},
                      set_option(request->assignments),
                      arch_option(request->arch)},
          .run = [request](const Console& console) { return check(*request, console); }};
}

}  // namespace heddle::cli
