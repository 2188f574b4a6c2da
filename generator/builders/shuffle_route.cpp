// Three methods, of which the first that applies is taken. With M slots:
//
// - Where the route is affine in the bits of lane and slot, as between any layouts made of powers of two,
//   both reorderings XOR the slot's number with a linear function of the lane's: at most log2(M) rounds of
//   swaps each.
// - Between striped and blocked layouts with any M, both are rotations (Catanzaro, Keller and Garland, 2014).
// - Otherwise the graph of who sends to whom, which is M-regular and bipartite, is split into M perfect
//   matchings, and the reorderings are sorting networks whose switches each lane sets from a constant.
#include "generator/builders/shuffle_route.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <map>
#include <numeric>

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

int image(const LinearMap& map, int lane) {
  int sum = 0;
  for (int bit = 0; bit < kLaneBits; ++bit) sum ^= (lane >> bit & 1) * map[bit];
  return sum;
}

Value plus(Value a, int b) { return a + a.like(b); }

/// The number of the first lane of this lane's group, plus `within`.
Value in_own_group(const WarpSlots& slots, int group, Value within) {
  if (group == kWarp) return within;
  return with_constant(Op::bit_and, slots.thread(), kWarp - group).named("group") +
         with_constant(Op::bit_and, within, group - 1);
}

bool is_affine(const LaneRoute& route) {
  const auto source = [&](int x) {
    const LaneSlot from = route[x / kWarp][x % kWarp];
    return from.slot * kWarp + from.lane;
  };
  if (!std::has_single_bit(route.size())) return false;
  for (int x = 1; x < std::ssize(route) * kWarp; ++x) {
    if (source(x) != (source(x & -x) ^ source(x & (x - 1)) ^ source(0))) return false;
  }
  return true;
}

/// Lanes that want one slot from the same lane have to take turns. So each bit of the lane's number that
/// tells such lanes apart is paired with a bit of the slot's number that leads to other source lanes.
LinearMap turn_taking(const LaneRoute& route) {
  std::bitset<kWarp> span = 1;
  const auto widens_span = [&](int source_lane) {
    const int change = source_lane ^ route[0][0].lane;
    if (span[change]) return false;
    for (int lane = 0; lane < kWarp; ++lane) span[lane] = span[lane] || span[lane ^ change];
    return true;
  };
  std::vector<int> clashing;
  for (int bit = 0; bit < kLaneBits; ++bit) {
    if (!widens_span(route[0][1 << bit].lane)) clashing.push_back(bit);
  }
  LinearMap turn{};
  int step = 1;
  for (const int bit : clashing) {
    while (!widens_span(route[step][0].lane)) step *= 2;
    turn[bit] = step;
  }
  return turn;
}

/// Bits that move the same distance move together.
Value emit_linear(Value thread, const LinearMap& map) {
  std::map<int, int> bits_by_distance;
  for (int from = 0; from < kLaneBits; ++from) {
    for (int to = 0; to < kLaneBits; ++to) {
      if ((map[from] >> to & 1) != 0) bits_by_distance[to - from] |= 1 << from;
    }
  }
  Value sum;
  for (const auto& [distance, bits] : bits_by_distance) {
    Value moved = with_constant(Op::bit_and, thread, bits);
    if (distance != 0)
      moved = with_constant(distance > 0 ? Op::shift_left : Op::shift_right, moved, std::abs(distance));
    sum = sum ? apply(Op::bit_xor, sum, moved) : moved;
  }
  return sum;
}

void follow_affine(const LaneRoute& route, WarpSlots& slots) {
  const LinearMap turn = turn_taking(route);
  LaneRoute rounds = route;
  for (int round = 0; round < slots.count(); ++round) {
    for (int lane = 0; lane < kWarp; ++lane) rounds[round][lane] = route[round ^ image(turn, lane)][lane];
  }
  const auto slot_sent = [&](int round, int lane) {
    return std::ranges::find(rounds[round], lane, &LaneSlot::lane)->slot;
  };
  LinearMap sending{};
  LinearMap source{};
  for (int bit = 0; bit < kLaneBits; ++bit) {
    sending[bit] = slot_sent(0, 1 << bit) ^ slot_sent(0, 0);
    source[bit] = rounds[0][1 << bit].lane ^ rounds[0][0].lane;
  }
  slots.flip(sending);
  slots.rename([&](int round) { return slot_sent(round, 0); });
  for (int round = 0; round < slots.count(); ++round) {
    const int offset = rounds[round][0].lane;
    if (source == LinearMap{1, 2, 4, 8, 16}) {
      slots.fetch_across(round, offset);
    } else {
      const Value lane = emit_linear(slots.thread(), source).named("source");
      slots.fetch(round, offset == 0 ? lane : with_constant(Op::bit_xor, lane, offset));
    }
  }
  slots.flip(turn);
}

/// Striped to blocked, and back, in groups of G lanes. With c = gcd(G, M), blocked lane j deals with its slot
/// (r + j / (G / c)) mod M in round r, which takes each striped lane t once. Seen from t, slot s has its turn
/// in round (s * G - s / (M / c) + t) mod M.
class Transposition {
 public:
  Transposition(int group, int count) : group_(group), count_(count), common_(std::gcd(group, count)) {}

  [[nodiscard]] LaneRoute to_blocked_route() const {
    LaneRoute route(count_);
    for (int slot = 0; slot < count_; ++slot) {
      for (int lane = 0; lane < kWarp; ++lane) {
        const int value = lane % group_ * count_ + slot;
        route[slot][lane] = {lane - lane % group_ + value % group_, value / group_};
      }
    }
    return route;
  }

  void to_blocked(WarpSlots& slots) const {
    const Value lane = lane_in_group(slots);
    std::vector<int> slot_of_turn(count_);
    for (int slot = 0; slot < count_; ++slot) slot_of_turn[turn_of(slot)] = slot;
    slots.rename([&](int turn) { return slot_of_turn[turn]; });
    rotate_striped(slots, lane, -1);
    for (int round = 0; round < count_; ++round) {
      const Value value = lane * lane.like(count_) + blocked_slot(round, lead_of(lane));
      slots.fetch(round, in_own_group(slots, group_, value));
    }
    slots.rotate(lead_of(lane), common_ - 1, -1);
  }

  void to_striped(WarpSlots& slots) const {
    const Value lane = lane_in_group(slots);
    const int span = group_ / common_;
    int reciprocal = 1;
    while ((reciprocal * (count_ / common_) - 1) % span != 0) ++reciprocal;
    slots.rotate(lead_of(lane), common_ - 1, 1);
    for (int round = 0; round < count_; ++round) {
      // Solves j * M + slot = lane (mod G) for the blocked lane j. Its lead follows from the residue mod c.
      Value source = plus(lane, -round) * lane.like(reciprocal);
      if (common_ > 1) {
        const Value lead = with_constant(Op::bit_and, plus(lane, -round), common_ - 1);
        const Value steps = with_constant(Op::quotient, lane - blocked_slot(round, lead), common_);
        source = lead * lane.like(span) + with_constant(Op::bit_and, steps * lane.like(reciprocal), span - 1);
      }
      slots.fetch(round, in_own_group(slots, group_, source));
    }
    rotate_striped(slots, lane, 1);
    slots.rename([&](int slot) { return turn_of(slot); });
  }

 private:
  [[nodiscard]] Value lane_in_group(const WarpSlots& slots) const {
    return with_constant(Op::bit_and, slots.thread(), group_ - 1).named("lane");
  }
  [[nodiscard]] int turn_of(int slot) const { return (slot * group_ - slot / (count_ / common_)) % count_; }
  [[nodiscard]] Value lead_of(Value lane) const {
    return common_ == 1 ? lane.like(0) : with_constant(Op::quotient, lane, group_ / common_).named("lead");
  }

  [[nodiscard]] Value blocked_slot(int round, Value lead) const {
    const Value slot = plus(lead, round);
    return round + common_ <= count_ ? slot : with_constant(Op::remainder, slot, count_);
  }

  void rotate_striped(WarpSlots& slots, Value lane, int sign) const {
    const Value amount =
        group_ <= count_ ? lane : with_constant(Op::remainder, lane, count_).named("rotation");
    slots.rotate(amount, std::min(group_, count_) - 1, sign);
  }

  int group_;
  int count_;
  int common_;
};

/// For each slot of a model route, the slot of another that plays its part: when sending, and when receiving.
using Roles = std::array<std::vector<int>, 2>;

/// Whether two routes whose slots all mix differ only in how they number them. One pair settles all others.
std::optional<Roles> match_slots(const LaneRoute& route, const LaneRoute& model) {
  const std::array routes{inverse(route), route};
  const std::array models{inverse(model), model};
  Roles roles;
  const std::function<bool(int, int, int)> pair = [&](int side, int in_model, int in_route) {
    if (roles[side][in_model] >= 0) return roles[side][in_model] == in_route;
    roles[side][in_model] = in_route;
    return std::ranges::equal(models[side][in_model], routes[side][in_route], [&](LaneSlot a, LaneSlot b) {
      return a.lane == b.lane && pair(1 - side, a.slot, b.slot);
    });
  };
  for (int first = 0; first < std::ssize(route); ++first) {
    roles.fill(std::vector<int>(route.size(), -1));
    if (pair(0, 0, first) && std::ranges::min(roles[0]) >= 0) return roles;
  }
  return std::nullopt;
}

bool follow_transposition(const LaneRoute& route, int group, WarpSlots& slots) {
  const Transposition transposition(group, slots.count());
  const LaneRoute blocking = transposition.to_blocked_route();
  for (const bool to_blocked : {true, false}) {
    const std::optional<Roles> roles = match_slots(route, to_blocked ? blocking : inverse(blocking));
    if (!roles) continue;
    const std::vector<int>& received = (*roles)[1];
    slots.rename([&](int slot) { return (*roles)[0][slot]; });
    to_blocked ? transposition.to_blocked(slots) : transposition.to_striped(slots);
    slots.rename(
        [&](int slot) { return static_cast<int>(std::ranges::find(received, slot) - received.begin()); });
    return true;
  }
  return false;
}

/// The fewest lanes after which the route repeats itself.
int period_of(const LaneRoute& route) {
  for (int group = 1;; group *= 2) {
    const auto repeats = [&](const auto& sources) {
      for (int lane = 0; lane < kWarp; ++lane) {
        const LaneSlot first = sources[lane % group];
        if (first.lane >= group || sources[lane] != LaneSlot{lane - lane % group + first.lane, first.slot})
          return false;
      }
      return true;
    };
    if (std::ranges::all_of(route, repeats)) return group;
  }
}

/// Takes one perfect matching after another out of the lanes of one group, by augmenting paths.
class Matcher {
 public:
  Matcher(const LaneRoute& route, int group)
      : route_(route), pending_(group, std::vector<int>(route.size())) {
    for (std::vector<int>& slots : pending_) std::iota(slots.begin(), slots.end(), 0);
  }

  /// For each lane, the slot that it fills in this round.
  std::vector<int> next_round() {
    const int group = static_cast<int>(pending_.size());
    receiver_of_.assign(group, -1);
    chosen_.assign(group, 0);
    for (int lane = 0; lane < group; ++lane) {
      visited_.reset();
      augment(lane);
    }
    for (int lane = 0; lane < group; ++lane) std::erase(pending_[lane], chosen_[lane]);
    return chosen_;
  }

 private:
  bool augment(int lane) {
    for (const int slot : pending_[lane]) {
      const int sender = route_[slot][lane].lane;
      if (visited_[sender]) continue;
      visited_[sender] = true;
      if (receiver_of_[sender] >= 0 && !augment(receiver_of_[sender])) continue;
      receiver_of_[sender] = lane;
      chosen_[lane] = slot;
      return true;
    }
    return false;
  }

  const LaneRoute& route_;
  std::vector<std::vector<int>> pending_;
  std::vector<int> receiver_of_;
  std::vector<int> chosen_;
  std::bitset<kWarp> visited_;
};

/// `table[lane mod its size]` in the low bits, from constants that hold a byte for each of eight lanes.
Value emit_lane_table(Value thread, const std::vector<int>& table) {
  ir::Values parts;
  for (size_t first = 0; first < table.size(); first += 8) {
    int64_t bytes = 0;
    for (size_t k = 0; k < 8; ++k) bytes |= int64_t{table[(first + k) % table.size()]} << 8 * k;
    parts.push_back(thread.builder().integer(Type::i64, bytes));
  }
  for (int bit = 8; parts.size() > 1; bit *= 2) {
    for (size_t k = 0; 2 * k < parts.size(); ++k)
      parts[k] = select(any_bit(thread, bit), parts[2 * k + 1], parts[2 * k]);
    parts.resize(parts.size() / 2);
  }
  const Value shift = with_constant(Op::bit_and, thread, 7) * thread.like(8);
  return convert(apply(Op::shift_right, parts[0], shift), Type::i32);
}

/// A constant times the lane's number plus another, where that is what the table says.
Value emit_source_lane(Value thread, const std::vector<int>& table) {
  const int group = static_cast<int>(table.size());
  const auto step = static_cast<int>(floor_mod(table[1] - table[0], group));
  for (int lane = 0; lane < group; ++lane) {
    if (table[lane] != (table[0] + step * lane) % group) return emit_lane_table(thread, table);
  }
  return plus(thread * thread.like(step), table[0]);
}

void follow_table(const LaneRoute& route, WarpSlots& slots) {
  const int group = period_of(route);
  Matcher matcher(route, group);
  std::array<std::vector<int>, kWarp> round_of_slot;
  std::array<std::vector<int>, kWarp> slot_of_round;
  round_of_slot.fill(std::vector<int>(route.size()));
  std::vector<std::vector<int>> senders(route.size());
  for (int round = 0; round < slots.count(); ++round) {
    const std::vector<int> filled = matcher.next_round();
    for (int lane = 0; lane < kWarp; ++lane) {
      const LaneSlot source = route[filled[lane % group]][lane];
      round_of_slot[source.lane][source.slot] = round;
      slot_of_round[lane].push_back(filled[lane % group]);
      if (lane < group) senders[round].push_back(source.lane);
    }
  }
  slots.thread().builder().comment(
      "A large constant is a table: a bit for each lane that swaps two slots, or a byte for each lane's "
      "source.");
  slots.sort(round_of_slot);
  for (int round = 0; round < slots.count(); ++round) {
    if (std::ranges::is_sorted(senders[round])) continue;  // Each lane keeps its own.
    slots.fetch(round, in_own_group(slots, group, emit_source_lane(slots.thread(), senders[round])));
  }
  slots.sort(slot_of_round);
}

}  // namespace

LaneRoute inverse(const LaneRoute& route) {
  LaneRoute back(route.size());
  for (int slot = 0; slot < std::ssize(route); ++slot) {
    for (int lane = 0; lane < kWarp; ++lane)
      back[route[slot][lane].slot][route[slot][lane].lane] = {lane, slot};
  }
  return back;
}

std::vector<Words> follow_route(KernelBuilder& kernel, const LaneRoute& route, std::vector<Words> slots) {
  WarpSlots warp(kernel, std::move(slots));
  if (is_affine(route)) {
    follow_affine(route, warp);
  } else if (!follow_transposition(route, period_of(route), warp)) {
    follow_table(route, warp);
  }
  return warp.release();
}

}  // namespace heddle
