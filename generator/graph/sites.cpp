#include "generator/graph/sites.hpp"

#include "generator/graph/print.hpp"

namespace heddle {
namespace {

Coordinates folded(const Step::Fold& fold, Coordinates at) {
  at[fold.axis] = bin_at(fold, at).position();
  at.erase(at.begin() + fold.axis + 1);
  return at;
}

}  // namespace

FoldedBin bin_at(const Step::Fold& fold, const Coordinates& at) {
  return {at[fold.axis + 1], at[fold.axis], fold.radix, fold.length};
}

Site step_back(Steps steps, StepId id, Site site) {
  const Step& step = steps[id];
  const size_t rank = steps[step.inputs.front()].shape.size();
  if (site.live.is_never()) return {Coordinates(rank), site.live};
  if (const auto* view = step.as<View>()) {
    Site source = source_of(*view, site.at);
    return {std::move(source.at), site.live && source.live};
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
