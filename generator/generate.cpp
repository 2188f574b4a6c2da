#include "generator/generate.hpp"

#include "generator/emit/emit.hpp"

namespace heddle {

Program generate(const spec::Spec& spec, const Target& target, const GenerateOptions& options) {
  Program program =
      emit_program(plan_pipeline(std::get<spec::Pipeline>(spec.body), target, options), spec.name, target);
  program.options = options;
  return program;
}

Program generate_suitable(const spec::Spec& spec, const Target& target,
                          const std::function<GenerateOptions(Variant)>& options_for,
                          const std::function<bool(const Recipe&)>& suits) {
  if (Program fast = generate(spec, target, options_for(Variant::fast)); suits(fast.recipe)) return fast;
  return generate(spec, target, options_for(Variant::generic));
}

}  // namespace heddle
