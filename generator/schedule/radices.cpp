#include "generator/schedule/radices.hpp"

#include <cmath>

#include "generator/builders/butterfly.hpp"

namespace heddle {
namespace {

using LineKind = Step::Transform::Kind;

constexpr size_t kBeamWidth = 48;

/// Adds the end at which a pass meets memory, if one of its lines runs along the rows there.
void add_pass_end(PassFeatures& features, const Geometry& geometry, const CascadeOutline& outline,
                  const Extents& pass, Side side) {
  const auto line =
      std::ranges::find(outline.lines, geometry.order(side).front(), &CascadeOutline::Line::dimension);
  if (line == outline.lines.end()) return;
  const int64_t bytes = line->length / pass[line - outline.lines.begin()] * geometry.element_bytes(side);
  features.ends.push_back({static_cast<double>(bytes), bytes % kSectorBytes != 0, side == kLoad});
}

/// Describes the last pass of `radices`, reusing the room that `features` has.
void describe_last_pass(PassFeatures& features, const Geometry& geometry, const CascadeOutline& outline,
                        std::span<const Extents> radices, int passes_left) {
  const Extents& pass = radices.back();
  const bool is_real = outline.kind != LineKind::complex;
  const bool is_halving = is_real && radices.size() == 1;
  int64_t all_points = 1;
  features.lines.clear();
  for (size_t line = 0; line < pass.size(); ++line) {
    const auto radix = static_cast<double>(pass[line]);
    const bool is_begun = std::any_of(radices.begin(), radices.end() - 1,
                                      [&](const Extents& earlier) { return earlier[line] > 1; });
    features.lines.push_back({butterfly_instructions(pass[line]) / radix, is_begun ? 1 - 1 / radix : 0});
    all_points *= outline.lines[line].length;
  }
  const double points = features.points = static_cast<double>(volume(pass));
  const double even_share = std::pow(static_cast<double>(all_points) / (is_real ? 2 : 1),
                                     1.0 / (static_cast<double>(radices.size()) + passes_left));
  features.imbalance = std::log(points / (is_halving ? 2 : 1) / even_share);
  features.spare_branches =
      is_halving && passes_left > 0 ? (std::floor(points / 2) + 1) / (points / 2) - 1 : 0;
  const bool is_reversed = outline.kind == LineKind::to_real;
  features.ends.clear();
  if (radices.size() == 1) add_pass_end(features, geometry, outline, pass, is_reversed ? kStore : kLoad);
  if (passes_left == 0) add_pass_end(features, geometry, outline, pass, is_reversed ? kLoad : kStore);
}

/// A beam search, pass by pass. An inverse real cascade is searched as a forward one and reversed.
class Factoriser {
 public:
  Factoriser(const Geometry& geometry, const CascadeOutline& outline, int64_t most_points,
             const RadixWeights& weights)
      : geometry_(geometry), outline_(outline), weights_(weights), most_points_(most_points) {
    for (const CascadeOutline::Line& line : outline.lines) {
      lengths_.push_back(line.length);
      most_points_ =
          std::max(most_points_, prime_factors(line.length).back() /
                                     (is_real() && line.length == prime_factors(line.length).back() ? 2 : 1));
    }
  }

  std::vector<Candidate<Radices>> search(size_t count) {
    for (int passes = 1;; ++passes) {
      std::vector<Candidate<Radices>> beam{{}};
      for (int left = passes - 1; left >= 0 && !beam.empty(); --left) {
        std::vector<Candidate<Radices>> next;
        for (const Candidate<Radices>& so_far : beam) extend(so_far, left, next);
        shortlist(next, left == 0 ? count : kBeamWidth);
        beam = std::move(next);
      }
      if (beam.empty()) continue;
      for (Candidate<Radices>& found : beam) {
        if (outline_.kind == LineKind::to_real) std::ranges::reverse(found.answer);
      }
      return beam;
    }
  }

 private:
  [[nodiscard]] bool is_real() const { return outline_.kind != LineKind::complex; }

  int passes_needed(int64_t points) {
    const auto [entry, is_new] = passes_needed_.try_emplace(points);
    if (is_new) entry->second = fewest_passes(points, most_points_);
    return entry->second;
  }

  void extend(const Candidate<Radices>& so_far, int passes_left, std::vector<Candidate<Radices>>& next) {
    Extents left = lengths_;
    for (const Extents& pass : so_far.answer)
      std::ranges::transform(left, pass, left.begin(), std::divides());
    // Real values take half the registers.
    const int64_t most = most_points_ * (is_real() && so_far.answer.empty() ? 2 : 1) +
                         (is_real() && so_far.answer.empty() ? 1 : 0);
    std::vector<Extents> passes{{}};
    for (const int64_t length : left) {
      std::vector<Extents> longer;
      for (const Extents& pass : passes) {
        // Of many short axes, a pass takes only the next few, or the ways would be too many.
        const bool may_skip = passes.size() < 4 * kBeamWidth || volume(pass) * 2 > most;
        for (int64_t radix = may_skip ? 1 : std::min<int64_t>(2, length);
             radix <= std::min(length, most / volume(pass)); ++radix) {
          if (length % radix != 0) continue;
          longer.push_back(pass);
          longer.back().push_back(radix);
        }
      }
      passes = std::move(longer);
    }
    for (const Extents& pass : passes) {
      const int64_t rest = volume(left) / volume(pass);
      if (volume(pass) == 1 || passes_needed(rest) > passes_left || (passes_left > 0 && rest == 1)) continue;
      Candidate<Radices>& longer = next.emplace_back(so_far);
      longer.answer.push_back(pass);
      describe_last_pass(features_, geometry_, outline_, longer.answer, passes_left);
      longer.cost += cost_of(features_, weights_);
      longer.family += mix_hash(0, volume(pass));
    }
  }

  const Geometry& geometry_;
  const CascadeOutline& outline_;
  const RadixWeights& weights_;
  int64_t most_points_;
  Extents lengths_;
  PassFeatures features_;
  std::map<int64_t, int> passes_needed_;
};

}  // namespace

bool CascadeOutline::mirrors(const CascadeOutline& other) const {
  const auto same = [](const Line& a, const Line& b) {
    return a.dimension == b.dimension && a.length == b.length;
  };
  const bool kinds_meet =
      kind == LineKind::complex ? other.kind == kind : other.kind != LineKind::complex && other.kind != kind;
  return kinds_meet && std::ranges::is_permutation(lines, other.lines, same);
}

std::vector<CascadeOutline> outline_cascades(const Geometry& geometry) {
  const FusedKernel& kernel = geometry.kernel();
  std::vector<CascadeOutline> cascades;
  std::vector<std::set<size_t>> made_from(kernel.segments.size());
  for (size_t number = 0; number < kernel.segments.size(); ++number) {
    const Segment& segment = kernel.segments[number];
    std::set<size_t>& feeders = made_from[number];
    for (const StepId recalled : kernel.recalled_by(number))
      feeders.merge(std::set(made_from[kernel.segment_of(recalled)]));
    if (segment.kind != Segment::Kind::transform) continue;

    const Step::Transform& first = *kernel.steps[segment.spine[1]].as<Step::Transform>();
    CascadeOutline cascade{segment.edge(),
                           segment.spine.back(),
                           first.rader ? Cascade::Role::rader_forward : Cascade::Role::plain,
                           first.kind,
                           {}};
    for (const StepId step : std::span(segment.spine).subspan(1)) {
      const Step::Transform& transform = *kernel.steps[step].as<Step::Transform>();
      const auto along = std::ranges::find(geometry.dimensions(), segment.axes[transform.axis],
                                           [](const Dimension& d) { return d.parts.front().axis; });
      cascade.lines.push_back({static_cast<int>(along - geometry.dimensions().begin()),
                               transform.length - (first.rader ? 1 : 0), step});
    }
    for (int half = 0; half < (first.rader ? 2 : 1); ++half, cascade.role = Cascade::Role::rader_inverse) {
      for (const size_t feeder : feeders) {
        cascades[feeder].feeds = true;
        cascade.feeder = feeder;
      }
      cascade.is_mirror = cascade.feeder && cascade.mirrors(cascades[*cascade.feeder]);
      feeders = {cascades.size()};
      cascades.push_back(cascade);
    }
  }
  return cascades;
}

std::vector<Candidate<Radices>> factorise(const Geometry& geometry, const CascadeOutline& outline,
                                          int64_t most_points, size_t count, const Target& target) {
  return Factoriser(geometry, outline, most_points, target.weights().radices).search(count);
}

RadixFeatures radix_features(const Geometry& geometry, const std::vector<CascadeOutline>& outlines,
                             const std::vector<Cascade>& cascades) {
  RadixFeatures features;
  for (size_t i = 0; i < cascades.size(); ++i) {
    const CascadeOutline& outline = outlines[i];
    if (outline.is_mirror) continue;
    Radices radices(cascades[i].passes.size(), Extents(outline.lines.size(), 1));
    for (const Factor& factor : cascades[i].factors) {
      if (factor.pass == Factor::kNoPass) continue;
      const auto line = std::ranges::find(outline.lines, factor.dimension, &CascadeOutline::Line::dimension);
      radices[factor.pass][line - outline.lines.begin()] = factor.radix;
    }
    if (outline.kind == LineKind::to_real) std::ranges::reverse(radices);
    for (size_t count = 1; count <= radices.size(); ++count) {
      describe_last_pass(features.passes.emplace_back(), geometry, outline, std::span(radices).first(count),
                         static_cast<int>(radices.size() - count));
    }
  }
  return features;
}

Radices mirror_radices(const Radices& radices, const CascadeOutline& from, const CascadeOutline& to) {
  Radices mirror;
  for (auto pass = radices.rbegin(); pass != radices.rend(); ++pass) {
    mirror.emplace_back();
    for (const CascadeOutline::Line& line : to.lines) {
      mirror.back().push_back(
          (*pass)[std::ranges::find(from.lines, line.dimension, &CascadeOutline::Line::dimension) -
                  from.lines.begin()]);
    }
  }
  return mirror;
}

}  // namespace heddle
