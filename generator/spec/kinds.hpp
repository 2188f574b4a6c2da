// The readers of the three kinds of spec. Each takes the members of the top-level object, and records what it
// understood in `canonical`.
#pragma once

#include "generator/spec/canonical.hpp"
#include "generator/spec/names.hpp"
#include "generator/spec/spec.hpp"

namespace heddle::spec {

Pipeline read_pipeline(const Fields& fields, Names& names, Canonical& canonical);
/// The input, and then the operands.
std::vector<Array> read_sources(const Fields& fields, Names& names, Canonical& canonical);
Exchange read_exchange(const Fields& fields, Canonical& canonical);
BlockFft read_block_fft(const Fields& fields, Canonical& canonical);

}  // namespace heddle::spec
