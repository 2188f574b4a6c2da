// A stand-in for the CUDA driver, so that the launcher can be tested with no GPU. It runs no kernel, but
// keeps host memory for device memory, records launches, and is strict about the driver's rules: contexts,
// opt-ins, what may be called during stream capture, and what a graph needs in order to run.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "runtime/gpu/driver.hpp"

namespace heddle::test {

struct MockLaunch {
  std::string entry;
  bool from_ptx = false;
  unsigned blocks = 0;
  unsigned threads = 0;
  unsigned shared_bytes = 0;
  CUstream stream = nullptr;
  int device = 0;
  bool green = false;  ///< Whether it ran in a green context.
  std::vector<std::uint64_t> arguments;
  bool starts_early = false;
};

struct MockState {
  // What a test may set.
  int arch = 90;
  int driver_version = CUDA_VERSION;
  std::deque<CUresult> load_failures;  ///< The next modules fail to load, each with one of these.
  int cluster_blocks = 16;
  int green_cluster_blocks = 8;
  bool has_pools = true;
  size_t largest_allocation = 1 << 28;
  bool capturing = false;                                   ///< Blocking calls then count as `misuses`.
  bool shut_down = false;                                   ///< As at exit.
  std::map<std::string, std::vector<int>> parameter_bytes;  ///< By entry; only these arguments are recorded.

  // What it may read.
  std::vector<MockLaunch> launches;
  std::vector<std::string> misuses;
  int modules = 0;
  int allocations = 0;
  int pools = 0;             ///< Those that hold memory, or would keep it.
  int pool_allocations = 0;  ///< Ever made, like the next, where the others count those alive.
  int blocking_calls = 0;
};

/// While it lives, Heddle's driver is a mock with two GPUs. Its functions may be called from any thread.
class MockCuda : public MockState {
 public:
  MockCuda();
  ~MockCuda();
  MockCuda(const MockCuda&) = delete;
  MockCuda& operator=(const MockCuda&) = delete;

  /// As `cuCtxCreate`, without making it current.
  CUcontext create_context(int device);
  /// The same for a part of the GPU's primary context, whose modules and memory it shares.
  CUcontext create_green_context(int device);
};

}  // namespace heddle::test
