// Makes a spec work on many entries at once, which is what the frameworks' `vmap` asks for.
#pragma once

#include "generator/spec/spec.hpp"

namespace heddle::rewrite {

/// Gives the named arrays, and all outputs, a new first axis whose extent is left to the launch. All arrays
/// are dense, and the outputs keep their order but not their names. Empty if indices would get that axis.
std::optional<std::string> add_batch_axis(const spec::Spec& spec, const std::set<std::string>& arrays);

}  // namespace heddle::rewrite
