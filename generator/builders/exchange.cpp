#include "generator/builders/exchange.hpp"

#include <algorithm>
#include <utility>

#include "generator/builders/access.hpp"
#include "generator/builders/dead_slots.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/items.hpp"
#include "generator/builders/shuffle.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr int kWriting = 0;
constexpr int kReading = 1;
constexpr int8_t kNoWarp = -1;
constexpr int8_t kSeveralWarps = -2;

uint64_t hash_of(const Coordinates& at) {
  uint64_t hash = 0;
  for (const Index& coordinate : at) hash = mix_hash(hash, coordinate.hash());
  return hash;
}

int64_t element_count(const std::vector<Digit>& digits) {
  int64_t count = 1;
  for (const Digit& digit : digits) count *= digit.extent;
  return count;
}

/// A site's coordinates within the block that reads it, and that block's rank.
std::pair<Coordinates, Index> split_off_rank(const ExchangeSpace& space, const Coordinates& at) {
  if (space.rank_digits.empty()) return {at, 0};
  Coordinates local = at;
  Index rank;
  int64_t weight = 1;
  for (const Digit& digit : space.rank_digits) {
    const Division parts = divide(at[digit.axis], digit.weight);
    local[digit.axis] = parts.remainder;
    rank = rank + parts.quotient * weight;
    weight *= digit.extent;
  }
  return {local, recombine(rank)};
}

std::vector<Site> in_own_block(const ExchangeSpace& space, std::vector<Site> sites) {
  for (Site& site : sites) site.at = split_off_rank(space, site.at).first;
  return sites;
}

}  // namespace

/// One way through shared memory, of whole elements or of one part of each.
struct Exchanger::Passage {
  Buffer buffer;
  int parts;  ///< Of each element.
  std::array<std::vector<Access>, 2> accesses;
  std::vector<Index> ranks;  ///< The block that each write goes to; empty if all stay in their own.
};

std::vector<Element> Exchanger::exchange(const ExchangeSpace& space, const std::vector<Item>& held,
                                         const std::vector<Site>& wanted) {
  last_layout_.reset();
  Stage stage{Stage::Kind::renaming, sites_of(held), wanted};
  std::optional<std::vector<Element>> values = rename(held, wanted);
  if (!values && space.by_shuffles) {
    stage.kind = Stage::Kind::shuffles;
    values = exchange_by_shuffles(kernel_, space.dtype, held, wanted);
  }
  if (values) {
    if (records_) kernel_.record(std::move(stage));
  } else {
    stream(space, held, wanted, wanted.size(),
           [&](size_t, std::vector<Element> all) { values = std::move(all); });
  }
  return std::move(values).value();
}

std::optional<std::vector<Element>> Exchanger::rename(const std::vector<Item>& held,
                                                      const std::vector<Site>& wanted) {
  std::unordered_multimap<uint64_t, const Item*> by_place;
  for (const Item& item : held) by_place.emplace(hash_of(item.site.at), &item);
  const Value zero = held.front().value.re.like(0);
  std::vector<Element> values(wanted.size(), {zero, held.front().value.im ? zero : Value()});
  for (size_t slot = 0; slot < wanted.size(); ++slot) {
    if (wanted[slot].live.is_never()) continue;
    const auto [first, last] = by_place.equal_range(hash_of(wanted[slot].at));
    const auto match = std::find_if(
        first, last, [&](const auto& entry) { return wanted[slot].live.implies(entry.second->site.live); });
    if (match == last) return std::nullopt;
    const Item& item = *match->second;
    const bool narrows = item.site.live != wanted[slot].live;
    values[slot] = narrows ? confine(kernel_, wanted[slot].live, item.value) : item.value;
  }
  return values;
}

Exchanger::Passage Exchanger::plan_passage(const ExchangeSpace& space, const std::vector<Item>& held,
                                           const std::vector<Site>& wanted) {
  const int part_bytes = bytes_of(component_of(space.dtype));
  const int parts = is_complex(space.dtype) ? 2 : 1;
  const int passages =
      element_count(space.orders.front()) * bytes_of(space.dtype) > shared_bytes_ ? parts : 1;
  const int parts_per_passage = parts / passages;

  LayoutRequest request{
      .orders = space.orders, .element_bytes = part_bytes * parts_per_passage, .most_bytes = shared_bytes_};
  if (!space.may_pad) request.most_bytes = 0;
  std::vector<Index> ranks;
  for (const Item& item : held) {
    auto [local, rank] = split_off_rank(space, item.site.at);
    request.sides[kWriting].push_back({std::move(local), item.site.live && item.unique});
    ranks.insert(ranks.end(), parts_per_passage, rank);
  }
  request.sides[kReading] = in_own_block(space, wanted);
  const bool is_local =
      std::ranges::all_of(ranks, [&](const Index& rank) { return rank == kernel_.team().rank(); });
  if (space.previous && is_local && space.previous->footprint() * request.element_bytes <= shared_bytes_ &&
      element_count(space.previous->digits) == element_count(space.orders.front())) {
    request.previous = &*space.previous;
  }
  // Padding for their sake would break up the lines that blocks send each other.
  for (const std::vector<Site>& sites :
       is_local ? std::span(space.later) : std::span<const std::vector<Site>>())
    request.later.push_back(in_own_block(space, sites));
  const SharedLayout& layout = last_layout_.emplace(choose_layout(kernel_.team(), request));
  Stage stage{is_local ? Stage::Kind::shared_memory : Stage::Kind::cluster_memory, sites_of(held), wanted};

  Passage passage{{kernel_.shared(part_bytes, layout.footprint() * request.element_bytes), part_bytes,
                   register_type(space.dtype)},
                  parts_per_passage};
  if (!is_local) passage.ranks = std::move(ranks);
  for (const int side : {kWriting, kReading}) {
    for (const Site& site : request.sides[side]) {
      const Index first = layout.offset_of(site.at) * parts_per_passage;
      stage.addresses[side].push_back(first * part_bytes);
      for (int part = 0; part < parts_per_passage; ++part)
        passage.accesses[side].push_back({first + part, site.live});
    }
  }
  if (records_) kernel_.record(std::move(stage));
  return passage;
}

void Exchanger::stream(const ExchangeSpace& space, const std::vector<Item>& held,
                       const std::vector<Site>& wanted, size_t batch, const Consumer& consume) {
  const Passage passage = plan_passage(space, held, wanted);
  const int parts = is_complex(space.dtype) ? 2 : 1;
  std::vector<Element> elements(wanted.size());
  const auto part_of = [](auto& element, int part) -> auto& { return part == 0 ? element.re : element.im; };
  for (int first_part = 0; first_part < parts; first_part += passage.parts) {
    Values values;
    for (const Item& item : held) {
      for (int part = 0; part < passage.parts; ++part)
        values.push_back(part_of(item.value, first_part + part));
    }
    passage.ranks.empty() ? write_locally(passage, values) : write_across_cluster(passage, values);
    await_others(passage, kReading);
    for (size_t first = 0; first < wanted.size(); first += batch) {
      const auto taken = std::span(elements).subspan(first, std::min(batch, wanted.size() - first));
      const auto reads =
          std::span(passage.accesses[kReading]).subspan(first * passage.parts, taken.size() * passage.parts);
      values = load(kernel_, passage.buffer, {reads.begin(), reads.end()});
      for (int i = 0; i < std::ssize(values); ++i)
        part_of(taken[i / passage.parts], first_part + i % passage.parts) = values[i];
      if (first_part + passage.parts == parts) consume(first, {taken.begin(), taken.end()});
    }
  }
}

void Exchanger::write_locally(const Passage& passage, const Values& values) {
  // A release that was made for nothing must still be waited for, and will have to be made again.
  if (std::exchange(released_, false)) kernel_.ir().add(Op::cluster_wait, Type::none);
  await_others(passage, kWriting);
  store(kernel_, passage.buffer, passage.accesses[kWriting], values);
}

void Exchanger::announce_start() {
  released_ = true;
  kernel_.ir().add(Op::cluster_arrive, Type::none, {}, ir::kStarted);
}

void Exchanger::release_to_cluster() {
  if (std::exchange(released_, true)) return;
  // In place, another block may go on to store where this one has loaded.
  kernel_.ir().add(Op::cluster_arrive, Type::none, {}, kernel_.works_in_place() ? 0 : ir::kSharedOnly);
}

void Exchanger::write_across_cluster(const Passage& passage, const Values& values) {
  ir::Builder& ir = kernel_.ir();
  const std::vector<Index>& ranks = passage.ranks;
  release_to_cluster();
  barrier(Op::cluster_wait);
  released_ = false;

  std::vector<bool> done(values.size());
  for (size_t first = 0; first < values.size(); ++first) {
    if (done[first]) continue;
    std::vector<Access> accesses;
    Values outgoing;
    for (size_t i = first; i < values.size(); ++i) {
      if (ranks[i] != ranks[first]) continue;
      accesses.push_back(passage.accesses[kWriting][i]);
      outgoing.push_back(values[i]);
      done[i] = true;
    }
    Buffer remote = passage.buffer;
    remote.rank = emit(kernel_, ranks[first], Type::i32);
    store(kernel_, remote, accesses, outgoing);
  }
  ir.add(Op::cluster_arrive, Type::none);
  ir.add(Op::cluster_wait, Type::none);
}

void Exchanger::meet_once() {
  if (!has_met_) barrier(Op::block_barrier);
}

void Exchanger::barrier(Op kind) {
  kernel_.ir().add(kind, Type::none);
  if (kind == Op::warp_barrier) return;
  has_met_ = true;
  user_of_word_.clear();
  users_unknown_ = false;
}

/// Emits the narrowest barrier that orders the coming accesses after earlier ones to the same words.
void Exchanger::await_others(const Passage& passage, int side) {
  const std::vector<Access>& accesses = passage.accesses[side];
  const bool is_known = std::ranges::all_of(accesses, [](const Access& access) {
    return (access.offset.variation() & ~kByThread) == 0 && access.live == access.live.per_thread();
  });
  const bool was_used = users_unknown_ || !user_of_word_.empty();
  if (was_used && (users_unknown_ || !is_known)) barrier(Op::block_barrier);
  if (!is_known) {
    users_unknown_ = true;
    return;
  }

  // Blocks of a cluster may differ, so all are laid over each other.
  const Team& team = kernel_.team();
  Evaluator evaluate = team.evaluator(team.blocks);
  const int words_per_unit = std::max(passage.buffer.unit_bytes / 4, 1);
  std::vector<int8_t> users;
  for (const Access& access : accesses) {
    const Evaluator::Column offsets = evaluate(access.offset);
    const Evaluator::Column live = evaluate(access.live);
    for (size_t point = 0; point < offsets.size(); ++point) {
      if (live[point] == 0) continue;
      const auto warp = static_cast<int8_t>(static_cast<int>(point) % team.threads / kWarp);
      const auto first = static_cast<size_t>(offsets[point] * passage.buffer.unit_bytes / 4);
      if (users.size() < first + words_per_unit) users.resize(first + words_per_unit, kNoWarp);
      for (int8_t& user : std::span(users).subspan(first, words_per_unit))
        user = user == kNoWarp || user == warp ? warp : kSeveralWarps;
    }
  }
  const auto clashes = [](int8_t a, int8_t b) {
    return a != kNoWarp && b != kNoWarp && (a != b || a == kSeveralWarps);
  };
  const size_t common = std::min(users.size(), user_of_word_.size());
  if (common > 0) {
    const bool within_warps =
        std::equal(users.begin(), users.begin() + common, user_of_word_.begin(), std::not_fn(clashes));
    barrier(within_warps ? Op::warp_barrier : Op::block_barrier);
  }
  user_of_word_.resize(std::max(users.size(), user_of_word_.size()), kNoWarp);
  for (size_t word = 0; word < users.size(); ++word) {
    if (users[word] != kNoWarp) user_of_word_[word] = users[word];
  }
}

}  // namespace heddle
