// A CUDA graph holds bare addresses of the code and tables that it captured, so it is made to own them too.
#pragma once

#include <memory>

#include "runtime/gpu/driver.hpp"

namespace heddle::runtime {

/// If the stream is being captured, keeps `resources` until that graph, its copies and their launches are
/// gone. Call it in the stream's scope.
void share_with_capture(CUstream stream, const std::shared_ptr<const void>& resources);

/// Lets go of what no graph needs any more. The driver reports that on a thread that may not call CUDA, and
/// freeing may wait for the GPU, so this is done whenever a plan or a kernel is loaded or dropped.
void release_after_captures() noexcept;

}  // namespace heddle::runtime
