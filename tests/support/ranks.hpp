// Plays all ranks of a split in one process, with the CPU reference for its specs.
#pragma once

#include "generator/rewrite/split.hpp"
#include "tests/support/named_arrays.hpp"

namespace heddle::test {

/// From whole arrays to whole outputs. Padding is given all bits set, which is NaN in a float. Throws if
/// ranks that should hold the same element do not.
NamedArrays results_on_ranks(const rewrite::Json& split, const NamedArrays& given, const SizeValues& sizes);

}  // namespace heddle::test
