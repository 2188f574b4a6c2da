// Phases: arguments of cis, sin, cos and exp that depend on no array. They run to millions of turns, of which
// only the fraction counts, so they get the accuracy of float64 even where the working precision is float32.
//
// Most GPUs are too slow in float64 to use it for every element. But most phases are polynomials in integers,
//
//   phase / (2 pi) = c1 * m1 + c2 * m2 + ...
//
// with coefficients that are the same for the whole launch. Scaled by 2^64, each becomes an integer, and the
// wrapping of 64-bit products drops the whole turns exactly. Any other phase is worked out in float64.
#pragma once

#include "generator/builders/evaluate.hpp"

namespace heddle {

/// Whether the node is one of those functions, and its argument a phase.
bool takes_phase(const spec::Expression& node);

/// The value of such a node, in float32.
Element function_of_phase(const spec::Expression& node, const Leaves& leaves);

}  // namespace heddle
