#include "generator/plan/runs.hpp"

#include <numeric>

namespace heddle {
namespace {

std::vector<Factor> list_factors(const RunOutline& outline, const Radices& radices, Extents tile) {
  std::vector<Factor> factors;
  for (size_t i = 0; i < outline.lines.size(); ++i) {
    const RunOutline::Line& line = outline.lines[i];
    int64_t done = 1;
    for (int pass = 0; pass < std::ssize(radices); ++pass) {
      const int64_t radix = radices[pass][i];
      if (radix == 1) continue;
      const int64_t left = line.length / done / radix;
      const bool halved = outline.kind == Step::Transform::Kind::from_real
                              ? done == 1
                              : outline.kind == Step::Transform::Kind::to_real && left == 1;
      factors.push_back({line.dimension, radix, left, done, pass, line.step, halved});
      done *= radix;
    }
    tile[line.dimension] = 1;
  }
  for (int dimension = 0; dimension < std::ssize(tile); ++dimension) {
    if (tile[dimension] > 1) factors.push_back({dimension, tile[dimension]});
  }
  return factors;
}

/// Positions in `factors`, from the nearest neighbours in a side's memory, by their weights at one end of the
/// run.
std::vector<int> nearest_first(const Geometry& geometry, const std::vector<Factor>& factors, Side memory,
                               Side end) {
  std::vector<int> order(factors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int f) {
    return std::pair(std::ranges::find(geometry.order(memory), factors[f].dimension),
                     end == kLoad ? factors[f].input_weight : factors[f].output_weight);
  });
  return order;
}

/// For each factor, how many blocks share it. The farthest are split first, so that blocks keep long rows.
std::optional<Extents> share_among_blocks(const Geometry& geometry, const std::vector<Factor>& factors,
                                          Spread spread, Side end) {
  Extents shares(factors.size(), 1);
  const std::vector<int> order = nearest_first(geometry, factors, kLoad, end);
  int64_t left = spread.blocks;
  for (auto f = order.rbegin(); f != order.rend(); ++f) {
    const Factor& factor = factors[*f];
    const bool is_idle = factor.pass == Factor::kNoPass
                             ? geometry.dimensions()[factor.dimension].whole
                             : (factor.pass >= static_cast<int>(spread.turning_pass)) == (end == kLoad);
    if (!is_idle || factor.halved) continue;
    shares[*f] = std::gcd(left, factor.radix);
    left /= shares[*f];
  }
  return left == 1 ? std::optional(shares) : std::nullopt;
}

}  // namespace

std::optional<Run> build_run(const Geometry& geometry, const RunOutline& outline, const Radices& radices,
                             const Extents& tile, Spread spread, bool stores) {
  Run run{outline.first_step, outline.end_step, outline.role,
          list_factors(outline, radices, geometry.tile_at(tile, outline.first_step))};
  for (int pass = 0; pass < std::ssize(radices); ++pass) {
    const std::optional<Extents> shares = share_among_blocks(
        geometry, run.factors, spread, pass < static_cast<int>(spread.turning_pass) ? kLoad : kStore);
    if (!shares) return std::nullopt;
    // Lanes follow the inputs while they can, which makes twiddles uniform, and the outputs in the last pass.
    const bool is_last =
        pass + 1 == std::ssize(radices) && (pass > 0 || outline.first_step != geometry.plan().load_end);
    std::vector<int> order =
        nearest_first(geometry, run.factors, is_last && stores ? kStore : kLoad, is_last ? kStore : kLoad);
    std::stable_partition(order.begin(), order.end(), [&](int f) { return run.factors[f].pass == pass; });

    Distribution& distribution = run.passes.emplace_back();
    for (const int f : order) {
      const Factor& factor = run.factors[f];
      const bool is_real = pass == 0 && outline.kind == Step::Transform::Kind::from_real;
      const int64_t extent = (factor.halved && !is_real ? factor.radix / 2 + 1 : factor.radix) / (*shares)[f];
      if (factor.pass == pass) distribution.run *= extent;
      distribution.order.push_back(static_cast<int>(distribution.digits.size()));
      distribution.digits.push_back({f, extent, 1});
    }
    for (const int f : nearest_first(geometry, run.factors, kLoad,
                                     pass < static_cast<int>(spread.turning_pass) ? kLoad : kStore)) {
      if ((*shares)[f] == 1) continue;
      distribution.rank_order.push_back(static_cast<int>(distribution.digits.size()));
      distribution.digits.push_back({f, (*shares)[f], run.factors[f].radix / (*shares)[f]});
    }
  }
  return run;
}

Distribution along_dimensions(const Run& run, size_t pass, Side side) {
  Distribution distribution = run.passes[pass];
  for (Digit& digit : distribution.digits) {
    const Factor& factor = run.factors[digit.axis];
    digit = {factor.dimension, digit.extent,
             digit.weight * (side == kLoad ? factor.input_weight : factor.output_weight)};
  }
  return distribution;
}

}  // namespace heddle
