// Works out, lane by lane, where each wanted element is held. Narrow elements that travel together are packed
// into words, and slots that never mix are routed apart, which often leaves smaller and more regular
// problems.
#include "generator/builders/shuffle.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "generator/builders/items.hpp"
#include "generator/builders/shuffle_route.hpp"

namespace heddle {
namespace {

using SlotList = std::vector<int>;

/// For each thread, a hash of the coordinates of what it has at `site`; nothing if some thread has nothing.
std::optional<std::vector<uint64_t>> element_keys(Evaluator& evaluate, const Site& site) {
  const auto per_thread = [](const Index& index) { return (index.variation() & ~kByThread) == 0; };
  if (!site.live.is_always() || !std::ranges::all_of(site.at, per_thread)) return std::nullopt;
  std::vector<uint64_t> keys(evaluate.points());
  for (const Index& coordinate : site.at) {
    const Evaluator::Column values = evaluate(coordinate);
    for (size_t point = 0; point < keys.size(); ++point) keys[point] = mix_hash(keys[point], values[point]);
  }
  return keys;
}

std::optional<LaneRoute> find_route(const Team& team, const std::vector<Site>& held,
                                    const std::vector<Site>& wanted) {
  if (team.threads % kWarp != 0 || held.size() != wanted.size()) return std::nullopt;
  Evaluator evaluate = team.evaluator(team.blocks);
  const auto points = static_cast<int>(evaluate.points());
  std::unordered_map<uint64_t, LaneSlot> holders;  // Here `lane` counts through the whole team.
  for (int slot = 0; slot < std::ssize(held); ++slot) {
    const auto keys = element_keys(evaluate, held[slot]);
    if (!keys) return std::nullopt;
    for (int point = 0; point < points; ++point) holders[(*keys)[point]] = {point, slot};
  }
  LaneRoute route(wanted.size());
  for (size_t slot = 0; slot < wanted.size(); ++slot) {
    const auto keys = element_keys(evaluate, wanted[slot]);
    if (!keys) return std::nullopt;
    for (int point = 0; point < points; ++point) {
      const auto holder = holders.extract((*keys)[point]);
      if (!holder || holder.mapped().lane / kWarp != point / kWarp) return std::nullopt;
      const LaneSlot source{holder.mapped().lane % kWarp, holder.mapped().slot};
      if (point >= kWarp && route[slot][point % kWarp] != source) return std::nullopt;
      route[slot][point % kWarp] = source;
    }
  }
  return route;
}

/// A route between parcels, each of which is a list of slots that share a word.
struct Parcels {
  std::vector<SlotList> sent;
  std::vector<SlotList> received;
  LaneRoute route;
};

/// Slots can share a word if each lane sends them to one lane, and they arrive as the same parcels in all
/// lanes.
std::optional<Parcels> into_parcels(const LaneRoute& route, size_t most_slots) {
  const LaneRoute destinations = inverse(route);
  Parcels parcels;
  std::map<std::vector<int>, size_t> open_parcel;
  for (int slot = 0; slot < std::ssize(route); ++slot) {
    std::vector<int> lanes;
    for (const LaneSlot& destination : destinations[slot]) lanes.push_back(destination.lane);
    size_t& number = open_parcel.try_emplace(lanes, parcels.sent.size()).first->second;
    if (number < parcels.sent.size() && parcels.sent[number].size() == most_slots)
      number = parcels.sent.size();
    if (number == parcels.sent.size()) parcels.sent.emplace_back();
    parcels.sent[number].push_back(slot);
  }
  std::map<SlotList, LaneRoute::value_type> arrivals;
  for (int parcel = 0; parcel < std::ssize(parcels.sent); ++parcel) {
    for (int lane = 0; lane < kWarp; ++lane) {
      SlotList slots;
      for (const int slot : parcels.sent[parcel]) slots.push_back(destinations[slot][lane].slot);
      arrivals[slots][destinations[parcels.sent[parcel].front()][lane].lane] = {lane, parcel};
    }
  }
  size_t slots_received = 0;
  for (const auto& [slots, sources] : arrivals) {
    parcels.received.push_back(slots);
    parcels.route.push_back(sources);
    slots_received += slots.size();
  }
  return slots_received == route.size() ? std::optional(parcels) : std::nullopt;
}

Parcels fullest_parcels(const LaneRoute& route, int element_bytes) {
  for (size_t most_slots = std::max(4 / element_bytes, 1);; most_slots /= 2) {
    if (auto parcels = into_parcels(route, most_slots)) return *parcels;  // Single slots always do.
  }
}

/// Routes each set of slots that mix only among themselves.
std::vector<Words> route_in_parts(KernelBuilder& kernel, const LaneRoute& route,
                                  const std::vector<Words>& sent) {
  std::vector<int> part_of(route.size());  // Of each slot that is sent.
  std::iota(part_of.begin(), part_of.end(), 0);
  for (const auto& sources : route) {
    for (const LaneSlot& source : sources) {
      std::ranges::replace(part_of, int{part_of[source.slot]}, int{part_of[sources[0].slot]});
    }
  }
  std::vector<Words> received(route.size());
  for (int part = 0; part < std::ssize(route); ++part) {
    std::vector<Words> words;
    std::vector<int> number_in_part(route.size());
    for (size_t slot = 0; slot < route.size(); ++slot) {
      number_in_part[slot] = static_cast<int>(words.size());
      if (part_of[slot] == part) words.push_back(sent[slot]);
    }
    if (words.empty()) continue;
    LaneRoute own;
    std::vector<size_t> targets;
    for (size_t slot = 0; slot < route.size(); ++slot) {
      if (part_of[route[slot][0].slot] != part) continue;
      targets.push_back(slot);
      for (LaneSlot& source : own.emplace_back(route[slot])) source.slot = number_in_part[source.slot];
    }
    words = follow_route(kernel, own, std::move(words));
    for (size_t k = 0; k < targets.size(); ++k) received[targets[k]] = words[k];
  }
  return received;
}

/// Both parts of a complex32 fit one shuffle.
std::optional<std::vector<Element>> exchange_as_words(KernelBuilder& kernel, std::vector<Item> held,
                                                      const std::vector<Site>& wanted) {
  for (Item& item : held) item.value = {pack(std::array{item.value.re, item.value.im}, 2)};
  auto elements = exchange_by_shuffles(kernel, DType::uint32, held, wanted);
  if (!elements) return std::nullopt;
  for (Element& element : *elements) element = {unpack(element.re, 2, 0), unpack(element.re, 2, 1)};
  return elements;
}

}  // namespace

std::optional<std::vector<Element>> exchange_by_shuffles(KernelBuilder& kernel, DType dtype,
                                                         const std::vector<Item>& held,
                                                         const std::vector<Site>& wanted) {
  if (dtype == DType::complex32) return exchange_as_words(kernel, held, wanted);
  const std::optional<LaneRoute> route = find_route(kernel.team(), sites_of(held), wanted);
  if (!route) return std::nullopt;
  const int bytes = bytes_of(dtype);
  const Parcels parcels = fullest_parcels(*route, bytes);

  std::vector<Words> words;
  for (const SlotList& slots : parcels.sent) {
    Element first = held[slots.front()].value;
    if (is_complex(dtype) && !first.im) first.im = first.re.like(0);
    ir::Values members;
    for (const int slot : slots) members.push_back(held[slot].value.re);
    words.push_back({slots.size() == 1 ? first.re : pack(members, bytes)});
    if (first.im) words.back().push_back(first.im);
  }
  words = route_in_parts(kernel, parcels.route, words);

  std::vector<Element> elements(wanted.size());
  for (size_t parcel = 0; parcel < words.size(); ++parcel) {
    const SlotList& slots = parcels.received[parcel];
    for (int k = 0; k < std::ssize(slots); ++k) {
      elements[slots[k]] = {bytes < 4 ? unpack(words[parcel][0], bytes, k) : words[parcel][0],
                            is_complex(dtype) ? words[parcel][1] : ir::Value()};
    }
  }
  return elements;
}

}  // namespace heddle
