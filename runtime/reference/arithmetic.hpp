#pragma once

#include <span>

#include "generator/spec/expression.hpp"
#include "runtime/reference/estimate.hpp"

namespace heddle::reference {

/// Applies the operator or function at `node` to its arguments' values, which it may change.
Estimate apply(const spec::Expression& node, std::span<Estimate> arguments, const Precision& precision);
/// The same, for arguments that have been promoted to `domain` already.
Estimate apply_promoted(spec::Expression::Kind kind, spec::Domain domain, std::span<const Estimate> arguments,
                        const Precision& precision);

}  // namespace heddle::reference
