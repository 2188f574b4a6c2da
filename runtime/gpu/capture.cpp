#include "runtime/gpu/capture.hpp"

#include <atomic>
#include <map>
#include <mutex>

namespace heddle::runtime {
namespace {

/// How many of the driver's user objects stand for each set of resources.
struct Captured {
  using Counts = std::map<std::shared_ptr<const void>, std::atomic<int>>;

  std::mutex mutex;
  Counts counts;
};

Captured& captured() {
  static auto* const all = new Captured;  // Never destroyed: a graph may go during exit.
  return *all;
}

std::atomic<int>* count_up(const std::shared_ptr<const void>& resources) {
  const std::lock_guard lock(captured().mutex);
  std::atomic<int>& count = captured().counts[resources];
  ++count;
  return &count;
}

void count_down(void* count) { --*static_cast<std::atomic<int>*>(count); }

}  // namespace

void share_with_capture(CUstream stream, const std::shared_ptr<const void>& resources) {
  const Driver& cuda = driver();
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  check(cuda.cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, nullptr, nullptr),
        "looking at the stream");
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;

  std::atomic<int>* const count = count_up(resources);
  CUuserObject object = nullptr;
  CUresult result = cuda.cuUserObjectCreate(&object, count, count_down, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  if (result == CUDA_SUCCESS) {
    result = cuda.cuGraphRetainUserObject(graph, object, 1, 0);
    cuda.cuUserObjectRelease(object, 1);
  } else {
    count_down(count);
  }
  check(result, "giving a graph its share of what it captures");
}

void release_after_captures() noexcept {
  Captured::Counts unused;  // Destroyed after the lock is released, since that can be slow.
  const std::lock_guard lock(captured().mutex);
  Captured::Counts& counts = captured().counts;
  for (auto next = counts.begin(); next != counts.end();) {
    const auto entry = next++;
    if (entry->second == 0) unused.insert(counts.extract(entry));
  }
}

}  // namespace heddle::runtime
