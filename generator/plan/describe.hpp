// A schedule as one line of text, which tells it from every other of its kernel.
#pragma once

#include "generator/kernel/schedule.hpp"

namespace heddle {

std::string describe(const RemapSchedule& schedule);
std::string describe(const TransformSchedule& schedule);

}  // namespace heddle
