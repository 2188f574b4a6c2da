#include "runtime/tuning/tuner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/support/check.hpp"
#include "runtime/tuning/store.hpp"

namespace heddle::tuning {
namespace {

/// The budget usually ends a round first. Beyond this rank the cost model is rarely so wrong.
constexpr size_t kMostCandidates = 32;
constexpr double kLongestSeconds = 86400;

}  // namespace

Tuned tune(const measure::Problem& problem, runtime::Compiler& compiler, double seconds) {
  if (!(seconds > 0)) refuse("the time for tuning must be above 0 seconds");
  const std::shared_ptr<runtime::Device> device = runtime::Device::current();
  measure::Testbed testbed(compiler);
  Search search(problem, device->target(), Build::of(problem, device->target(), {}, compiler),
                kMostCandidates);
  // The clock starts after the set-up, which on a busy host can outlast a short budget.
  const std::chrono::duration<double> budget(std::min(seconds, kLongestSeconds));
  Deadline now = Deadline::clock::now();
  const Deadline deadline = now + std::chrono::ceil<Deadline::duration>(budget);
  for (; !search.finished() && now < deadline; now = Deadline::clock::now()) {
    compile_rounds({&search}, compiler, now + (deadline - now) / search.rounds_left());
    search.measure_round(testbed);
  }
  return {{.spec = problem.spec().canonical,
           .device = device->name(),
           .variant = search.best().variant,
           .arch = device->arch(),
           .answers = search.best().answers(),
           .sizes = problem.sizes(),
           .ms = search.best_ms(),
           .default_ms = search.start_ms()},
          search.attempts()};
}

bool tune_if_new(const spec::Spec& spec, const PlanOptions& options, runtime::Compiler& compiler,
                 const std::shared_ptr<runtime::Device>& device) {
  const measure::Problem problem(spec, options.tuning_sizes);
  if (compiler.tunings().has(spec, device->arch(), device->name())) return false;
  const runtime::Device::Scope scope(*device);
  const runtime::RelaxedCapture relaxed;
  try {
    TuningFile found;
    found.add(tune(problem, compiler, options.tuning_seconds).entry);
    compiler.tunings().remember(found);
  } catch (const Error& error) {
    const bool harmless = error.kind() == ErrorKind::out_of_memory ||
                          error.kind() == ErrorKind::invalid_argument ||
                          dynamic_cast<const runtime::ClustersUnavailable*>(&error) != nullptr;
    if (!harmless) throw;
    compiler.log(fmt::format("tuning: {}: {}", spec.name, error.what()));
  }
  return true;
}

}  // namespace heddle::tuning
