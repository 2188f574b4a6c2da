#pragma once

#include <string>
#include <vector>

#include "tools/cli/console.hpp"

namespace heddle::cli {

/// Runs the tool on the arguments that follow its name, and returns the exit status.
int run_command_line(std::vector<std::string> arguments, const Console& console);

}  // namespace heddle::cli
