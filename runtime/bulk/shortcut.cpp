#include "runtime/bulk/shortcut.hpp"

#include <set>

#include "runtime/reference/evaluator.hpp"
#include "runtime/reference/random.hpp"

namespace heddle::bulk {
namespace {

using reference::Estimate;
using reference::Real;
using spec::ValueId;

/// The reference takes about as long for one element as a slab does for this many.
constexpr int64_t kElementsPerProbe = 128;
constexpr int64_t kFewestProbes = 32;
constexpr int64_t kMostProbes = 4096;
/// Allows for a sample that happens to miss the widest radii.
constexpr Real kSamplingMargin = 2;

/// NaN if any element is.
Real peak_of(const Slab& slab) {
  double peak = 0;
  for (int64_t i = 0; i < slab.count(); ++i) {
    const double size = std::abs(slab[i].real()) + std::abs(slab[i].imag());
    if (std::isnan(size)) return size;
    peak = std::max(peak, size);
  }
  return peak;
}

}  // namespace

Shortcut::Shortcut(const spec::Pipeline& pipeline, reference::Inputs inputs)
    : pipeline_(pipeline), inputs_(std::move(inputs)), values_(pipeline, inputs_) {
  inputs_.mixed = std::bind_front(&Shortcut::estimates_of, this);
}

std::vector<reference::Expected> Shortcut::expect_outputs(std::vector<Positions> positions) {
  return reference::expect_outputs(pipeline_, inputs_, std::move(positions));
}

int64_t Shortcut::slabs_read(ValueId value, const Positions& positions) const {
  std::set<std::pair<ValueId, int64_t>> slabs;
  reference::Inputs watched = inputs_;
  watched.mixed = [&](ValueId transform, const Positions& asked) {
    for (const Slabs::Place& place : values_.transformed(transform).after.places_of(asked))
      slabs.emplace(transform, place.slab);
    return std::vector<Estimate>(asked.size());
  };
  reference::evaluate_value(pipeline_, watched, value, positions);
  return std::ssize(slabs);
}

std::vector<Estimate> Shortcut::estimates_of(ValueId transform, const Positions& positions) {
  const Values::Transformed& known = values_.transformed(transform);
  const reference::Pass& last = known.compute.passes().back();
  std::vector<Estimate> estimates;
  for (const auto [slab, offset] : known.after.places_of(positions)) {
    estimates.push_back(Estimate::around(values_.slab(transform, slab)[offset], radius_of(transform, slab)));
    estimates.back().exactly_real = last.real_ends && 2 * offset % last.length == 0;
  }
  return estimates;
}

double Shortcut::radius_of(ValueId transform, int64_t slab) {
  if (const auto found = radii_.find({transform, slab}); found != radii_.end()) return found->second;
  const Values::Transformed& known = values_.transformed(transform);
  const reference::Precision precision(pipeline_.precision);
  const int64_t count = reference::count_of(known.before.slab_shape());
  const Positions probes = known.before.positions_of(
      slab, reference::sample_positions(
                count, std::clamp(count / kElementsPerProbe, kFewestProbes, kMostProbes), slab));
  Real squares = 0;
  Real widest = 0;
  for (const Estimate& probe :
       reference::evaluate_value(pipeline_, inputs_, pipeline_.op_of(transform).arguments.front(), probes)) {
    const Real radius = precision.converted(probe).radius;
    squares += radius * radius * static_cast<Real>(count) / static_cast<Real>(probes.size());
    widest = std::max(widest, radius);
  }

  const Real peak = peak_of(values_.slab(transform, slab));
  Real spread = kSamplingMargin * std::sqrt(squares) + reference::kCoherentErrors * widest;
  Real weight = 0;
  Real largest_sum = peak;
  for (const reference::Pass& pass : known.compute.passes()) {
    spread *= pass.to_real ? 2 * pass.scale : pass.scale;
    weight += reference::kPeakRoundings * peak;
    largest_sum *= static_cast<Real>(pass.length) / pass.scale;
  }
  return radii_[{transform, slab}] =
             largest_sum <= precision.largest() ? precision.rounded(0, spread, weight).radius : HUGE_VAL;
}

}  // namespace heddle::bulk
