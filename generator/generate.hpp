// The generator's entry point: from a validated pipeline to kernels and the recipe that launches them.
#pragma once

#include <functional>
#include <vector>

#include "generator/choice/choice.hpp"
#include "generator/ir/ir.hpp"
#include "generator/recipe.hpp"
#include "generator/spec/spec.hpp"
#include "generator/target.hpp"

namespace heddle {

struct GenerateOptions {
  Variant variant = Variant::fast;
  /// Answers that override the cost model, in the order of `Program::choices`. One that is missing or is no
  /// candidate leaves the model's own. Changing an answer may change the choices after it, and the workspace.
  std::vector<Answer> answers;
};

struct Program {
  std::vector<ir::Function> kernels;
  Recipe recipe;
  std::vector<Choice> choices;
  /// For each kernel, the choice that settled its schedule. One that fills a table or starts a relay has
  /// none.
  std::vector<std::optional<size_t>> settled_by;
  GenerateOptions options;  ///< That it was generated with.
};

/// `spec` must be a pipeline. Throws `invalid_spec` only if a transform is longer than any GPU can hold.
Program generate(const spec::Spec& spec, const Target& target, const GenerateOptions& options = {});

/// The fast variant if `suits` says so of its recipe, or else the generic one.
Program generate_suitable(const spec::Spec& spec, const Target& target,
                          const std::function<GenerateOptions(Variant)>& options_for,
                          const std::function<bool(const Recipe&)>& suits);

}  // namespace heddle
