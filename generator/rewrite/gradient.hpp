// Differentiation, from a spec to a spec. docs/gradients.md says what the result means.
#pragma once

#include "generator/spec/spec.hpp"

namespace heddle::rewrite {

struct GradientRequest {
  std::vector<std::string> of = {};       ///< `input`, operands and scalars. By default the input.
  std::vector<std::string> through = {};  ///< Outputs. By default, all that are not integers.
  /// Seeds and gradients are the conjugates of PyTorch's, as in JAX.
  bool conjugates = false;
};

/// The new spec, and its names for what it shares with the old one. Operands and scalars keep theirs.
struct Gradient {
  std::string text;
  std::string primal;                ///< The old input.
  std::vector<std::string> seeds;    ///< For each output of `through`. The first is `input`.
  std::vector<std::string> results;  ///< For each of `of`. If there is only one, it is `output`.
  std::vector<bool> are_reached;     ///< Likewise, whether any of those outputs depends on it.
};

/// The text declares only the arrays and scalars that it needs. Throws `invalid_argument` for a name that has
/// no gradient, or if an output overwrites an array that is needed.
Gradient differentiate(const spec::Spec& spec, const GradientRequest& request);

}  // namespace heddle::rewrite
