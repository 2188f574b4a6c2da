#include "generator/lower/precompute.hpp"

#include <algorithm>
#include <cmath>

#include "generator/lower/maps.hpp"

namespace heddle {
namespace {

/// A table of a map serves at least so many elements with each of its own.
constexpr double kLeastTableReuse = 4;
/// Each takes a kernel to fill it, and a pointer in those that read it.
constexpr size_t kMostTables = 64;

bool reads_launch(const Step::Map& map) {
  return any_node(*map.expression, [&](const spec::Expression& node) {
    return node.kind == spec::Expression::Kind::scalar ||
           (node.kind == spec::Expression::Kind::extent && !map.axes[node.index].extent.is_constant());
  });
}

/// For each step, whether it gives the same array at every launch.
std::vector<bool> find_constants(const Graph& graph) {
  std::vector<bool> constants;
  for (const Step& step : graph.steps) {
    const Array* source = graph.source_at(constants.size());
    const auto* map = step.as<Step::Map>();
    const auto* view = step.as<View>();
    constants.push_back(std::ranges::all_of(step.shape, &Size::is_constant) &&
                        std::ranges::all_of(step.inputs, [&](StepId input) { return constants[input]; }) &&
                        (!source || source->buffer.role == BufferArgument::Role::table) &&
                        (!map || !reads_launch(*map)) && (!view || is_fixed(*view)) &&
                        !step.as<Step::Scatter>());
  }
  return constants;
}

/// For each step, about how many instructions an element takes from memory on. An anchor counts as endless.
std::vector<double> find_efforts(const Graph& graph) {
  std::vector<double> efforts;
  for (const Step& step : graph.steps) {
    double effort = is_anchor(step) ? HUGE_VAL : instructions_of({&step, 1});
    for (const StepId input : step.inputs) effort += efforts[input];
    efforts.push_back(effort);
  }
  return efforts;
}

bool is_worth_a_table(const Step& step, double effort, double served) {
  if (std::isinf(effort)) return step.bytes() <= kLargestCachedBytes;
  // Beyond L1, loading an element takes longer than most maps do.
  return step.bytes() <= kLargestNearBytes && effort >= kLeastHoistedInstructions &&
         served >= kLeastTableReuse * step.elements();
}

bool repeats_elements(const Step& step) {
  const auto* view = step.as<View>();
  return view && (std::holds_alternative<View::Broadcast>(view->action) ||
                  std::holds_alternative<View::Frame>(view->action));
}

}  // namespace

Graph precompute(Graph graph, const Lowering& lowering) {
  const std::vector<bool> constants = find_constants(graph);
  const std::vector<double> efforts = find_efforts(graph);
  // For each step, the most elements of a launch's own work that are made from it through views alone.
  std::vector<double> served(graph.steps.size());
  for (const Sink& sink : graph.sinks) served[sink.step] = graph.steps[sink.step].elements();
  Graph setup{graph.sources, graph.steps};
  for (StepId id = graph.steps.size(); id-- > 0;) {
    Step& step = graph.steps[id];
    if (served[id] == 0) continue;
    if (constants[id] && !repeats_elements(step) && is_worth_a_table(step, efforts[id], served[id]) &&
        setup.sinks.size() < kMostTables) {
      const int table = lowering.tables.reserve(static_cast<int64_t>(step.bytes()));
      graph.sources.push_back(
          dense_array("table", step.shape, step.dtype, {BufferArgument::Role::table, table}));
      setup.sinks.push_back({id, graph.sources.back()});
      step = {Step::Source{graph.sources.size() - 1}, {}, step.shape, step.dtype};
    }
    for (const StepId input : step.inputs)
      served[input] = std::max(served[input], step.as<View>() ? served[id] : step.elements());
  }
  if (setup.sinks.empty()) return graph;
  lowering.setup.push_back(prune(setup));
  return prune(graph);
}

}  // namespace heddle
