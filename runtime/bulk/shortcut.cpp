#include "runtime/bulk/shortcut.hpp"

#include "runtime/bulk/pieces.hpp"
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
/// A sum may have many results, so each gets fewer.
constexpr int64_t kFewestTermProbes = 16;
/// The reference takes about as long for a term as a tally does for this many.
constexpr int64_t kTermsPerProbe = 8;
/// If no probe sits on a step of a comparison or a cast, the terms that do are hardly more than this many for
/// each.
constexpr Real kUnseenSteps = 8;
constexpr Real kLeastCoherentShare = 1.0L / 16;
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

/// What rounding, and errors such as those of the probes in its argument, may do to any element of a slab.
double slab_radius(const Values::Transformed& transform, std::span<const Estimate> probes, Real peak,
                   const reference::Precision& precision) {
  const auto count = static_cast<Real>(reference::count_of(transform.before.slab_shape()));
  Real squares = 0;
  Real widest = 0;
  for (const Estimate& probe : probes) {
    const Real radius = precision.converted(probe).radius;
    squares += radius * radius * count / static_cast<Real>(probes.size());
    widest = std::max(widest, radius);
  }
  Real spread = kSamplingMargin * std::sqrt(squares) + reference::kCoherentErrors * widest;
  Real weight = 0;
  Real largest_sum = peak;
  for (const reference::Pass& pass : transform.compute.passes()) {
    spread *= pass.gain * pass.scale;
    weight += reference::kPeakRoundings * peak;
    largest_sum *= static_cast<Real>(pass.length) / pass.scale;
  }
  return largest_sum <= precision.largest() ? precision.rounded(0, spread, weight).radius : HUGE_VAL;
}

bool is_whole(const spec::Expression& expression) {
  const auto count_floats = [](const spec::Expression& node, const std::vector<int>& below) {
    return std::accumulate(below.begin(), below.end(), node.number_kind == spec::NumberKind::integer ? 0 : 1);
  };
  return spec::fold<int>(expression, count_floats) == 0;
}

/// Whether no rounding of a float can show in the value.
bool is_exact(const spec::Pipeline& pipeline, ValueId wanted) {
  std::vector<bool> exact(pipeline.array_count(), true);
  for (const spec::Op& op : pipeline.ops) {
    const auto* map = std::get_if<spec::Map>(&op.action);
    const bool rounds =
        map != nullptr ? !std::ranges::all_of(map->expressions, is_whole) : reference::adds_floats(op);
    exact.push_back(!rounds &&
                    std::ranges::all_of(op.arguments, [&](ValueId read) -> bool { return exact[read]; }));
  }
  return exact[wanted];
}

}  // namespace

Shortcut::Shortcut(const spec::Pipeline& pipeline, reference::Inputs inputs)
    : pipeline_(pipeline),
      inputs_(std::move(inputs)),
      precision_(pipeline.precision),
      values_(pipeline, inputs_) {
  inputs_.mixed = [this](ValueId value, const Positions& positions) {
    return std::holds_alternative<spec::Reduce>(pipeline_.op_of(value).action)
               ? reduced(value, positions)
               : transformed(value, positions);
  };
}

std::vector<Estimate> Shortcut::expect(ValueId value, const Positions& positions) const {
  return reference::evaluate_value(pipeline_, inputs_, value, positions);
}

int64_t Shortcut::slabs_read(ValueId value, const Positions& positions) const {
  std::set<std::pair<ValueId, int64_t>> slabs;
  find_slabs(value, positions, slabs);
  return std::ssize(slabs);
}

int64_t Shortcut::work() const { return values_.work() + kTermsPerProbe * probed_terms_; }

void Shortcut::find_slabs(ValueId value, const Positions& positions,
                          std::set<std::pair<ValueId, int64_t>>& slabs) const {
  reference::Inputs watched = inputs_;
  watched.mixed = [&](ValueId mixer, const Positions& asked) {
    const spec::Op& op = pipeline_.op_of(mixer);
    if (const auto* reduce = std::get_if<spec::Reduce>(&op.action)) {
      const reference::Terms terms(*reduce, inputs_.sizes);
      if (terms.count() > 0)
        find_slabs(op.arguments.front(), terms.sources(asked, {terms.count() / 2}), slabs);
    } else {
      for (const Slabs::Place& place : values_.transformed(mixer).after.places_of(asked))
        slabs.emplace(mixer, place.slab);
    }
    return Estimates(asked.size());
  };
  reference::evaluate_value(pipeline_, watched, value, positions);
}

std::vector<Estimate> Shortcut::transformed(ValueId transform, const Positions& positions) {
  const Values::Transformed& known = values_.transformed(transform);
  const std::vector<Slabs::Place> places = known.after.places_of(positions);
  values_.prepare(transform, places);
  Positions unprobed;
  for (const Slabs::Place& place : places) {
    if (radii_.try_emplace({transform, place.slab}).second) unprobed.push_back(place.slab);
  }
  probe_slabs(transform, unprobed);
  const reference::Pass& last = known.compute.passes().back();
  Estimates estimates;
  for (const auto [slab, offset] : places) {
    estimates.push_back(
        Estimate::around(values_.slab(transform, slab)[offset], radii_.at({transform, slab})));
    estimates.back().exactly_real = last.real_ends && 2 * offset % last.length == 0;
  }
  return estimates;
}

void Shortcut::probe_slabs(ValueId transform, const Positions& slabs) {
  const Values::Transformed& known = values_.transformed(transform);
  const int64_t count = reference::count_of(known.before.slab_shape());
  std::vector<Real> peaks(slabs.size());
  in_pieces(std::ssize(slabs), 1, std::ssize(slabs) * count,
            [&](int64_t i, int64_t) { peaks[i] = peak_of(values_.slab(transform, slabs[i])); });
  for (size_t i = 0; i < slabs.size(); ++i) {
    const Positions probes = known.before.positions_of(
        slabs[i], reference::sample_positions(
                      count, std::clamp(count / kElementsPerProbe, kFewestProbes, kMostProbes), slabs[i]));
    radii_[{transform, slabs[i]}] = slab_radius(
        known, expect(pipeline_.op_of(transform).arguments.front(), probes), peaks[i], precision_);
  }
}

std::vector<Estimate> Shortcut::probe(ValueId reduction, const Positions& sources) {
  probed_terms_ += std::ssize(sources);
  return expect(pipeline_.op_of(reduction).arguments.front(), sources);
}

std::vector<Estimate> Shortcut::reduced(ValueId reduction, const Positions& positions) {
  const spec::Op& op = pipeline_.op_of(reduction);
  const auto& reduce = std::get<spec::Reduce>(op.action);
  const reference::Terms& terms = values_.reduction(reduction).terms();
  const int64_t count = terms.count();
  // A count of inexact conditions is uncertain only in the rare terms that sit on a step.
  const bool counts = reduce.adds() && is_integer(op.dtype) && !is_exact(pipeline_, reduction);
  const int64_t probes =
      counts ? kMostProbes
             : std::clamp(count / kElementsPerProbe / kTermsPerProbe, kFewestTermProbes, kMostProbes);
  if (count > probes)
    return reduce.adds() ? long_sums(reduction, positions, probes) : long_extrema(reduction, positions);

  const Positions numbers = reference::all_positions({count});
  const Estimates all = probe(reduction, terms.sources(positions, numbers));
  Estimates results;
  for (size_t i = 0; i < positions.size(); ++i)
    results.push_back(
        reference::reduced(reduce, op.dtype, std::span(all).subspan(i * count, count), numbers, precision_));
  return results;
}

std::vector<Estimate> Shortcut::long_sums(ValueId reduction, const Positions& positions, int64_t probes) {
  const spec::Op& op = pipeline_.op_of(reduction);
  Reduction& reducing = values_.reduction(reduction);
  const int64_t count = reducing.terms().count();
  const std::vector<Tally> tallies = reducing.tallies(positions);
  const bool exact = is_exact(pipeline_, reduction);
  const Positions numbers = exact ? Positions() : reference::sample_positions(count, probes, 0);
  const Estimates probed = probe(reduction, reducing.terms().sources(positions, numbers));
  Estimates results;
  for (size_t i = 0; i < positions.size(); ++i) {
    Real radii = is_integer(op.dtype) ? kUnseenSteps : 0;
    for (const Estimate& term : std::span(probed).subspan(i * numbers.size(), numbers.size()))
      radii += kSamplingMargin * (is_integer(op.dtype) ? term : precision_.converted(term)).radius;
    const Real radius = exact ? 0 : radii * static_cast<Real>(count) / static_cast<Real>(numbers.size());
    const Tally& tally = tallies[i];
    if (is_integer(op.dtype)) {
      results.push_back(Estimate::around(value_of(op.dtype, reducing.result_of(tally)), radius));
      continue;
    }
    // The errors of many terms do not all point one way, and the worst case would hide a lost tile.
    const Real share =
        std::clamp(1 / std::sqrt(static_cast<Real>(count) / kMostProbes), kLeastCoherentShare, 1.0L);
    const Real size =
        share * tally.size + (reference::is_finite(tally.sum) ? (1 - share) * std::abs(tally.sum) : 0);
    results.push_back(reference::sum_or_mean(std::get<spec::Reduce>(op.action).reducer,
                                             {count, tally.sum, size, share * radius}, precision_));
  }
  return results;
}

std::vector<Estimate> Shortcut::long_extrema(ValueId reduction, const Positions& positions) {
  const spec::Op& op = pipeline_.op_of(reduction);
  const auto& reduce = std::get<spec::Reduce>(op.action);
  Reduction& reducing = values_.reduction(reduction);
  const std::vector<Tally> tallies = reducing.tallies(positions);
  const size_t each = tallies.front().contenders.size();
  std::vector<Positions> numbers(positions.size());
  Positions sources;
  for (size_t i = 0; i < positions.size(); ++i) {
    for (const Tally::Contender& contender : tallies[i].contenders) numbers[i].push_back(contender.number);
    std::ranges::sort(numbers[i]);
    std::ranges::copy(reducing.terms().sources({positions[i]}, numbers[i]), std::back_inserter(sources));
  }
  const Estimates probed = probe(reduction, sources);
  Estimates results;
  for (size_t i = 0; i < positions.size(); ++i) {
    const std::span<const Estimate> best = std::span(probed).subspan(i * each, each);
    results.push_back(reference::reduced(reduce, op.dtype, best, numbers[i], precision_));
    // If even the last contender might win, so might any term.
    const Real gap = std::abs(tallies[i].contenders.front().value - tallies[i].contenders.back().value);
    const Real widest = std::ranges::max(best, {}, &Estimate::radius).radius;
    if (reference::gives_place(reduce.reducer) && widest > 0 && gap <= 2 * widest)
      results.back().radius = HUGE_VAL;
  }
  return results;
}

}  // namespace heddle::bulk
