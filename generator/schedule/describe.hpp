#pragma once

#include "generator/schedule/relay.hpp"

namespace heddle {

/// One line, which tells a schedule from its rivals.
std::string describe(const Schedule& schedule);
std::string describe(const Relay& relay);

}  // namespace heddle
