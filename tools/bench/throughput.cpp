// Cases go in waves. All that needs only a CPU (compiling, the reference's samples, cuFFT's plans) is done
// for a whole wave on all cores; then the GPU takes its cases one at a time, with the machine otherwise idle.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "generator/choice/answer_json.hpp"
#include "generator/spec/parse.hpp"
#include "generator/support/check.hpp"
#include "runtime/measure/verify.hpp"
#include "runtime/parallel.hpp"
#include "runtime/tuning/search.hpp"
#include "tools/bench/allowance.hpp"
#include "tools/bench/cufft.hpp"
#include "tools/bench/workers.hpp"
#include "tools/refit/feature_json.hpp"

namespace heddle::bench {
namespace {

using Use = measure::Testbed::Use;

constexpr size_t kWave = 256;
/// Enough to keep the cores busy, and few enough that a run that is cut short has lost little.
constexpr size_t kTuningWave = 12;

struct Job {
  size_t index = 0;
  const measure::Case* entry = nullptr;
  Json result = Json::object();
  bool reported = false;

  std::optional<measure::Problem> problem;
  tuning::Build build;
  std::optional<measure::Verifier> verifier;
  std::optional<CufftPlans> cufft;
  std::optional<tuning::Search> search;

  [[nodiscard]] bool failed() const { return result.contains("failure"); }
};

Json describe(const std::vector<tuning::KernelFigures>& kernels) {
  Json list = Json::array();
  for (const tuning::KernelFigures& kernel : kernels) {
    list.push_back({{"name", kernel.name},
                    {"ms", kernel.ms},
                    {"blocks", kernel.blocks},
                    {"threads", kernel.threads},
                    {"cluster_blocks", kernel.cluster_blocks},
                    {"shared_bytes", kernel.shared_bytes},
                    {"registers", kernel.resources.registers},
                    {"local_bytes", kernel.resources.local_bytes}});
  }
  return list;
}

Json describe(const tuning::Search& search) {
  Json candidates = Json::array();
  for (const tuning::Attempt& attempt : search.attempts()) {
    Json candidate{{"choice", attempt.choice},
                   {"rank", attempt.rank},
                   {"text", to_string(attempt.answer)},
                   {"answer", attempt.answer}};
    if (attempt.failure.empty()) {
      candidate.update({{"ms", attempt.timing.ms}, {"launches", describe(attempt.timing.kernels)}});
    } else {
      candidate["failure"] = attempt.failure;
    }
    candidate["features"] = refit::features_to_json(*attempt.features);
    candidates.push_back(candidate);
  }
  return candidates;
}

class Bench {
 public:
  Bench(const Options& options, const Channel& channel)
      : options_(options),
        channel_(channel),
        target_(runtime::Device::current()->target()),
        compiler_({.cache_dir = options.cache_dir, .disk_limit_bytes = uint64_t{8} << 30}),
        testbed_(compiler_) {
    if (options.weights) target_.trial_weights = &*options.weights;
  }

  /// Returns false if the GPU has faulted.
  bool run_wave(std::vector<Job>& jobs) {
    if (jobs.size() == 1) channel_.begin(jobs.front().index);
    runtime::parallel_for(jobs.size(), [&](size_t i) { attempt(jobs[i], [&] { prepare(jobs[i]); }); });
    for (Job& job : jobs) {
      if (!on_gpu(job, [&] { measure(job); })) return false;
    }
    while (true) {
      std::vector<tuning::Search*> searches;
      for (Job& job : jobs) {
        if (!job.reported) searches.push_back(&*job.search);
      }
      if (searches.empty()) return true;
      if (jobs.size() == 1) channel_.begin(jobs.front().index);
      tuning::compile_rounds(searches, compiler_);
      for (Job& job : jobs) {
        if (!job.reported && !on_gpu(job, [&] { job.search->measure_round(testbed_); })) return false;
      }
    }
  }

 private:
  static void attempt(Job& job, const std::function<void()>& step, const char* key = "failure") {
    try {
      if (!job.failed()) step();
    } catch (const std::exception& error) {
      job.result[key] = error.what();
    }
  }

  /// Takes one step, and reports the job if that was its last.
  bool on_gpu(Job& job, const std::function<void()>& step) {
    channel_.begin(job.index);
    attempt(job, step);
    if (job.failed() || !job.search || job.search->finished()) report(job);
    const bool healthy = testbed_.healthy();
    channel_.end();
    return healthy;
  }

  void report(Job& job) const {
    if (job.search) {
      const bool searched = !job.search->attempts().empty();
      job.result.update({{"tuned_ms", searched ? job.search->best_ms() : job.result["ms"].get<double>()},
                         {"tuned_answers", lines_of(job.search->best().answers())},
                         {"tuned_answer_values", job.search->best().answers()},
                         {"arch", target_.arch},
                         {"candidates", describe(*job.search)}});
    }
    channel_.report(job.index, job.result);
    job.reported = true;
  }

  void prepare(Job& job) {
    job.result["plan_ms"] = host_ms([&] {
      job.problem.emplace(spec::parse(job.entry->spec), job.entry->sizes);
      job.build = tuning::Build::of(*job.problem, target_, job.entry->answers, compiler_);
    });
    job.result["answers"] = lines_of(job.build.answers());
    job.result["answer_values"] = job.build.answers();
    job.result["kernels"] = job.build.compiled.recipe.kernel_count(job.entry->sizes);
    job.result["workspace_bytes"] = job.build.compiled.recipe.workspace_bytes.evaluate(job.entry->sizes);
    if (!took_answers(job.build.choices, job.entry->answers)) {
      refuse("one of its answers is no candidate");
    }
    job.verifier.emplace(*job.problem, options_.check_effort);
    if (options_.skip_cufft || job.entry->error_bound > 0) return;
    attempt(
        job, [&] { job.cufft = CufftPlans::make(*job.problem); }, "cufft_failure");
  }

  void measure(Job& job) {
    std::optional<runtime::LoadedProgram> loaded;
    job.result["load_ms"] = host_ms([&] { loaded.emplace(job.build.compiled); });
    testbed_.mount(*job.problem);
    const measure::Verdict verdict = job.verifier->verify(testbed_, *loaded);
    job.result["error"] = verdict.error;
    if (!verdict.failure.empty()) job.result["failure"] = verdict.failure;
    if (const double bound = job.entry->error_bound; bound > 0) {
      job.result["error_bound"] = bound;
      if (!job.failed() && verdict.error > bound) {
        job.result["failure"] = fmt::format("relative L2 error {:.3g} exceeds {}", verdict.error, bound);
      }
      return;
    }

    // A wrong result is timed all the same, since the time may still teach something.
    job.result["copy_ms"] = time(job, copy_work(job.problem->copy_bytes()));
    job.result["allowed_ms"] = allowed_ms(*job.problem, job.result["copy_ms"]);
    const tuning::Timing timing =
        tuning::time_program(testbed_, job.build.compiled, *loaded, options_.runs, job.entry->graph);
    job.result["ms"] = timing.ms;
    job.result["launches"] = describe(timing.kernels);
    if (job.cufft) {
      attempt(
          job, [&] { job.result["cufft_ms"] = time(job, job.cufft->work(testbed_)); }, "cufft_failure");
      job.result["cufft_covers"] =
          job.problem->pipeline().ops.size() == 1 ? "the case" : "the transforms alone";
      job.cufft.reset();
    }
    if (options_.tune && !job.failed())
      job.search.emplace(*job.problem, target_, job.build, options_.candidates);
  }

  double time(const Job& job, const measure::Work& work) {
    measure::Stopwatch& stopwatch = testbed_.stopwatch();
    return job.entry->graph ? stopwatch.graph_ms(work, options_.runs) : stopwatch.ms(work, options_.runs);
  }

  measure::Work copy_work(int64_t bytes) {
    std::byte* from = testbed_.borrow(Use::spare, bytes).data();
    std::byte* to = testbed_.borrow(Use::other_spare, bytes).data();
    testbed_.fill(from, bytes, DType::float64, 1);
    return [from, to, bytes, stream = testbed_.stream()] {
      runtime::check(runtime::driver().cuMemcpyDtoDAsync(runtime::address_of(to), runtime::address_of(from),
                                                         bytes, stream),
                     "copying");
    };
  }

  const Options& options_;
  const Channel& channel_;
  Target target_;
  runtime::Compiler compiler_;
  measure::Testbed testbed_;
};

}  // namespace

Worker throughput_worker(const measure::Suite& suite, const Options& options) {
  return [&](const std::vector<size_t>& pending, bool one_by_one, const Channel& channel) {
    channel.announce_device(runtime::Device::current()->name());
    Bench bench(options, channel);
    const size_t wave = one_by_one ? 1 : options.tune ? kTuningWave : kWave;
    for (size_t first = 0; first < pending.size(); first += wave) {
      std::vector<Job> jobs(std::min(wave, pending.size() - first));
      for (size_t i = 0; i < jobs.size(); ++i) {
        jobs[i].index = pending[first + i];
        jobs[i].entry = &suite.cases[jobs[i].index];
      }
      if (!bench.run_wave(jobs)) return;
    }
  };
}

}  // namespace heddle::bench
