// The two ways to measure cases. docs/benchmark.md describes the results.
#pragma once

#include <chrono>

#include "runtime/measure/suite.hpp"
#include "tools/bench/options.hpp"
#include "tools/bench/supervisor.hpp"

namespace heddle::bench {

/// Checks each case, times it beside a copy and cuFFT, and tunes it if asked. Both refer to their arguments.
Worker throughput_worker(const measure::Suite& suite, const Options& options);
/// Times the host's share: making plans and launching them, through the public API.
Worker latency_worker(const measure::Suite& suite, const Options& options);

template <class Work>
double host_ms(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace heddle::bench
