#include "generator/graph/step.hpp"

#include <numeric>

#include "generator/support/check.hpp"

namespace heddle {

bool is_pointwise(const Step& step) {
  return step.as<Step::Cast>() || step.as<Step::Map>() || step.as<Step::Twiddle>() ||
         step.as<Step::Chirp>() || step.as<Step::RealBins>();
}

bool can_push(const Step& step) {
  if (const auto* view = step.as<View>()) return has_inverse(*view);
  return is_pointwise(step) || step.as<Step::AsReal>() || step.as<Step::Fold>();
}

double instructions_of(Steps steps) {
  const auto of_node = [](const spec::Expression& node, const std::vector<double>& arguments) {
    const bool is_transcendental =
        node.kind >= spec::Expression::Kind::angle && node.kind <= spec::Expression::Kind::cos;
    const double own = is_transcendental ? 20 : node.domain == spec::Domain::real ? 1 : 2;
    return std::accumulate(arguments.begin(), arguments.end(), own);
  };
  double total = 0;
  for (const Step& step : steps) {
    total +=
        std::visit(Overloaded{
                       [&](const Step::Map& map) { return spec::fold<double>(*map.expression, of_node); },
                       [](const Step::Twiddle&) { return 16.0; },
                       [](const Step::Chirp&) { return 50.0; },
                       [](const Step::RealBins&) { return 0.0; },
                       [](const Step::Transform&) { return 0.0; },
                       [](const auto&) { return 1.0; },
                   },
                   step.action);
  }
  return total;
}

double fan_in(Steps steps) {
  double elements = 1;
  double most = 1;
  bool in_pairs = false;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (step->as<Step::AsComplex>()) elements *= 2;
    if (step->as<Step::AsReal>() && in_pairs) elements /= 2;
    in_pairs = step->as<Step::AsComplex>() || (in_pairs && is_pointwise(*step));
    most = std::max(most, elements);
  }
  return most;
}

std::vector<int64_t> KernelPlan::tile_at(const Dimensions& dimensions, std::vector<int64_t> tile,
                                         size_t position) const {
  for (size_t d = 0; d < tile.size(); ++d) {
    if (dimensions[d].whole) tile[d] = shape_at(position)[dimensions[d].parts.front().axis].constant();
  }
  return tile;
}

}  // namespace heddle
