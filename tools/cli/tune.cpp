// heddle tune
#include <fmt/core.h>

#include <memory>

#include "runtime/tuning/store.hpp"
#include "runtime/tuning/tuner.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/options.hpp"

namespace heddle::cli {
namespace {

struct TuneRequest {
  std::vector<std::string> paths;
  std::vector<std::string> assignments;
  std::vector<std::string> fixed_names;
  double seconds = 10;
  std::string file;
  std::vector<std::string> files_to_merge;
};

/// Every spec is validated before any is tuned.
std::vector<measure::Problem> read_problems(const TuneRequest& request, const Console& console) {
  const Settings settings(request.assignments);
  const SizeValues known = settings.integers();
  SizeValues fixed;
  for (const std::string& name : request.fixed_names) {
    if (!known.contains(name))
      refuse(fmt::format("--fix {0} needs its value: give it with --set {0}=VALUE", name));
    fixed.insert(*known.find(name));
  }
  std::vector<spec::Spec> specs;
  for (const std::string& path : request.paths)
    specs.push_back(SpecFile(path, console).parse_leaving_sizes(known, fixed));
  settings.check_against(specs);

  std::vector<measure::Problem> problems;
  for (const spec::Spec& spec : specs) problems.emplace_back(spec, launch_sizes(spec, known));
  return problems;
}

std::string describe_tuning(const tuning::Tuned& tuned) {
  if (tuned.attempts.empty()) return "there is only one schedule";
  return fmt::format("{:.4f} ms, from {:.4f} ms by default; {} candidates", tuned.entry.ms,
                     tuned.entry.default_ms, tuned.attempts.size());
}

Status tune_specs(const TuneRequest& request, const Console& console) {
  if (request.paths.empty() && request.files_to_merge.empty())
    refuse("give a spec to tune, or a file to --merge");
  if (!(request.seconds > 0)) refuse("--seconds must be above 0");
  const std::vector<measure::Problem> problems = read_problems(request, console);
  ContextOptions options = context_options(console);
  options.tuning_file = request.file;
  runtime::Compiler compiler(options);
  tuning::Store& store = compiler.tunings();
  check_not_read(store.path(), request.paths);

  tuning::TuningFile merged;
  for (const std::string& path : request.files_to_merge) {
    const auto other = tuning::read_tuning_file(path);
    if (!other) refuse(fmt::format("cannot read {}: there is no such file", path));
    merged.merge(*other);
  }
  if (!problems.empty()) runtime::Device::current();
  // Even with nothing to add: a file that cannot be written should not cost a search.
  store.remember(merged);
  if (!request.files_to_merge.empty())
    console.result(fmt::format("merged {} entries", merged.entries().size()));

  for (size_t i = 0; i < problems.size(); ++i) {
    const tuning::Tuned tuned = [&] {
      const Progress progress(console, "tuning " + request.paths[i]);
      return tuning::tune(problems[i], compiler, request.seconds);
    }();
    for (const tuning::Attempt& attempt : tuned.attempts) {
      if (!attempt.failure.empty())
        console.message(fmt::format("dropped '{}': {}", to_string(attempt.answer), attempt.failure));
    }
    tuning::TuningFile found;
    if (!tuned.attempts.empty()) found.add(tuned.entry);
    store.remember(found);
    console.result(fmt::format("{}: {}", request.paths[i], describe_tuning(tuned)));
  }
  console.message("the tuning file is " + store.path());
  return kDone;
}

}  // namespace

Command tune_command() {
  const auto request = std::make_shared<TuneRequest>();
  return {
      .name = "tune",
      .summary = "Time the candidate schedules on this GPU, and remember the best",
      .examples = {"heddle tune spec.json --set batch=4096",
                   "heddle tune specs/*.json --seconds 30 --file tuned.json",
                   "heddle tune --merge other.json"},
      .options = {{"SPEC", "", "Spec files, or - for standard input", &request->paths},
                  set_option(request->assignments),
                  {"--fix", "NAME", "Makes a size that is set a constant of the plan", &request->fixed_names},
                  {"--seconds", "N", "The budget for each spec (default: 10)", &request->seconds},
                  {"--file", "FILE",
                   "The tuning file; by default $HEDDLE_TUNING_FILE, else in the cache folder",
                   &request->file},
                  {"--merge", "FILE", "Adds the entries of another tuning file", &request->files_to_merge}},
      .run = [request](const Console& console) { return tune_specs(*request, console); }};
}

}  // namespace heddle::cli
