#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>

#include "cache/finally.hpp"
#include "generator/support/check.hpp"
#include "heddle/error.hpp"
#include "tools/bench/exchanges.hpp"
#include "tools/bench/report.hpp"
#include "tools/bench/suites.hpp"
#include "tools/bench/workers.hpp"
#include "tools/refit/refit.hpp"

namespace heddle::bench {
namespace {

constexpr const char* kFooter = R"(Built-in suites:
  main     the cases that the targets are set on
  extra    small transforms timed by graph replay, and odd sizes given at launch
  everyday jobs one step outside the main suite: other layouts, sizes given at launch, convolutions
  jobs     whole jobs from applications, with several inputs or outputs
  sample   500 random cases: FFT lengths, permutations, chains of views, transforms and whole jobs
  sweep    accuracy alone: all four transforms at every length to 1024, and 160 random lengths up to 2^24

Examples:
  heddle-bench --filter fft_pow2 --filter c64_1001
  heddle-bench --suite sample --every 5 --tune --json results.json
  heddle-bench --suite sweep --seed 2
  heddle-bench --refit results.json -o weights.json)";

void declare(CLI::App& app, Options& options) {
  app.footer(kFooter);
  app.add_option("--suite", options.suites, "A file of cases, or a built-in suite (default: main)");
  app.add_option("--filter", options.filters, "A case's name or group, or else a part of one");
  app.add_option("--every", options.every, "Take only every Nth of those cases")->check(CLI::PositiveNumber);
  app.add_option("--seed", options.seed, "Of the random suites");
  app.add_option("--runs", options.runs, "Timed runs to take the median of (default: 11)")
      ->check(CLI::PositiveNumber);
  app.add_option("--check-effort", options.check_effort,
                 "Check this many times more of each result (default: 1)")
      ->check(CLI::Range(1, 1 << 16));
  app.add_flag("--no-cufft", options.skip_cufft, "Leave cuFFT out");
  CLI::Option* tune = app.add_flag("--tune", options.tune, "Time other schedules too, one choice at a time");
  app.add_option("--candidates", options.candidates, "How many to try for each choice (default: 8)")
      ->check(CLI::PositiveNumber);
  CLI::Option* cache =
      app.add_option("--cache", options.cache_dir, "Keep compiled code in this folder between runs");
  app.add_flag("--latency", options.latency, "Time making and launching plans instead")
      ->excludes(tune, cache);
  app.add_flag("--exchanges", options.exchanges, "Time exchange functions beside CUB's instead")
      ->excludes("--suite", "--every", "--tune", "--cache");
  app.add_option("--json", options.json_file, "Write every figure to this file");
}

std::string make_temporary_folder() {
  std::string path = std::filesystem::temp_directory_path() / "heddle-bench-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw Error(ErrorKind::internal, "cannot make the folder " + path);
  return path;
}

bool run(const measure::Suite& suite, Options options) {
  Report report(suite, options);
  // An empty cache makes every plan cold, and still saves the compiled code when a worker has to be replaced.
  const std::string temporary = make_temporary_folder();
  const Finally clean_up([&] {
    std::error_code ignored;
    std::filesystem::remove_all(temporary, ignored);
  });
  if (options.cache_dir.empty()) options.cache_dir = temporary;

  supervise(suite.cases.size(), (options.latency ? latency_worker : throughput_worker)(suite, options),
            {[&](const std::string& device) { report.start(device); },
             [&](size_t index, const Json& result) { report.add(index, result); }});
  return report.finish();
}

int run(int count, char** arguments) {
  CLI::App app("Checks and times pipelines on the GPU, beside a copy and cuFFT.", "heddle-bench");
  Options options;
  bool list = false;
  declare(app, options);
  app.add_flag("--list", list, "Print the cases as a suite file, and run nothing")->excludes("--exchanges");
  std::string weights_file;
  CLI::Option* weights =
      app.add_option("--weights", weights_file, "Rank candidates by the cost model's weights in this file")
          ->excludes("--latency", "--exchanges");
  std::vector<std::string> results;
  std::string output;
  CLI::Option* refit =
      app.add_option("--refit", results, "Fit weights to these results of --tune instead, with no GPU")
          ->excludes("--suite", "--filter", "--every", "--tune", "--latency", "--exchanges", "--json",
                     "--list");
  refit->needs(app.add_option("-o,--output", output, "The weights file that --refit writes")->needs(refit));
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (*weights) options.weights = refit::read_weights_file(weights_file);
  if (*refit) {
    fmt::print("{}", refit::refit_files(results, options.weights, output));
    return 0;
  }
  if (std::error_code ignored; std::filesystem::equivalent(options.json_file, weights_file, ignored))
    refuse("--json would replace the weights in " + weights_file);
  if (options.exchanges) return compare_exchanges(options) ? 0 : 1;
  const measure::Suite suite = select_cases(options);
  if (list) fmt::print("{}", to_text(suite));
  return list || run(suite, options) ? 0 : 1;
}

}  // namespace
}  // namespace heddle::bench

int main(int count, char** arguments) {
  try {
    return heddle::bench::run(count, arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "heddle-bench: %s\n", error.what());
    const auto* own = dynamic_cast<const heddle::Error*>(&error);
    return own != nullptr && own->kind() == heddle::ErrorKind::invalid_argument ? 2 : 1;
  }
}
