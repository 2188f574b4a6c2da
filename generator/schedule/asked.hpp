// Schedules that an answer asks for, though the search no longer shortlists them. So what was tuned under
// other weights is still found.
#pragma once

#include "generator/schedule/relay.hpp"

namespace heddle {

/// Appends the transform's schedules that the answer may mean, unless it is a candidate already.
void add_asked_schedules(std::vector<Candidate<Schedule>>& candidates, const Answer& asked,
                         const FusedKernel& kernel, const Target& target);

/// The same for a relay of these kernels.
void add_asked_relays(std::vector<Candidate<std::optional<Relay>>>& candidates, const Answer& asked,
                      std::span<const FusedKernel> kernels,
                      std::vector<std::vector<Candidate<Schedule>>> schedules, const RelayRoom& room,
                      const Target& target);

}  // namespace heddle
