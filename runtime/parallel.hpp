#pragma once

#include <cstddef>
#include <functional>

namespace heddle::runtime {

/// Calls `work(0)` to `work(count - 1)`, started in that order, on up to `threads` threads (0: one for each
/// core), the caller's among them. After an exception nothing more is started, and the first is rethrown.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work, unsigned threads = 0);

}  // namespace heddle::runtime
