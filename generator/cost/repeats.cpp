#include "generator/cost/repeats.hpp"

#include <algorithm>
#include <numeric>

#include "generator/cost/cost.hpp"
#include "generator/cost/transfers.hpp"

namespace heddle {
namespace {

/// Strides in bytes, and their extents.
using Strides = std::vector<std::pair<int64_t, int64_t>>;

int64_t near_distance(const Size& stride_bytes) {
  return static_cast<int64_t>(std::min(std::abs(stride_bytes.typical()), static_cast<double>(kApartBytes)));
}

double count_distinct(std::vector<int64_t> addresses, int64_t granule) {
  for (int64_t& address : addresses) address /= granule;
  std::ranges::sort(addresses);
  return static_cast<double>(std::unique(addresses.begin(), addresses.end()) - addresses.begin());
}

/// The elements that the strides reach.
struct Footprint {
  double elements = 1;
  double in_row = 0;  ///< So many of them lie along the shortest stride.
};

Footprint footprint_of(Strides strides) {
  std::erase_if(strides, [](const auto& one) { return one.first == 0 || one.second == 1; });
  std::ranges::sort(strides);
  Footprint footprint;
  for (auto next = strides.begin(); next != strides.end();) {
    const auto unit = static_cast<double>(next->first);
    double count = 1;
    for (; next != strides.end() && static_cast<double>(next->first) <= count * unit; ++next)
      count += static_cast<double>(next->first) / unit * static_cast<double>(next->second - 1);
    footprint.elements *= count;
    if (footprint.in_row == 0) footprint.in_row = count;
  }
  return footprint;
}

}  // namespace

double add_repeating_transfer(Work& work, const Geometry& geometry, PortId port, const Extents& tile,
                              const Distribution& distribution) {
  const int bytes = geometry.element_bytes(port);
  Strides in_tile;
  int64_t alignment = kLineBytes;
  for (size_t d = 0; d < tile.size(); ++d) {
    const Size& stride = geometry.dimensions()[d].stride_bytes[port];
    in_tile.emplace_back(tile[d] == 1 ? 0 : near_distance(stride), tile[d]);
    if (near_distance(stride) > kWidestAccess) alignment = std::gcd(alignment, stride.content());
  }
  Walk walk;
  for (const Digit& digit : distribution.thread_digits())
    walk.digits.emplace_back(in_tile[digit.axis].first * digit.weight, digit.extent);

  std::vector<int64_t> own;
  const int64_t round = distribution.run * distribution.takers_among(work.threads);
  for (int64_t first = 0; first < distribution.elements(); first += round) {
    for (int64_t slot = 0; slot < distribution.run; ++slot) own.push_back(address_of(walk, first + slot));
  }
  for (const auto& [extent, stride] : geometry.gathered(port)) {
    in_tile.emplace_back(near_distance(stride), extent.constant());
    for (size_t i = 0, count = own.size() * (extent.constant() - 1); i < count; ++i)
      own.push_back(own[i] + in_tile.back().first);
  }
  std::vector<int64_t> lanes;
  int64_t vector_bytes = std::gcd<int64_t>(alignment, kWidestAccess);
  for (int64_t lane = 0; lane < kWarp; ++lane)
    vector_bytes = std::gcd(vector_bytes, lanes.emplace_back(address_of(walk, lane * distribution.run)));

  const double elements = count_distinct(own, 1);
  const double accesses = count_distinct(own, std::max<int64_t>(vector_bytes, bytes));
  const double warps = static_cast<double>(work.threads) / kWarp;
  // Whatever the lanes share, each has its registers filled.
  const double lines = std::max(count_distinct(lanes, kLineBytes) + (alignment < kLineBytes ? 0.75 : 0),
                                elements / accesses * bytes * kWarp / kLineBytes / 2);
  const Footprint footprint = footprint_of(in_tile);
  const Port& through = geometry.kernel().ports[port];
  const double own_share =
      geometry.kernel().steps[through.step].elements() / geometry.tile_count(tile) / footprint.elements;
  constexpr double kMostCached = 0.99;
  const bool is_shared = !through.is_store && !geometry.kernel().segments[through.segment].follows_loop;
  work.transfers[port] = {.is_store = through.is_store,
                          .cached = is_shared ? std::clamp(1 - own_share, 0.0, kMostCached) : 0,
                          .bytes = footprint.elements * bytes,
                          .row_bytes = std::max(footprint.in_row, 1.0) * bytes,
                          .wave_bytes = kLargestCachedBytes,
                          .alignment = alignment};
  // L1 serves the repeats, so only the footprint's lines are asked of L2.
  work.transfers[port].lines = work.transfers[port].bytes / kLineBytes;
  work.wavefronts += warps * accesses * lines;
  // Under a stencil's pad, each access has a guard of its own.
  const auto pads = [&](StepId id) { return view_in<View::Pad>(geometry.kernel().steps[id]) != nullptr; };
  const bool is_guarded =
      !geometry.kernel().has_transforms() && std::ranges::any_of(through.route.pulled, pads);
  work.instructions += warps * (is_guarded ? elements * 6 : accesses * 2);
  return elements;
}

double add_halo_transfer(Work& work, const Geometry& geometry, PortId port, const Extents& tile,
                         const Distribution& distribution, int64_t halo_elements) {
  // Each element of the halo has an address, a guard, a load and a store of its own.
  constexpr double kInstructionsForEach = 10;
  Work direct = work;
  const double elements = add_repeating_transfer(direct, geometry, port, tile, distribution);
  work.transfers[port] = direct.transfers[port];
  const int bytes = geometry.element_bytes(port);
  const double rounds = static_cast<double>(halo_elements) / kWarp;
  work.instructions += rounds * kInstructionsForEach;
  work.wavefronts += rounds * 3 * std::max(bytes / kBankBytes, 1);
  int64_t width = 1;
  for (const Digit& digit : distribution.thread_digits()) {
    if (geometry.dimensions()[digit.axis].stride_bytes[port] == bytes &&
        !geometry.dimensions()[digit.axis].looped) {
      width = digit.weight == 1 && distribution.run % digit.extent == 0 ? digit.extent : 1;
      break;
    }
  }
  add_shared_access(work, elements, bytes, std::gcd<int64_t>(width, std::max(kWidestAccess / bytes, 1)));
  // Lanes that are more than a vector apart meet in the banks.
  work.wavefronts +=
      elements * work.threads * bytes / kLineBytes * std::max<double>(width * bytes / kWidestAccess - 1, 0);
  work.shared_bytes = std::max(work.shared_bytes, with_ample_padding(halo_elements * bytes));
  ++work.barriers;
  return elements;
}

}  // namespace heddle
