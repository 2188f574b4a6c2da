// heddle run
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "generator/spec/text.hpp"
#include "runtime/api/access.hpp"
#include "runtime/compile/compiler.hpp"
#include "runtime/gpu/device.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/npy.hpp"
#include "tools/cli/run/job.hpp"

namespace heddle::cli {
namespace {

using reference::HostArray;

struct RunRequest {
  std::string path;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::string backend = "auto";
  bool verify = false;
  int seed = 1;
  std::vector<std::string> assignments;
  std::string arch;
};

InputFile read_input(const std::string& path, const Console& console) {
  const std::string bytes = read_file(path, console);
  try {
    return {path, parse_npy(bytes)};
  } catch (const Error& error) {
    refuse(fmt::format("cannot use '{}': {}", path, error.what()));
  }
}

/// The array's name and the path in `[NAME=]FILE`. A file's own name may hold `=`, as `lr=0.1.npy` does.
std::pair<std::string, std::string> split_input(const std::string& given,
                                                const std::vector<spec::Array>& sources) {
  const std::string name = given.substr(0, given.find('='));
  if (name == given || !spec::is_identifier(name)) return {"input", given};
  const std::string path = given.substr(name.size() + 1);
  const bool known = name == "input" || std::ranges::find(sources, name, &spec::Array::name) != sources.end();
  std::error_code ignored;
  if (known && (path == "-" || std::filesystem::exists(path, ignored))) return {name, path};
  if (std::filesystem::exists(given, ignored)) return {"input", given};
  if (!known)
    refuse(fmt::format("--input {}: the spec has no operand '{}', and there is no such file", given, name));
  return {name, path};
}

std::map<std::string, InputFile> read_inputs(const RunRequest& request,
                                             const std::vector<spec::Array>& sources,
                                             const Console& console) {
  std::map<std::string, InputFile> inputs;
  for (const std::string& given : request.inputs) {
    const auto [name, path] = split_input(given, sources);
    if (inputs.contains(name)) refuse(fmt::format("--input gives '{}' twice; operands take NAME=FILE", name));
    inputs[name] = read_input(path, console);
  }
  return inputs;
}

/// The output's name and the path in `[NAME=]FILE`. Only a spec with `outputs` has names to give.
std::pair<std::string, std::string> split_output(const std::string& given, const spec::Spec& spec) {
  const auto* pipeline = std::get_if<spec::Pipeline>(&spec.body);
  if (pipeline == nullptr || !pipeline->has_named_outputs) return {"output", given};
  try {
    const std::string name = given.substr(0, given.find('='));
    if (name != given && spec::is_identifier(name)) {
      runtime::output_index(*pipeline, name);
      if (given.size() == name.size() + 1) refuse("the file's name is missing");
      return {name, given.substr(name.size() + 1)};
    }
    runtime::require_one_output(*pipeline);
    return {pipeline->outputs.front().name, given};
  } catch (const Error& error) {
    refuse(fmt::format("--output {}: {}; write NAME=FILE.npy", given, error.what()));
  }
}

/// The paths, by the name of the output that each is to hold.
std::map<std::string, std::string> choose_destinations(const RunRequest& request, const spec::Spec& spec) {
  std::map<std::string, std::string> paths;
  for (const std::string& given : request.outputs) {
    if (given.empty()) continue;
    const auto [name, path] = split_output(given, spec);
    if (paths.contains(name)) refuse(fmt::format("--output gives '{}' twice", name));
    for (const auto& [other, taken] : paths) {
      if (is_same_file(path, taken))
        refuse(fmt::format("'{}' and '{}' cannot both be written to '{}'", other, name, path));
    }
    // A result may take the place of an array that was read, which is how a script advances a state.
    check_output(path, {request.path});
    paths[name] = path;
  }
  return paths;
}

Backend choose_backend(const RunRequest& request, const Target& target) {
  if (request.backend == "sim") return Backend::sim;
  if (request.backend == "reference") return Backend::reference;
  if (request.backend == "auto" && !runtime::has_gpu()) return Backend::sim;
  const int present = runtime::Device::current()->arch();
  if (present == target.arch) return Backend::gpu;
  if (request.backend == "auto") return Backend::sim;
  refuse(fmt::format("--arch is sm_{}, but the GPU is sm_{}", target.arch, present));
}

std::optional<std::string> verification_failure(const Outcome& outcome, const Result& result) {
  if (!result.comparison) return std::nullopt;
  const reference::Comparison& comparison = *result.comparison;
  if (!comparison.passed()) return comparison.summary();
  if (comparison.meaningful()) return std::nullopt;
  return fmt::format(
      "{}, so the result is meaningless in the working precision; {}keep to integer arithmetic (/ and ** "
      "give "
      "reals), or use a formula that magnifies rounding less",
      comparison.summary(), outcome.in_float64 ? "" : R"(give the spec "precision": "float64", )");
}

/// No file is written unless every output has passed.
Status report(const Outcome& outcome, const std::map<std::string, std::string>& destinations,
              const Console& console) {
  // Where an array goes to standard output, nothing else may.
  const bool is_piped =
      std::ranges::any_of(destinations, [](const auto& entry) { return entry.second == "-"; });
  const auto say = [&](const std::string& line) { is_piped ? console.message(line) : console.result(line); };
  Status status = kDone;
  const auto fail = [&](const std::string& line) {
    console.message(line);
    status = kFailed;
  };
  for (const Result& result : outcome.results) {
    const std::string name = result.name == "output" ? "" : " " + result.name;
    say(fmt::format("output{}: {}", name, describe(result.array.shape, result.array.dtype)));
    if (outcome.stray_write) continue;
    if (const std::optional<std::string> failure = verification_failure(outcome, result)) {
      fail(fmt::format("verification{}{} failed: {}", name.empty() ? "" : " of", name, *failure));
    } else if (result.comparison) {
      say(fmt::format("verified{}: {}", name, result.comparison->summary()));
    }
  }
  if (outcome.stray_write) fail("verification failed: " + *outcome.stray_write);
  if (status != kDone) return status;
  for (const Result& result : outcome.results) {
    if (destinations.contains(result.name))
      write_file(destinations.at(result.name), format_npy(result.array), console);
  }
  return kDone;
}

Status run(const RunRequest& request, const Console& console) {
  SpecFile file(request.path, console);
  const std::vector<spec::Array> sources = file.sources();
  const Target target = choose_target(request.arch);
  const Job job{.console = console,
                .file = std::move(file),
                .settings = Settings(request.assignments),
                .inputs = read_inputs(request, sources, console),
                .backend = choose_backend(request, target),
                .target = target,
                .compile = request.backend != "sim" || runtime::has_nvrtc(),
                .verify = request.verify,
                .seed = static_cast<std::uint64_t>(request.seed)};
  const spec::Spec spec = sources.empty() ? job.file.parse(job.settings) : parse_pipeline(job);
  const std::map<std::string, std::string> destinations = choose_destinations(request, spec);
  return report(sources.empty() ? run_device_function(job, spec) : run_pipeline(job, spec), destinations,
                console);
}

}  // namespace

Command run_command() {
  const auto request = std::make_shared<RunRequest>();
  return {.name = "run",
          .summary = "Run a spec on .npy files or on random data",
          .examples = {"heddle run spec.json --set batch=8 --verify",
                       "heddle run spec.json --input x.npy --input h=h.npy --set gain=0.5 --output y.npy",
                       "heddle run spec.json --input x.npy --output magnitude=m.npy --output phase=p.npy"},
          .options = {spec_option(request->path),
                      {"-i,--input", "[NAME=]FILE.npy", "The input, or the operand of that name",
                       &request->inputs},
                      {"-o,--output", "[NAME=]FILE.npy", "Where the result goes, or the output of that name",
                       &request->outputs},
                      {"--backend",
                       "BACKEND",
                       "By default the GPU if there is one, or else the simulator",
                       &request->backend,
                       false,
                       {"auto", "gpu", "sim", "reference"}},
                      {"--verify", "", "Compares the result with the CPU reference", &request->verify},
                      {"--seed", "N", "Of the random data, and of the simulator's order of blocks",
                       &request->seed},
                      set_option(request->assignments),
                      arch_option(request->arch)},
          .run = [request](const Console& console) { return run(*request, console); }};
}

}  // namespace heddle::cli
