#include "generator/graph/step.hpp"

#include <numeric>

#include "generator/support/check.hpp"

namespace heddle {

bool is_pointwise(const Step& step) {
  return step.as<Step::Cast>() || step.as<Step::Map>() || step.as<Step::Concatenate>() ||
         step.as<Step::Twiddle>() || step.as<Step::Chirp>() || step.as<Step::RealBins>() ||
         step.as<Step::Land>() || step.as<Step::Key>() || step.as<Step::Position>();
}

bool can_push(const Step& step) {
  if (const auto* view = step.as<View>()) return has_inverse(*view);
  return is_pointwise(step) || step.as<Step::AsReal>() || step.as<Step::Fold>() || step.as<Step::Unpair>() ||
         step.as<Step::Scatter>();
}

std::span<const StepId> indices_of(const Step& step) {
  if (!step.as<Step::Take>() && !step.as<Step::Scatter>()) return {};
  return std::span(step.inputs).subspan(1);
}

bool regroups(const Step& step) {
  return step.as<Step::AsReal>() || step.as<Step::AsComplex>() || step.as<Step::Unpair>() ||
         reduction_in(Step::Reduce::Role::gathered, step);
}

bool is_anchor(const Step& step) {
  return step.as<Step::Transform>() || (step.as<Step::Reduce>() && !regroups(step));
}

const Step::Reduce* reduction_in(Step::Reduce::Role role, const Step& step) {
  const auto* reduction = step.as<Step::Reduce>();
  return reduction && reduction->role == role ? reduction : nullptr;
}

double terms_of(Steps steps, StepId reduction) {
  return steps[steps[reduction].inputs.front()].elements() / steps[reduction].elements();
}

double own_instructions(const spec::Expression& node) {
  const bool is_transcendental =
      node.kind >= spec::Expression::Kind::angle && node.kind <= spec::Expression::Kind::cos;
  return is_transcendental ? 20 : node.number_kind == spec::NumberKind::real ? 1 : 2;
}

double instructions_of(const spec::Expression& expression) {
  return spec::fold<double>(expression, [](const spec::Expression& node, const std::vector<double>& below) {
    return std::accumulate(below.begin(), below.end(), own_instructions(node));
  });
}

double instructions_of(Steps steps) {
  double total = 0;
  for (const Step& step : steps) {
    total += std::visit(
        Overloaded{
            [](const Step::Map& map) { return instructions_of(*map.expression); },
            [](const Step::Concatenate& joined) { return 2.0 * static_cast<double>(joined.ends.size()); },
            [](const Step::Twiddle&) { return 16.0; },
            [](const Step::Chirp&) { return 50.0; },
            [](const Step::Key&) { return 6.0; },
            [](const Step::Take&) { return 6.0; },
            [](const Step::Scatter&) { return 10.0; },
            [](const Step::Reduce& reduction) { return reduction.instructions; },
            [](const View& view) { return std::holds_alternative<View::Broadcast>(view.action) ? 0.0 : 1.0; },
            [](const Step::Source&) { return 0.0; },
            [](const Step::Recall&) { return 0.0; },
            [](const Step::RealBins&) { return 0.0; },
            [](const Step::Land&) { return 0.0; },
            [](const Step::Transform&) { return 0.0; },
            [](const auto&) { return 1.0; },
        },
        step.action);
  }
  return total;
}

}  // namespace heddle
