// Cases go one at a time, so that no plan competes with another for the cores.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "generator/spec/parse.hpp"
#include "heddle/heddle.hpp"
#include "runtime/measure/testbed.hpp"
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
  const spec::Pipeline& pipeline = testbed.problem().pipeline();
  const runtime::Bindings& bound = testbed.bindings();
  Arguments arguments;
  arguments.input(bound.input[0], bound.input[1]).output(bound.output[0], bound.output[1]);
  for (size_t i = 0; i < pipeline.operands.size(); ++i) {
    arguments.operand(pipeline.operands[i].name, bound.operands[i][0], bound.operands[i][1]);
  }
  for (size_t i = 0; i < pipeline.scalars.size(); ++i)
    arguments.scalar(pipeline.scalars[i].name, bound.scalars[i]);
  for (const auto& [name, value] : testbed.problem().sizes()) arguments.size(name, value);
  if (const size_t bytes = plan.workspace_bytes(testbed.problem().sizes()); bytes > 0) {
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

Json measure_case(const measure::Case& entry, const std::string& cache_dir, measure::Testbed& testbed) {
  const Spec spec = Spec::from_text(entry.spec);
  const Context cold({.cache_dir = cache_dir});
  const Context warm({.cache_dir = cache_dir});
  Json result{{"plan_ms", host_ms([&] { (void)cold.plan(spec); })},
              {"disk_plan_ms", host_ms([&] { (void)warm.plan(spec); })},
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
    for (const size_t index : pending) {
      channel.begin(index);
      try {
        channel.report(
            index, measure_case(suite.cases[index], fmt::format("{}/{}", options.cache_dir, index), testbed));
      } catch (const Error& error) {
        channel.report(index, {{"failure", error.what()}});
      }
      channel.end();
      if (!testbed.healthy()) return;
    }
  };
}

}  // namespace heddle::bench
