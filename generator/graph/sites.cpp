#include "generator/graph/sites.hpp"

#include <set>

#include <fmt/core.h>

#include "generator/graph/print.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

Coordinates folded(const Step::Fold& fold, Coordinates at) {
  at[fold.axis] = bin_at(fold, at).position();
  at.erase(at.begin() + fold.axis + 1);
  return at;
}

}  // namespace

Index any_coordinate(size_t axis, const Size& extent, Variation variation) {
  // Variables are known by their names, so one of another extent needs another name.
  const int64_t count = extent.range().most;
  return Index::variable(std::to_string(axis) + " below " + std::to_string(count), count, variation);
}

bool mentions(const Index& index, const Index& variable) {
  if (variable.is_constant()) return false;
  // Atoms are shared, so a walk that did not remember them could take exponential time.
  std::set<uint64_t> seen;
  for (std::vector<const Index*> waiting{&index}; !waiting.empty();) {
    const Index& next = *waiting.back();
    waiting.pop_back();
    for (const Index::Term& term : next.terms()) {
      if (!seen.insert(term.atom->hash).second) continue;
      for (const Index& operand : term.atom->operands) waiting.push_back(&operand);
    }
  }
  return seen.contains(variable.terms().front().atom->hash);
}

Coordinates any_coordinates(const Shape& shape) {
  Coordinates at;
  for (const Size& extent : shape) at.push_back(any_coordinate(at.size(), extent, kByBlock));
  return at;
}

FoldedBin bin_at(const Step::Fold& fold, const Coordinates& at) {
  return {at[fold.axis + 1], at[fold.axis], fold.radix, fold.length};
}

Index taken_index(const Step& step, size_t k, const Site& site, const Size& extent) {
  if (extent == 1) return 0;
  const auto* take = step.as<Step::Take>();
  // An index is loaded under its slot's guard, so it serves no slot that has another.
  uint64_t guard = 0;
  for (const auto& [value, bound] : site.live.clauses())
    guard = mix_hash(mix_hash(guard, value.hash()), bound);
  return make_atom(
      {.kind = Atom::Kind::taken,
       .operands = {site.at[take ? take->along : step.as<Step::Scatter>()->axis]},
       .name = fmt::format("{} {} {}", take ? take->tag : step.as<Step::Scatter>()->tag, k, guard),
       .range = {0, std::max<int64_t>(extent.range().most - 1, 0)},
       .variation = kByLaunch});
}

Site step_back(Steps steps, StepId id, Site site) {
  const Step& step = steps[id];
  const size_t rank = steps[step.inputs.front()].shape.size();
  if (site.live.is_never()) return {Coordinates(rank), site.live};
  if (const auto* view = step.as<View>()) {
    Site source = source_of(*view, site.at);
    return {std::move(source.at), site.live && source.live};
  }
  if (const auto* take = step.as<Step::Take>()) {
    const Size& extent = steps[step.inputs.front()].shape[take->axis];
    const Index taken = taken_index(step, 0, site, extent);
    Index& at = site.at[take->axis];
    at = take->along == take->axis ? taken : divide(taken + at, extent).remainder;
  }
  if (const auto* unfold = step.as<Step::Unfold>()) site.at = folded(*unfold, site.at);
  if (const auto* unpair = step.as<Step::Unpair>()) {
    const int64_t extent = step.shape[unpair->axis].constant();
    Index& k = site.at[unpair->axis];
    k = assume_below(min(k, extent - k), extent / 2 + 1);
  }
  site.at.resize(rank);
  return site;
}

Site step_forward(const Step& step, Site site) {
  if (site.live.is_never()) return {Coordinates(step.shape.size()), site.live};
  if (const auto* view = step.as<View>()) {
    Site destination = destination_of(*view, site.at);
    return {std::move(destination.at), site.live && destination.live};
  }
  if (const auto* fold = step.as<Step::Fold>()) site.at = folded(*fold, site.at);
  if (const auto* scatter = step.as<Step::Scatter>()) {
    const Site in_window = site;
    site.at.erase(site.at.begin() + scatter->axis);
    for (size_t k = 0, axis = scatter->axis; k < indices_of(step).size(); ++k, ++axis) {
      const Size& extent = step.shape[axis];
      site.at[axis] = divide(taken_index(step, k, in_window, extent) + site.at[axis], extent).remainder;
    }
  }
  site.at.resize(step.shape.size());
  return site;
}

ViewContext context_below(Steps steps, StepId id, ViewContext context) {
  const Step& step = steps[id];
  if (is_pointwise(step)) return context;
  const auto* view = step.as<View>();
  return mix_hash(
      context,
      view ? std::hash<std::string>()(to_string(view->from) + to_string(*view) + to_string(view->to)) : id);
}

}  // namespace heddle
