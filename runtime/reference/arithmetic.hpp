#pragma once

#include <span>

#include "generator/spec/expression.hpp"
#include "runtime/reference/estimate.hpp"

namespace heddle::reference {

/// Applies the operator or function at `node` to its arguments' values, which it may change.
Estimate apply(const spec::Expression& node, std::span<Estimate> arguments, const Precision& precision);
/// The same, for arguments that have been promoted to `number_kind` already.
Estimate apply_promoted(spec::Expression::Kind kind, spec::NumberKind number_kind,
                        std::span<const Estimate> arguments, const Precision& precision);

}  // namespace heddle::reference
