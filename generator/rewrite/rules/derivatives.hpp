// The rule of each operator and function of `map`.
#pragma once

#include <optional>

#include "generator/rewrite/formula.hpp"

namespace heddle::rewrite {

/// What `g`, the gradient of `y`, adds to that of its argument `k`, which is no integer. Nothing if that is 0
/// wherever it exists. It may be complex though the argument is real, and then only its real part counts.
std::optional<Formula> pull_back(Formula::Kind kind, const std::vector<Formula>& arguments, size_t k,
                                 const Formula& y, const Formula& g);

}  // namespace heddle::rewrite
