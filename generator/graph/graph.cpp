#include "generator/graph/graph.hpp"

#include <unordered_set>

namespace heddle {

StepId Graph::add(Step step) {
  steps.push_back(std::move(step));
  return steps.size() - 1;
}

StepId Graph::add_source(Array array) {
  sources.push_back(std::move(array));
  return add({Step::Source{sources.size() - 1}, {}, sources.back().shape, sources.back().dtype});
}

const Array* Graph::source_at(StepId step) const {
  const auto* source = steps[step].as<Step::Source>();
  return source ? &sources[source->array] : nullptr;
}

std::vector<std::vector<StepId>> Graph::readers() const {
  std::vector<std::vector<StepId>> all(steps.size());
  for (StepId id = 0; id < steps.size(); ++id) {
    for (const StepId input : steps[id].inputs) {
      if (all[input].empty() || all[input].back() != id) all[input].push_back(id);
    }
  }
  return all;
}

Graph prune(const Graph& graph) {
  std::vector<bool> needed(graph.steps.size());
  for (const Sink& sink : graph.sinks) needed[sink.step] = true;
  for (StepId id = graph.steps.size(); id-- > 0;) {
    for (const StepId input : graph.steps[id].inputs) needed[input] = needed[input] || needed[id];
  }
  Graph pruned{.sinks = graph.sinks};
  std::vector<StepId> renamed(graph.steps.size());
  for (StepId id = 0; id < graph.steps.size(); ++id) {
    if (!needed[id]) continue;
    Step step = graph.steps[id];
    for (StepId& input : step.inputs) input = renamed[input];
    renamed[id] = graph.source_at(id) ? pruned.add_source(*graph.source_at(id)) : pruned.add(std::move(step));
  }
  for (Sink& sink : pruned.sinks) sink.step = renamed[sink.step];
  return pruned;
}

std::vector<StepId> upstream(Steps steps, StepId from, const std::function<bool(StepId)>& is_leaf) {
  std::vector<StepId> found{from};
  std::unordered_set<StepId> seen;
  for (size_t next = 0; next < found.size(); ++next) {
    if (next > 0 && is_leaf(found[next])) continue;
    for (const StepId input : steps[found[next]].inputs) {
      if (seen.insert(input).second) found.push_back(input);
    }
  }
  return found;
}

}  // namespace heddle
