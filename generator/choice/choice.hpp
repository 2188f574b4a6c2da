#pragma once

#include <memory>

#include "generator/choice/answer.hpp"
#include "generator/support/size.hpp"

namespace heddle {

struct Features;  // See cost/features.hpp.

/// A decision on which the cost model ranked several answers: how to cut a transform into trips, one kernel's
/// schedule, or whether kernels run as a relay.
struct Choice {
  Answer chosen;
  std::vector<Answer> candidates;  ///< The cost model's best comes first.
  /// The cost model ranked each candidate by these.
  std::vector<std::shared_ptr<const Features>> features;
  Size matters = 1;  ///< 0 at sizes that do not launch the kernel that it is for.
};

/// Whether each answer found a candidate of its choice.
bool took_answers(const std::vector<Choice>& choices, const std::vector<Answer>& answers);

}  // namespace heddle
