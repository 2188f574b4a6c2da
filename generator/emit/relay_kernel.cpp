#include "generator/emit/relay_kernel.hpp"

#include <fmt/core.h>

#include <limits>
#include <numeric>

#include "generator/builders/access.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/emit/tile_kernel.hpp"
#include "generator/layout/division.hpp"
#include "generator/schedule/describe.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

Value counters_of(KernelBuilder& kernel) {
  return kernel.pointer({BufferArgument::Role::workspace},
                        {.name = "counters", .unit_bytes = 4, .written = true, .aliased = true});
}

Index bind_block(KernelBuilder& kernel) {
  Index block = Index::variable("block", std::numeric_limits<int32_t>::max(), kByBlock);
  kernel.bind(block, kernel.place_in_grid());
  return block;
}

class RelayBuilder {
 public:
  RelayBuilder(const Relay& relay, TablePool& tables)
      : relay_(relay), schedule_(relay.schedule), builder_({schedule_.threads}, tables) {
    for (size_t kernel = 0; kernel < relay.kernels.size(); ++kernel)
      tiles_.push_back(relay.tiles_per_entry(kernel));
  }

  BuiltKernel build() {
    const int64_t cycle_tiles = std::accumulate(tiles_.begin(), tiles_.end(), int64_t{0});
    const Division in_grid = divide(bind_block(builder_), cycle_tiles);
    build_from(0, in_grid.quotient, in_grid.remainder);
    return builder_.finish((relay_.entries() + schedule_.lag * (std::ssize(tiles_) - 1)) * cycle_tiles);
  }

 private:
  /// In each cycle of blocks, each kernel does one entry. `place` counts from this kernel's first block.
  void build_from(size_t kernel, const Index& cycle, const Index& place) {
    if (kernel == tiles_.size()) return;
    const Index entry = cycle - schedule_.lag * static_cast<int64_t>(kernel);
    const Condition is_own = Condition::less(-1, place) && Condition::less(place, tiles_[kernel]) &&
                             Condition::less(-1, entry) && Condition::less(entry, relay_.entries());
    builder_.ir().comment(fmt::format("Kernel {} of {}.", kernel + 1, tiles_.size()));
    builder_.ir().branch(
        emit(builder_, is_own),
        [&] {
          build_tile(kernel, assume_below(entry, cycle.range().most + 1), place);
          return ir::Values();
        },
        [&] {
          build_from(kernel + 1, cycle, place - tiles_[kernel]);
          return ir::Values();
        });
  }

  void build_tile(size_t kernel, const Index& entry, const Index& place) {
    ir::Builder& ir = builder_.ir();
    const bool has_ring = schedule_.ring > 0;
    const Division in_ring = has_ring ? divide(entry, schedule_.ring) : Division{0, entry};
    const auto counter = [&](size_t of) {
      return advance(builder_, counters_of(builder_), counter_word(tiles_.size(), in_ring.remainder, of));
    };
    const Value leads = emit(builder_, Condition::less(builder_.team().thread(), 1));
    const Value waits = emit(builder_, Condition::less(builder_.team().thread(), kWarp));
    const auto await = [&](size_t other, const Index& entries) {
      const Value tiles = emit(builder_, entries * tiles_[other], Type::i32);
      ir.add(Op::await, Type::none, {counter(other), waits, tiles});
    };
    const auto signal = [&] { ir.add(Op::signal, Type::none, {counter(kernel), leads}); };
    if (kernel > 0) {
      await(kernel - 1, in_ring.quotient + 1);
      ir.add(Op::block_barrier, Type::none);
    }
    const ScheduledKernel& own = relay_.kernels[kernel];
    builder_.bind(own.tiles().tiling.team_number(),
                  emit(builder_, entry * tiles_[kernel] + place, Type::i32));
    const bool is_last = kernel + 1 == tiles_.size();
    TileHooks hooks;
    // A release waits for the stores before it, and nobody waits for those of the last kernel.
    if (has_ring && is_last) hooks.after_load = signal;
    // The wait for a free place in the ring hides behind the load.
    if (has_ring && !is_last) hooks.before_stores = [&] { await(kernel + 1, in_ring.quotient); };
    emit_tile(builder_, own.program(), hooks);
    if (is_last) return;
    ir.add(Op::block_barrier, Type::none);
    signal();
  }

  const Relay& relay_;
  const RelaySchedule& schedule_;
  KernelBuilder builder_;
  std::vector<int64_t> tiles_;  ///< Of each kernel, for one entry.
};

}  // namespace

BuiltKernel emit_relay_start(const Relay& relay, TablePool& tables) {
  constexpr int kThreads = 256;
  KernelBuilder builder({kThreads}, tables);
  const Size blocks = ceil_div(relay.counters(), kThreads);
  const Index number = bind_block(builder) * kThreads + builder.team().thread();
  store(builder, {counters_of(builder), 4, Type::i32},
        {{number * kCounterWords, Condition::less(number, relay.counters())}},
        {builder.ir().integer(Type::i32, 0)});
  BuiltKernel built = builder.finish(blocks);
  built.function.description = {"Sets the relay's counters to 0."};
  return built;
}

BuiltKernel emit_relay(const Relay& relay, TablePool& tables) {
  BuiltKernel built = RelayBuilder(relay, tables).build();
  built.function.description = {to_string(answer_of(relay))};
  built.function.min_resident_blocks = relay.resident_blocks();
  return built;
}

}  // namespace heddle
