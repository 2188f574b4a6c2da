#pragma once

#include <functional>

#include "runtime/tuning/search.hpp"
#include "runtime/tuning/tuning_file.hpp"

namespace heddle::tuning {

struct Tuned {
  Entry entry;
  std::vector<Attempt> attempts;
};

/// Searches on the current context's GPU, on random data in buffers of its own. The `seconds` count from
/// when the default schedule is ready, and no round starts after them. Remembering is the store's job.
Tuned tune(const measure::Problem& problem, runtime::Compiler& compiler, double seconds);

/// For a plan's option: tunes and remembers, unless the store has an entry. A GPU without the room for it, or
/// a file that cannot be written, only reaches the log. Returns whether it had to tune.
bool tune_if_new(const spec::Spec& spec, const PlanOptions& options, runtime::Compiler& compiler,
                 const std::shared_ptr<runtime::Device>& device);

}  // namespace heddle::tuning
