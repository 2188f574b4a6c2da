// The options that the commands have in common: a spec file, `--set` and `--arch`.
#pragma once

#include <string>
#include <vector>

#include "generator/spec/spec.hpp"
#include "generator/target.hpp"
#include "heddle/context.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/spec_file.hpp"

namespace heddle::cli {

Option spec_option(std::string& path);
Option set_option(std::vector<std::string>& assignments);
Option arch_option(std::string& arch);

/// The target that `--arch` names; if it is empty, that of the GPU present, or else sm_90.
Target choose_target(const std::string& arch);
/// The defaults, with the library's notices shown as messages.
ContextOptions context_options(const Console& console);
/// Picks from `known` the sizes that a spec leaves to the launch, and refuses if one is missing.
SizeValues launch_sizes(const spec::Spec& spec, const SizeValues& known);

}  // namespace heddle::cli
