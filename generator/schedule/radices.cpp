#include "generator/schedule/radices.hpp"

#include <cmath>

#include "generator/builders/butterfly.hpp"

namespace heddle {
namespace {

using LineKind = Step::Transform::Kind;

constexpr size_t kBeamWidth = 48;

/// A beam search, pass by pass, on a rough count of instructions for each point. An inverse real run is
/// searched as a forward one and reversed.
class Factoriser {
 public:
  Factoriser(const Geometry& geometry, const RunOutline& outline, int64_t most_points)
      : geometry_(geometry), outline_(outline), most_points_(most_points) {
    for (const RunOutline::Line& line : outline.lines) {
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

  /// By first fit, largest primes first.
  int passes_needed(int64_t points) {
    if (const auto known = passes_needed_.find(points); known != passes_needed_.end()) return known->second;
    Extents passes;
    const std::vector<int64_t> primes = prime_factors(points);
    for (auto prime = primes.rbegin(); prime != primes.rend(); ++prime) {
      const auto room =
          std::ranges::find_if(passes, [&](int64_t pass) { return pass * *prime <= most_points_; });
      (room == passes.end() ? passes.emplace_back(1) : *room) *= *prime;
    }
    return passes_needed_[points] = static_cast<int>(passes.size());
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
      longer.cost += pass_cost(longer.answer, left, passes_left);
      longer.family += mix_hash(0, volume(pass));
    }
  }

  [[nodiscard]] double pass_cost(const Radices& radices, const Extents& left, int passes_left) const {
    const Extents& pass = radices.back();
    const auto points = static_cast<double>(volume(pass));
    const bool is_halving = is_real() && radices.size() == 1;
    // Less the least that any radices could take, so that passes of different sizes compare.
    double cost = -3 * std::log2(points);
    for (size_t line = 0; line < pass.size(); ++line) {
      const auto radix = static_cast<double>(pass[line]);
      cost += butterfly_instructions(pass[line]) / radix +
              (left[line] < lengths_[line] ? 6 * (1 - 1 / radix) : 0);
    }
    const double even_share = std::pow(static_cast<double>(volume(lengths_)) / (is_real() ? 2 : 1),
                                       1.0 / (static_cast<double>(radices.size()) + passes_left));
    cost += 4 * std::pow(std::log(points / (is_halving ? 2 : 1) / even_share), 2) + 1;
    if (is_halving && passes_left > 0) cost += 40 * ((std::floor(points / 2) + 1) / (points / 2) - 1);
    if (radices.size() == 1) cost += end_cost(pass, outline_.kind == LineKind::to_real ? kStore : kLoad);
    if (passes_left == 0) cost += end_cost(pass, outline_.kind == LineKind::to_real ? kLoad : kStore);
    return cost + 6;
  }

  /// The first and the last pass leave the low digits of a row to the lanes, and those should be many.
  [[nodiscard]] double end_cost(const Extents& pass, Side side) const {
    for (size_t line = 0; line < pass.size(); ++line) {
      if (outline_.lines[line].dimension != geometry_.order(side).front()) continue;
      const int64_t bytes = lengths_[line] / pass[line] * geometry_.element_bytes(side);
      return std::min((bytes % 32 == 0 ? 150.0 : 500.0) / static_cast<double>(bytes), 10.0) *
             (side == kLoad ? 0.5 : 1);
    }
    return 0;
  }

  const Geometry& geometry_;
  const RunOutline& outline_;
  int64_t most_points_;
  Extents lengths_;
  std::map<int64_t, int> passes_needed_;
};

}  // namespace

bool RunOutline::mirrors(const RunOutline& other) const {
  const auto same = [](const Line& a, const Line& b) {
    return a.dimension == b.dimension && a.length == b.length;
  };
  const bool kinds_meet =
      kind == LineKind::complex ? other.kind == kind : other.kind != LineKind::complex && other.kind != kind;
  return kinds_meet && std::ranges::is_permutation(lines, other.lines, same);
}

std::vector<RunOutline> outline_runs(const Geometry& geometry) {
  const KernelPlan& plan = geometry.plan();
  std::vector<RunOutline> runs;
  for (size_t step = plan.load_end; step < plan.store_begin; ++step) {
    const auto* transform = plan.steps[step].as<Step::Transform>();
    if (transform == nullptr) continue;
    const auto along = std::ranges::find(geometry.dimensions(), transform->axis,
                                         [](const Dimension& d) { return d.parts.front().axis; });
    const RunOutline::Line line{static_cast<int>(along - geometry.dimensions().begin()),
                                transform->length - (transform->rader ? 1 : 0), step};
    if (transform->rader) {
      for (const Run::Role role : {Run::Role::rader_forward, Run::Role::rader_inverse})
        runs.push_back({step, step + 1, role, transform->kind, {line}});
      continue;
    }
    const bool joins =
        !runs.empty() && runs.back().end_step == step && runs.back().role == Run::Role::plain &&
        runs.back().kind == LineKind::complex && transform->kind == LineKind::complex &&
        std::ranges::count(runs.back().lines, line.dimension, &RunOutline::Line::dimension) == 0;
    if (!joins) runs.push_back({step, step, Run::Role::plain, transform->kind, {}});
    runs.back().lines.push_back(line);
    runs.back().end_step = step + 1;
  }
  return runs;
}

std::vector<Candidate<Radices>> factorise(const Geometry& geometry, const RunOutline& outline,
                                          int64_t most_points, size_t count) {
  return Factoriser(geometry, outline, most_points).search(count);
}

Radices mirror_radices(const Radices& radices, const RunOutline& from, const RunOutline& to) {
  Radices mirror;
  for (auto pass = radices.rbegin(); pass != radices.rend(); ++pass) {
    mirror.emplace_back();
    for (const RunOutline::Line& line : to.lines) {
      mirror.back().push_back(
          (*pass)[std::ranges::find(from.lines, line.dimension, &RunOutline::Line::dimension) -
                  from.lines.begin()]);
    }
  }
  return mirror;
}

}  // namespace heddle
