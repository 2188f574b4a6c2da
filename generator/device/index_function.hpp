#pragma once

#include "generator/device/header.hpp"

namespace heddle::device {

/// A function from a position in the output to an offset in the input. Throws `invalid_spec` if the pipeline
/// has an op that is no view.
Header index_header(const std::string& name, const spec::Pipeline& pipeline, const Target& target);

}  // namespace heddle::device
