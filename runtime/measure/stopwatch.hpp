// Times work on a GPU with events. All runs are enqueued before any is waited for, so the host's share of a
// launch is hidden behind the run before it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/gpu/driver.hpp"

namespace heddle::measure {

/// Enqueues something on the stopwatch's stream.
using Work = std::function<void()>;

double median(std::vector<double> values);
/// The work of doing each part in turn.
Work in_turn(std::vector<Work> parts);

class Stopwatch {
 public:
  explicit Stopwatch(CUstream stream) : stream_(stream) {}

  /// Runs the parts in turn, once to warm up and then `runs` times, and gives each one's median.
  std::vector<double> part_ms(const std::vector<Work>& parts, int runs);
  double ms(const Work& work, int runs) { return part_ms({work}, runs).front(); }
  /// For work that is quicker than its launch: replays a graph that holds it many times over.
  double graph_ms(const Work& work, int runs);

 private:
  void record(size_t event);

  CUstream stream_;
  std::vector<std::shared_ptr<CUevent_st>> events_;
};

}  // namespace heddle::measure
