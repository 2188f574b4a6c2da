#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <memory>

#include "runtime/gpu/driver.hpp"

namespace heddle::test {

/// Captures in the strictest mode, where a wait or a blocking allocation by any thread fails the capture.
/// Only the executable graph is kept, as frameworks do.
inline std::shared_ptr<CUgraphExec_st> captured_graph(CUstream stream, const std::function<void()>& enqueue) {
  const runtime::Driver& cuda = runtime::driver();
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  runtime::check(cuda.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), "starting a capture");
  CHECK_NOTHROW(enqueue());
  runtime::check(cuda.cuStreamEndCapture(stream, &graph), "ending a capture");
  runtime::check(cuda.cuGraphInstantiateWithFlags(&executable, graph, 0), "instantiating a graph");
  cuda.cuGraphDestroy(graph);
  return {executable, cuda.cuGraphExecDestroy};
}

}  // namespace heddle::test
