// Shares work on many elements among the cores.
#pragma once

#include <algorithm>

#include "generator/support/integer.hpp"
#include "runtime/parallel.hpp"

namespace heddle::bulk {

/// So many cells of each value in a batch stay in a core's own cache.
inline constexpr int64_t kBatch = 2048;
/// Fewer elements are not worth starting a thread for.
inline constexpr int64_t kElementsPerThread = 1 << 16;

/// Calls `work(first, count)` for each piece of `total` things, which have `elements` elements together.
inline void in_pieces(int64_t total, int64_t piece, int64_t elements,
                      const std::function<void(int64_t, int64_t)>& work) {
  const int64_t pieces = ceil_div(total, piece);
  const int64_t tasks = std::min(pieces, 1 + elements / kElementsPerThread);
  const auto run = [&](size_t task) {
    const auto number = static_cast<int64_t>(task);
    for (int64_t i = pieces * number / tasks; i < pieces * (number + 1) / tasks; ++i)
      work(i * piece, std::min(piece, total - i * piece));
  };
  // Asking how many cores there are costs more than a small piece does.
  runtime::parallel_for(tasks, run, tasks > 1 ? 0 : 1);
}

}  // namespace heddle::bulk
