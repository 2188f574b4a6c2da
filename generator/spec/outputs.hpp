#pragma once

#include "generator/spec/canonical.hpp"
#include "generator/spec/names.hpp"

namespace heddle::spec {

/// Reads a pipeline's `outputs`, or else its `output` and `in_place`, which describe the value `last`.
/// Appends the casts that their types ask for.
void read_outputs(const Fields& fields, ValueId last, Pipeline& pipeline, Names& names, Canonical& canonical);

}  // namespace heddle::spec
