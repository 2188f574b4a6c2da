#include "runtime/measure/stopwatch.hpp"

#include <algorithm>

namespace heddle::measure {
namespace {

using runtime::check;
using runtime::driver;

constexpr int kRepeatsInGraph = 20;

std::shared_ptr<CUgraph_st> capture(const Work& work, CUstream stream) {
  check(driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "starting to capture a graph");
  CUgraph graph = nullptr;
  try {
    for (int i = 0; i < kRepeatsInGraph; ++i) work();
  } catch (...) {
    if (driver().cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS) driver().cuGraphDestroy(graph);
    throw;
  }
  check(driver().cuStreamEndCapture(stream, &graph), "capturing a graph");
  return {graph, driver().cuGraphDestroy};
}

}  // namespace

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

Work in_turn(std::vector<Work> parts) {
  return [all = std::move(parts)] {
    for (const Work& part : all) part();
  };
}

void Stopwatch::record(size_t event) {
  if (event == events_.size()) {
    CUevent made = nullptr;
    check(driver().cuEventCreate(&made, CU_EVENT_DEFAULT), "making an event");
    events_.emplace_back(made, driver().cuEventDestroy);
  }
  check(driver().cuEventRecord(events_[event].get(), stream_), "recording an event");
}

std::vector<double> Stopwatch::part_ms(const std::vector<Work>& parts, int runs) {
  for (const Work& part : parts) part();
  const size_t laps = parts.size() * runs;
  record(0);
  for (size_t lap = 0; lap < laps; ++lap) {
    parts[lap % parts.size()]();
    record(lap + 1);
  }
  check(driver().cuEventSynchronize(events_[laps].get()), "timing a launch");

  std::vector<double> medians;
  for (size_t part = 0; part < parts.size(); ++part) {
    std::vector<double> times;
    for (size_t lap = part; lap < laps; lap += parts.size()) {
      float elapsed = 0;
      check(driver().cuEventElapsedTime(&elapsed, events_[lap].get(), events_[lap + 1].get()),
            "reading a time");
      times.push_back(elapsed);
    }
    medians.push_back(median(times));
  }
  return medians;
}

double Stopwatch::graph_ms(const Work& work, int runs) {
  work();  // Whatever a first run loads or allocates stays out of the graph.
  CUgraphExec made = nullptr;
  check(driver().cuGraphInstantiateWithFlags(&made, capture(work, stream_).get(), 0),
        "instantiating a graph");
  const std::shared_ptr<CUgraphExec_st> graph(made, driver().cuGraphExecDestroy);
  return ms([&] { check(driver().cuGraphLaunch(graph.get(), stream_), "launching a graph"); }, runs) /
         kRepeatsInGraph;
}

}  // namespace heddle::measure
