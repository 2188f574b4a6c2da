#include "generator/emit/segment_code.hpp"

#include <algorithm>
#include <numeric>

#include "generator/builders/array.hpp"
#include "generator/builders/dead_slots.hpp"
#include "generator/builders/half_spectrum.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/reducer.hpp"
#include "generator/emit/pointwise.hpp"
#include "generator/fuse/routes.hpp"
#include "generator/graph/sites.hpp"

namespace heddle {
namespace {

const View::Pad* constant_pad(const Step& step) {
  const auto* pad = view_in<View::Pad>(step);
  return pad && pad->mode == spec::PadMode::constant ? pad : nullptr;
}

/// The two parts of a complex element are asked for one after the other, and it is fetched once for both.
bool is_same_element(const Site& a, const Site& b) {
  return a.live == b.live && std::equal(a.at.begin(), a.at.end() - 1, b.at.begin());
}

}  // namespace

SegmentCode::SegmentCode(KernelBuilder& builder, const FusedKernel& kernel, size_t segment,
                         std::vector<Site> at_edge)
    : builder_(builder),
      steps_(kernel.steps),
      segment_(kernel.segments[segment]),
      wanted_(segment_.end - segment_.begin),
      values_(wanted_.size()),
      is_computed_(wanted_.size()) {
  std::vector<size_t> slots(at_edge.size());
  std::iota(slots.begin(), slots.end(), 0);
  using Place = std::shared_ptr<const Wanted>;
  wanted_ = walk_segment(
      steps_, segment_, std::make_shared<const Wanted>(Wanted{std::move(at_edge), std::move(slots)}),
      [&](StepId id, const Place& before) {
        return is_pushed(id) ? std::make_shared<const Wanted>(forwards(steps_[id], *before)) : before;
      },
      [&](StepId id, const Place& after) { return std::make_shared<const Wanted>(backwards(id, *after)); });
}

bool SegmentCode::is_pushed(StepId step) const {
  return segment_.kind == Segment::Kind::push && step != segment_.edge() &&
         std::ranges::binary_search(segment_.spine, step);
}

SegmentCode::Wanted SegmentCode::forwards(const Step& step, const Wanted& before) const {
  Wanted after;
  for (size_t i = 0; i < before.sites.size(); ++i) {
    Site site = step_forward(step, before.sites[i]);
    if (const auto* fold = step.as<Step::Fold>())
      site.live = site.live && bin_at(*fold, before.sites[i].at).unique();
    for (int part = 0; part < (step.as<Step::AsReal>() ? 2 : 1); ++part) {
      if (part > 0) site.at.back() = part;
      after.sites.push_back(site);
      after.slots.push_back(before.slots[i]);
    }
    if (const auto* unpair = step.as<Step::Unpair>()) {
      const int64_t extent = step.shape[unpair->axis].constant();
      site.live = site.live && Condition::within(site.at[unpair->axis] - 1, (extent - 1) / 2);
      site.at[unpair->axis] = assume_below(extent - site.at[unpair->axis], extent);
      after.sites.push_back(site);
      after.slots.push_back(before.slots[i]);
    }
  }
  return after;
}

SegmentCode::Wanted SegmentCode::backwards(StepId id, const Wanted& after) const {
  if (steps_[id].as<Step::Reduce>()) return terms(id, after);
  Wanted before;
  for (size_t i = 0; i < after.sites.size(); ++i) {
    if (steps_[id].as<Step::AsReal>() && i > 0 && is_same_element(after.sites[i - 1], after.sites[i]))
      continue;
    Site site = step_back(steps_, id, after.sites[i]);
    for (int part = 0; part < (steps_[id].as<Step::AsComplex>() ? 2 : 1); ++part) {
      if (part > 0) site.at.back() = part;
      before.sites.push_back(site);
      before.slots.push_back(after.slots[i]);
    }
  }
  return before;
}

/// Those of each result follow each other.
SegmentCode::Wanted SegmentCode::terms(StepId reduction, const Wanted& results) const {
  Wanted all = results;
  for (const int axis : steps_[reduction].as<Step::Reduce>()->axes) {
    const int64_t extent = steps_[steps_[reduction].inputs.front()].shape[axis].constant();
    const Wanted fewer = std::exchange(all, {});
    for (size_t i = 0; i < fewer.sites.size(); ++i) {
      for (int64_t term = 0; term < extent; ++term) {
        all.sites.emplace_back(fewer.sites[i]).at[axis] = term;
        all.slots.push_back(fewer.slots[i]);
      }
    }
  }
  return all;
}

std::vector<Element> SegmentCode::gather(StepId reduction) const {
  const Step& step = steps_[reduction];
  std::vector<Element> given = values(step.inputs.front());
  for (Element& term : given) term = cast(term, steps_[step.inputs.front()].dtype, step.dtype);
  const size_t each = given.size() / sites(reduction).size();
  std::vector<Element> results;
  for (size_t first = 0; first < given.size(); first += each)
    results.push_back(Reducer(step).combine(std::span(given).subspan(first, each)));
  return results;
}

void SegmentCode::bind_indices(StepId id) {
  const Step& step = steps_[id];
  const auto* take = step.as<Step::Take>();
  for (size_t k = 0; const StepId index : indices_of(step)) {
    compute(index);
    const Size& extent =
        take ? steps_[step.inputs.front()].shape[take->axis] : step.shape[step.as<Step::Scatter>()->axis + k];
    for (size_t i = 0; i < sites(index).size(); ++i) {
      if (!sites(index)[i].live.is_never())
        bind_taken(builder_, taken_index(step, k, sites(index)[i], extent), values(index)[i].re);
    }
    ++k;
  }
}

const std::vector<Site>& SegmentCode::sites_to_load(StepId source) {
  // The steps of a take's indices come before those of its first input, and the outermost go first.
  for (StepId id = segment_.end; --id > source;) {
    if (steps_[id].as<Step::Take>() && steps_[id].inputs.back() < source) bind_indices(id);
  }
  return sites(source);
}

void SegmentCode::compute() {
  for (StepId id = segment_.begin; id < segment_.end; ++id) compute(id);
}

void SegmentCode::compute(StepId id) {
  const Step& step = steps_[id];
  if (step.as<Step::Source>() || step.as<Step::Recall>() || is_computed_[id - segment_.begin]) return;
  is_computed_[id - segment_.begin] = true;
  for (const StepId input : step.inputs) compute(input);
  if (step.as<Step::Scatter>()) bind_indices(id);
  if (is_pointwise(step)) {
    std::vector<PointwiseInput> inputs;
    for (const StepId input : step.inputs) inputs.push_back({values(input), steps_[input].dtype});
    supply(id, apply_pointwise(builder_, step, sites(id), inputs));
  } else if (step.as<Step::Reduce>()) {
    supply(id, gather(id));
  } else {
    supply(id, is_pushed(id) ? push(id, step.inputs.front()) : pull(id));
  }
}

std::vector<Element> SegmentCode::push(StepId id, StepId input) {
  const Step& step = steps_[id];
  std::vector<Element> results;
  for (size_t i = 0; i < sites(input).size(); ++i) {
    const Site& from = sites(input)[i];
    const Element& value = values(input)[i];
    if (step.as<Step::AsReal>()) {
      results.insert(results.end(), {{value.re}, {value.im}});
    } else if (step.as<Step::Unpair>()) {
      results.insert(results.end(), {{value.re}, confine(builder_, sites(id)[2 * i + 1].live, {value.im})});
    } else if (const auto* fold = step.as<Step::Fold>()) {
      results.push_back(fold_bin(builder_, bin_at(*fold, from.at), value));
    } else {
      results.push_back(sites(id)[i].live == from.live ? value : confine(builder_, sites(id)[i].live, value));
    }
  }
  return results;
}

std::vector<Element> SegmentCode::pull(StepId id) {
  const Step& step = steps_[id];
  const std::vector<Site>& own = sites(id);
  const std::vector<Element>& given = values(step.inputs.front());
  std::vector<Element> results;
  for (size_t i = 0, element = 0; i < own.size(); ++i) {
    if (step.as<Step::AsComplex>()) {
      results.push_back({given[2 * i].re, given[2 * i + 1].re});
    } else if (step.as<Step::AsReal>()) {
      element += i > 0 && !is_same_element(own[i - 1], own[i]) ? 1 : 0;
      results.push_back({select(emit(builder_, Condition::less(own[i].at.back(), 1)), given[element].re,
                                given[element].im)});
    } else if (const auto* unpair = step.as<Step::Unpair>()) {
      const Condition is_first =
          Condition::less(own[i].at[unpair->axis], step.shape[unpair->axis].constant() / 2 + 1);
      results.push_back({select(emit(builder_, is_first), given[i].re, given[i].im)});
    } else if (const auto* unfold = step.as<Step::Unfold>(); unfold && !unfold->only_moves) {
      results.push_back(unfold_bin(builder_, bin_at(*unfold, own[i].at), given[i]));
    } else if (const View::Pad* pad = constant_pad(step)) {
      results.push_back(fill_outside(builder_, source_of(*step.as<View>(), own[i].at).live, given[i],
                                     element_from_bits(builder_.ir(), step.dtype, pad->value_bits)));
    } else {
      results.push_back(given[i]);
    }
  }
  return results;
}

std::vector<Element> compute_remap(KernelBuilder& builder, const FusedKernel& kernel,
                                   const std::vector<Site>& sites, std::vector<Element> values) {
  // The kernel is a pull from the source's values and a push to the store, and neither moves them any more.
  for (size_t number = 0; number < kernel.segments.size(); ++number) {
    const Segment& segment = kernel.segments[number];
    SegmentCode code(builder, kernel, number, sites);
    code.supply(number == 0 ? kernel.ports[kLoad].step : segment.edge(), values);
    for (const Port& port : std::span(kernel.ports).subspan(kStore + 1)) {
      if (port.segment == number)
        code.supply(port.step, load_array(builder, port.array, code.sites(port.step)));
    }
    code.compute();
    values = code.values(segment.spine.back());
  }
  return values;
}

}  // namespace heddle
