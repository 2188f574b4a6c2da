#include "generator/emit/relay_kernel.hpp"

#include <fmt/core.h>

#include <limits>

#include "generator/builders/access.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

/// Each counter has a sector to itself.
constexpr int64_t kCounterWords = 8;

/// The first hands out tickets. The others count the finished tiles of each lap, for each place in the ring.
int64_t counter_count(size_t laps, int64_t ring) { return 1 + static_cast<int64_t>(laps) * ring; }

Value counters_of(KernelBuilder& kernel) {
  return kernel.pointer({BufferArgument::Role::workspace},
                        {.name = "counters", .unit_bytes = 4, .written = true, .aliased = true});
}

class RelayBuilder {
 public:
  RelayBuilder(const std::vector<Lap>& laps, const Size& entries, const RelaySchedule& schedule,
               TablePool& tables)
      : laps_(laps), entries_(entries), schedule_(schedule), kernel_({schedule.threads}, tables) {}

  BuiltKernel build() {
    int64_t round_tiles = 0;
    for (const Lap& lap : laps_) round_tiles += lap.tiles;
    const Index ticket = Index::variable("ticket", std::numeric_limits<int32_t>::max(), kByBlock);
    kernel_.bind(ticket, kernel_.ir().add(Op::ticket, Type::i32, {counters_of(kernel_)}));
    const Division turn = divide(ticket, round_tiles);
    build_from(0, turn.quotient, turn.remainder);
    return kernel_.finish((entries_ + schedule_.lag * (std::ssize(laps_) - 1)) * round_tiles);
  }

 private:
  /// `place` counts from the first ticket that this lap has in the round.
  void build_from(size_t lap, const Index& round, const Index& place) {
    if (lap == laps_.size()) return;
    const Index entry = round - schedule_.lag * static_cast<int64_t>(lap);
    const Condition is_own = Condition::less(-1, place) && Condition::less(place, laps_[lap].tiles) &&
                             Condition::less(-1, entry) && Condition::less(entry, entries_);
    kernel_.ir().comment(fmt::format("Lap {} of {}.", lap + 1, laps_.size()));
    kernel_.ir().branch(
        emit(kernel_, is_own),
        [&] {
          build_lap(lap, assume_below(entry, round.range().most + 1), place);
          return ir::Values();
        },
        [&] {
          build_from(lap + 1, round, place - laps_[lap].tiles);
          return ir::Values();
        });
  }

  void build_lap(size_t lap, const Index& entry, const Index& place) {
    ir::Builder& ir = kernel_.ir();
    const Division in_ring = divide(entry, schedule_.ring);
    const auto counter = [&](size_t of) {
      return advance(kernel_, counters_of(kernel_),
                     (in_ring.remainder + counter_count(of, schedule_.ring)) * kCounterWords);
    };
    const Value leads = emit(kernel_, Condition::less(kernel_.team().thread(), 1));
    const auto await = [&](size_t other, const Index& entries) {
      const Value tiles = emit(kernel_, entries * laps_[other].tiles, Type::i32);
      ir.add(Op::await, Type::none, {counter(other), leads, tiles});
    };
    if (lap + 1 < laps_.size()) await(lap + 1, in_ring.quotient);
    if (lap > 0) await(lap - 1, in_ring.quotient + 1);
    ir.add(Op::block_barrier, Type::none);

    kernel_.bind(laps_[lap].tile_number, emit(kernel_, entry * laps_[lap].tiles + place, Type::i32));
    laps_[lap].build(kernel_);

    ir.add(Op::block_barrier, Type::none);
    ir.add(Op::signal, Type::none, {counter(lap), leads});
  }

  const std::vector<Lap>& laps_;
  const Size& entries_;
  const RelaySchedule& schedule_;
  KernelBuilder kernel_;
};

}  // namespace

int64_t relay_counter_bytes(size_t laps, int64_t ring) {
  return counter_count(laps, ring) * kCounterWords * 4;
}

BuiltKernel build_relay_start(size_t laps, int64_t ring, TablePool& tables) {
  const int64_t count = counter_count(laps, ring);
  KernelBuilder kernel({static_cast<int>(round_up(count, 32))}, tables);
  const Index thread = kernel.team().thread();
  store(kernel, {counters_of(kernel), 4, Type::i32},
        {{thread * kCounterWords, Condition::less(thread, count)}}, {kernel.ir().integer(Type::i32, 0)});
  return kernel.finish(1);
}

BuiltKernel build_relay(const std::vector<Lap>& laps, const Size& entries, const RelaySchedule& schedule,
                        TablePool& tables) {
  return RelayBuilder(laps, entries, schedule, tables).build();
}

}  // namespace heddle
