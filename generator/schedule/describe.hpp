// The answers by which the chooser tells a schedule from its rivals.
#pragma once

#include "generator/schedule/relay.hpp"

namespace heddle {

Answer answer_of(const Schedule& schedule);
/// No relay means that the kernels run apart.
Answer answer_of(const std::optional<Relay>& relay);

}  // namespace heddle
