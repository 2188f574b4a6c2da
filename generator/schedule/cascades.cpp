#include "generator/schedule/cascades.hpp"

#include <numeric>

namespace heddle {
namespace {

/// The end of the leader that touches the cascade.
Side near_end(const Cascade& leader, const CascadeOutline& outline) {
  return leader.input > outline.input ? kLoad : kStore;
}

std::vector<Factor> list_factors(const CascadeOutline& outline, const Radices& radices, Extents tile,
                                 const Cascade* leader) {
  std::vector<Factor> factors;
  for (size_t i = 0; i < outline.lines.size(); ++i) {
    const CascadeOutline::Line& line = outline.lines[i];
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
  for (const Factor& led : leader ? std::span(leader->factors) : std::span<const Factor>()) {
    if (led.pass == Factor::kNoPass ||
        std::ranges::count(outline.lines, led.dimension, &CascadeOutline::Line::dimension) > 0)
      continue;
    const int64_t weight = near_end(*leader, outline) == kLoad ? led.input_weight : led.output_weight;
    factors.push_back({led.dimension, led.radix, weight, weight});
    tile[led.dimension] = 1;
  }
  for (int dimension = 0; dimension < std::ssize(tile); ++dimension) {
    if (tile[dimension] > 1) factors.push_back({dimension, tile[dimension]});
  }
  return factors;
}

/// Positions in `factors`, from the nearest neighbours in a side's memory, by their weights at one end of the
/// cascade.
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
                                          ClusterCut cut, Side end) {
  Extents shares(factors.size(), 1);
  const std::vector<int> order = nearest_first(geometry, factors, kLoad, end);
  int64_t left = cut.blocks;
  for (auto f = order.rbegin(); f != order.rend(); ++f) {
    const Factor& factor = factors[*f];
    const bool is_idle = factor.pass == Factor::kNoPass
                             ? geometry.dimensions()[factor.dimension].whole
                             : (factor.pass >= static_cast<int>(cut.delivery_pass)) == (end == kLoad);
    if (!is_idle || factor.halved) continue;
    shares[*f] = std::gcd(left, factor.radix);
    left /= shares[*f];
  }
  return left == 1 ? std::optional(shares) : std::nullopt;
}

/// The same where the blocks are told apart by given digits, along the dimensions.
std::optional<Extents> share_as(const std::vector<Digit>& rank_digits, const std::vector<Factor>& factors) {
  Extents shares(factors.size(), 1);
  for (const Digit& digit : rank_digits) {
    const auto shared = std::ranges::find_if(factors, [&](const Factor& factor) {
      return factor.pass == Factor::kNoPass && factor.dimension == digit.axis &&
             factor.input_weight * factor.radix == digit.weight * digit.extent;
    });
    if (shared == factors.end()) return std::nullopt;
    shares[shared - factors.begin()] = digit.extent;
  }
  return shares;
}

}  // namespace

std::optional<Cascade> build_cascade(const Geometry& geometry, const CascadeOutline& outline,
                                     const Radices& radices, const Extents& tile, ClusterCut cut) {
  Cascade cascade{outline.input, outline.result, outline.role,
                  list_factors(outline, radices, geometry.tile_at(tile, outline.input), cut.leader)};
  for (int pass = 0; pass < std::ssize(radices); ++pass) {
    const Side end = pass < static_cast<int>(cut.delivery_pass) ? kLoad : kStore;
    const std::optional<Extents> shares =
        cut.leader ? share_as(Placement::at_end(*cut.leader, near_end(*cut.leader, outline))
                                  .along_dimensions()
                                  .rank_digits(),
                              cascade.factors)
                   : share_among_blocks(geometry, cascade.factors, cut, end);
    if (!shares) return std::nullopt;
    // Lanes follow the inputs while they can, which makes twiddles uniform, and the outputs in the last pass.
    const bool is_last = pass + 1 == std::ssize(radices) && (pass > 0 || outline.feeder);
    std::vector<int> order =
        nearest_first(geometry, cascade.factors,
                      is_last && !outline.feeds && !geometry.kernel().is_result(kStore) ? kStore : kLoad,
                      is_last ? kStore : kLoad);
    const auto put_first = [&](int its_pass) {
      std::stable_partition(order.begin(), order.end(),
                            [&](int f) { return cascade.factors[f].pass == its_pass; });
    };
    // Rader's order suits no memory anyway. Lanes that take different lines share it, and meet in no bank.
    if (outline.role != Cascade::Role::plain) put_first(Factor::kNoPass);
    put_first(pass);

    Distribution& distribution = cascade.passes.emplace_back();
    for (const int f : order) {
      const Factor& factor = cascade.factors[f];
      const bool is_real = pass == 0 && outline.kind == Step::Transform::Kind::from_real;
      const int64_t extent = (factor.halved && !is_real ? factor.radix / 2 + 1 : factor.radix) / (*shares)[f];
      if (factor.pass == pass) distribution.run *= extent;
      distribution.order.push_back(static_cast<int>(distribution.digits.size()));
      distribution.digits.push_back({f, extent, 1});
    }
    for (const int f : nearest_first(geometry, cascade.factors, kLoad, end)) {
      if ((*shares)[f] == 1) continue;
      distribution.rank_order.push_back(static_cast<int>(distribution.digits.size()));
      distribution.digits.push_back({f, (*shares)[f], cascade.factors[f].radix / (*shares)[f]});
    }
  }
  return cascade;
}

void retrace(Cascade& mirror, const Cascade& original) {
  const std::optional<std::vector<int>> mirrors = mirror_factors(original, mirror);
  if (!mirrors || !mirror.passes.front().rank_order.empty()) return;
  for (size_t pass = 1; pass + 1 < mirror.passes.size(); ++pass) {
    Distribution& distribution = mirror.passes[pass] = original.passes[original.passes.size() - 1 - pass];
    for (Digit& digit : distribution.digits) digit.axis = (*mirrors)[digit.axis];
  }
}

}  // namespace heddle
