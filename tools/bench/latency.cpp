// Cases go one at a time, so that no plan competes with another for the cores.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "generator/spec/parse.hpp"
#include "heddle/heddle.hpp"
#include "runtime/api/access.hpp"
#include "runtime/bundle/precompile.hpp"
#include "runtime/measure/testbed.hpp"
#include "runtime/parallel.hpp"
#include "tools/bench/workers.hpp"

namespace heddle::bench {
namespace {

/// Few enough that the launches never fill the GPU's queue, which would make the host wait.
constexpr int kRepeats = 41;

double median_us(const std::function<void()>& work) {
  std::vector<double> times(kRepeats);
  for (double& time : times) time = 1000 * host_ms(work);
  return measure::median(times);
}

Arguments arguments_for(const Plan& plan, measure::Testbed& testbed) {
  const measure::Problem& problem = testbed.problem();
  Arguments arguments = runtime::Access::arguments(problem.pipeline(), testbed.bindings(), problem.sizes());
  if (const size_t bytes = plan.workspace_bytes(problem.sizes()); bytes > 0) {
    arguments.workspace(testbed.borrow(measure::Testbed::Use::workspace, static_cast<int64_t>(bytes)).data(),
                        bytes);
  }
  return arguments;
}

/// As many launches of an empty kernel, with nothing around them.
double bare_launch_us(int kernels, measure::Testbed& testbed) {
  const auto launch = runtime::driver().cuLaunchKernel;
  CUfunction nothing = testbed.function("nothing");
  int64_t word = 0;
  std::array<void*, 3> arguments{&word, &word, &word};
  return median_us([&, stream = testbed.stream()] {
    for (int i = 0; i < kernels; ++i)
      launch(nothing, 1024, 1, 1, 256, 1, 1, 0, stream, arguments.data(), nullptr);
  });
}

/// One for each case, built on all cores. That of a case that cannot be built is empty.
std::vector<std::string> bundles_of(const measure::Suite& suite, const std::vector<size_t>& pending,
                                    runtime::Compiler& compiler) {
  const Target target = runtime::Device::current()->target();
  std::vector<std::string> bundles(pending.size());
  runtime::parallel_for(pending.size(), [&](size_t i) {
    try {
      bundles[i] = runtime::write_bundle(runtime::precompile(
          compiler,
          {.pipelines = {Spec::from_text(suite.cases[pending[i]].spec)}, .targets = {target}, .threads = 1}));
    } catch (const Error&) {
      bundles[i].clear();  // The case's own plan will meet the same error, and report it.
    }
  });
  return bundles;
}

/// With the time to read and check the bundle.
double bundle_plan_ms(const Spec& spec, const std::string& bundle) {
  Context context({.memory_only = true, .compile = false});
  return host_ms([&] {
    context.load_bundle(std::as_bytes(std::span(bundle)));
    (void)context.plan(spec);
  });
}

Json measure_case(const measure::Case& entry, const std::string& cache_dir, const std::string& bundle,
                  measure::Testbed& testbed) {
  const Spec spec = Spec::from_text(entry.spec);
  const Context cold({.cache_dir = cache_dir});
  const Context warm({.cache_dir = cache_dir});
  Json result{{"plan_ms", host_ms([&] { (void)cold.plan(spec); })},
              {"disk_plan_ms", host_ms([&] { (void)warm.plan(spec); })},
              {"bundle_plan_ms", bundle_plan_ms(spec, bundle)},
              {"memory_plan_us", median_us([&] { (void)warm.plan(spec); })}};

  const Plan plan = warm.plan(spec);
  const measure::Problem problem(spec::parse(entry.spec), entry.sizes);
  testbed.mount(problem);
  const Arguments arguments = arguments_for(plan, testbed);
  const int kernels = plan.kernel_count(problem.sizes());
  result["kernels"] = kernels;
  result["launch_us"] = median_us([&] { plan.launch(arguments, testbed.stream()); });
  result["bare_launch_us"] = bare_launch_us(kernels, testbed);
  runtime::check(runtime::driver().cuStreamSynchronize(testbed.stream()), "running the launches");
  return result;
}

}  // namespace

Worker latency_worker(const measure::Suite& suite, const Options& options) {
  return [&](const std::vector<size_t>& pending, bool /*one_by_one*/, const Channel& channel) {
    channel.announce_device(runtime::Device::current()->name());
    runtime::Compiler compiler({.memory_only = true});
    measure::Testbed testbed(compiler);
    const std::vector<std::string> bundles = bundles_of(suite, pending, compiler);
    for (size_t i = 0; i < pending.size(); ++i) {
      const size_t index = pending[i];
      channel.begin(index);
      try {
        channel.report(index, measure_case(suite.cases[index], fmt::format("{}/{}", options.cache_dir, index),
                                           bundles[i], testbed));
      } catch (const Error& error) {
        channel.report(index, {{"failure", error.what()}});
      }
      channel.end();
      if (!testbed.healthy()) return;
    }
  };
}

}  // namespace heddle::bench
