#pragma once

#include <string_view>

#include "generator/spec/spec.hpp"

namespace heddle::spec {

/// Parses and validates the bytes of a spec file. Names in `fixed_sizes` become constants.
/// Throws `invalid_spec`, with the place and the cause.
Spec parse(std::string_view text, const SizeValues& fixed_sizes = {});

}  // namespace heddle::spec
