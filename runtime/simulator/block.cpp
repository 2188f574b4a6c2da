#include "runtime/simulator/block.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "generator/support/check.hpp"

namespace heddle::sim {
namespace {

using Cause = Fault::Cause;
using ir::Op;
using ir::Type;

constexpr std::uint32_t kAllLanes = ~0U;

int first_thread(int warp, std::uint32_t lanes) { return warp * kWarp + std::countr_zero(lanes); }

template <class Number>
void add_each(const std::byte* values, std::span<const int> threads, std::byte* const* hosts) {
  for (std::size_t k = 0; k < threads.size(); ++k) {
    std::array<Number, 2> terms;
    std::memcpy(&terms[0], hosts[k], sizeof(Number));
    std::memcpy(&terms[1], values + threads[k] * sizeof(Number), sizeof(Number));
    terms[0] += terms[1];
    std::memcpy(hosts[k], &terms[0], sizeof(Number));
  }
}

void add_to_memory(ir::Type type, const std::byte* values, std::span<const int> threads,
                   std::byte* const* hosts) {
  const auto add = type == ir::Type::f32   ? add_each<float>
                   : type == ir::Type::f64 ? add_each<double>
                                           : add_each<std::uint64_t>;
  add(values, threads, hosts);
}

}  // namespace

Block::Block(const ir::Function& kernel, const Code& code, AddressSpace& memory, Counters& counters)
    : kernel_(kernel),
      code_(code),
      memory_(memory),
      counters_(counters),
      warps_((kernel.threads + kWarp - 1) / kWarp),
      storage_(static_cast<std::size_t>(code.columns) * warps_ * kWarp),
      dead_(code.columns, warps_ * kWarp),
      masks_(code.depth + 1),
      turns_(code.depth + 1) {
  for (int thread = 0; thread < kernel.threads; ++thread) masks_[0][thread / kWarp] |= 1U << thread % kWarp;
}

void Block::start(int64_t index) {
  next_ = 0;
  reached_out_ = false;
  active_warps_ = warps_;
  timeline_ = {.block = static_cast<unsigned>(index),
               .rank = static_cast<unsigned>(index % kernel_.cluster_blocks),
               .cluster_blocks = static_cast<unsigned>(kernel_.cluster_blocks)};
}

bool Block::can_resume(unsigned completed) const {
  return !finished() && (code_.instructions[next_].op != Op::cluster_wait || timeline_.waits < completed ||
                         timeline_.waits == timeline_.arrivals);
}

void Block::resume(unsigned completed) {
  while (can_resume(completed)) {
    const Decoded& step = code_.instructions[next_++];
    if (step.counted) counters_.instructions += active_warps_;
    try {
      execute(step);
    } catch (const ThreadFault& fault) {
      throw locate(fault, step);
    }
  }
}

void Block::execute(const Decoded& step) {
  if (step.compute != nullptr) return compute(step.compute, step, step.immediate);
  switch (step.op) {
    case Op::block: return compute(column_function(Op::constant, Type::i32, {}), step, timeline_.block);
    case Op::shared:
      return compute(column_function(Op::constant, Type::pointer, {}), step,
                     static_cast<int64_t>(tagged(kFirstSharedTag + timeline_.rank, kSharedBase)));
    case Op::remote: return point_at_remote(step);
    case Op::load:
    case Op::store: return access(step);
    case Op::prefetch: return prefetch(step);
    case Op::cluster_arrive: return arrive(step);
    case Op::signal:
    case Op::await: return use_counter(step);
    case Op::shuffle:
    case Op::shuffle_xor: return shuffle(step);
    case Op::begin_if:
    case Op::begin_else:
    case Op::end_if: return branch(step);
    case Op::begin_loop: return enter_loop(step);
    case Op::carry: return carry(step);
    case Op::end_loop: ++turns_[depth_]; return begin_turn(code_.instructions[step.immediate]);
    default: return barrier(step.op);
  }
}

void Block::compute(ColumnFunction function, const Decoded& step, std::int64_t immediate) {
  function({column<void>(step.results[0]), column<void>(step.operands[0]), column<void>(step.operands[1]),
            column<void>(step.operands[2]), immediate, warps_});
  if (memory_.is_checked())
    dead_.follow(step, column<std::uint32_t>(step.operands[step.op == Op::confine ? 1 : 0]));
}

/// The active lanes of a warp in which a boolean holds.
std::uint32_t Block::lanes_where(int boolean_column, int warp) {
  const std::uint32_t* values = column<std::uint32_t>(boolean_column) + warp * kWarp;
  std::uint32_t in_all = 1;
  for (int lane = 0; lane < kWarp; ++lane) in_all &= values[lane];
  if (in_all != 0) return active()[warp];
  std::uint32_t lanes = 0;
  for (int lane = 0; lane < kWarp; ++lane) lanes |= (values[lane] & 1) << lane;
  return lanes & active()[warp];
}

void Block::branch(const Decoded& step) {
  for (int warp = 0; warp < warps_; ++warp) {
    if (step.op == Op::begin_if) masks_[depth_ + 1][warp] = lanes_where(step.operands[0], warp);
    if (step.op == Op::begin_else) masks_[depth_][warp] ^= masks_[depth_ - 1][warp];
  }
  if (step.op != Op::begin_else) depth_ += step.op == Op::begin_if ? 1 : -1;
  count_active_warps();
  if (active_warps_ == 0) next_ = step.immediate;
}

void Block::count_active_warps() {
  active_warps_ = kWarp - static_cast<int>(std::count(active().begin(), active().end(), 0U));
}

int64_t Block::turns_of(const Decoded& loop, int thread) {
  return is_wide(kernel_.body[loop.id].type) ? column<int64_t>(loop.operands[0])[thread]
                                             : column<std::int32_t>(loop.operands[0])[thread];
}

void Block::enter_loop(const Decoded& step) {
  std::optional<int64_t> agreed;
  for (int warp = 0; warp < warps_; ++warp) {
    for (std::uint32_t lanes = active()[warp]; lanes != 0; lanes &= lanes - 1) {
      const int thread = first_thread(warp, lanes);
      if (dead_.at(step.operands[0], thread) != 0)
        throw ThreadFault{Cause::dead_value, thread, "takes its number of turns from a dead slot"};
      const int64_t turns = std::max<int64_t>(turns_of(step, thread), 0);
      if (step.in_unison && agreed.value_or(turns) != turns) {
        throw ThreadFault{
            Cause::divergent_barrier, thread,
            fmt::format("has a barrier or a shuffle, yet takes {} turns here and {} in another thread", turns,
                        *agreed)};
      }
      agreed = turns;
    }
  }
  ++depth_;
  masks_[depth_] = masks_[depth_ - 1];
  turns_[depth_] = 0;
  begin_turn(step);
}

/// Goes on with the threads that have this turn to take, or after the loop if none has.
void Block::begin_turn(const Decoded& loop) {
  const int64_t turn = turns_[depth_];
  for (int t = 0; t < warps_ * kWarp; ++t) {
    if (turn >= turns_of(loop, t)) masks_[depth_][t / kWarp] &= ~(1U << t % kWarp);
  }
  count_active_warps();
  if (active_warps_ == 0) {
    --depth_;
    count_active_warps();
    next_ = loop.immediate + 1;
    return;
  }
  column_function(Op::constant, kernel_.body[loop.id].type,
                  {})({.result = column<void>(loop.results[0]), .immediate = turn, .warps = warps_});
  dead_.revive(loop.results[0]);
  next_ = code_.instructions[loop.immediate].immediate + 1;
}

/// Threads that have left the loop keep what they have.
void Block::carry(const Decoded& step) {
  const int to = step.operands[0];
  const int from = step.operands[1];
  const int bytes = is_wide(kernel_.body[kernel_.body[step.id].operands[0]].type) ? 8 : 4;
  const bool has_dead = dead_.any_in(to) || dead_.any_in(from);
  const auto copy = [&](int first, int threads) {
    std::memcpy(column<std::byte>(to) + first * bytes, column<std::byte>(from) + first * bytes,
                threads * bytes);
    for (int t = first; has_dead && t < first + threads; ++t) dead_.replace(to, t, dead_.at(from, t));
  };
  for (int warp = 0; warp < warps_; ++warp) {
    if (active()[warp] == kAllLanes) {
      copy(warp * kWarp, kWarp);
      continue;
    }
    for (std::uint32_t lanes = active()[warp]; lanes != 0; lanes &= lanes - 1)
      copy(first_thread(warp, lanes), 1);
  }
}

void Block::barrier(Op op) {
  const unsigned clock = ++timeline_.clock;
  ensure(clock < Stamp::kMostTicks && timeline_.arrivals + 1 < Stamp::kMostArrivals,
         "a kernel has no more barriers than the simulator can count");
  for (int warp = 0; warp < warps_; ++warp) {
    if (op == Op::warp_barrier && active()[warp] == 0) continue;
    if (const std::uint32_t missing = active()[warp] ^ masks_[0][warp]; missing != 0) {
      throw ThreadFault{Cause::divergent_barrier, first_thread(warp, missing),
                        "is not reached by this thread"};
    }
    if (op == Op::warp_barrier) timeline_.warp_synced[warp] = clock;
  }
  if (op == Op::block_barrier) {
    timeline_.block_synced = clock;
    memory_.signals().pass_barrier();
  }
  if (op == Op::block_barrier || op == Op::cluster_wait) ++counters_.barriers;
  if (op == Op::cluster_arrive && timeline_.arrivals++ != timeline_.waits) {
    throw ThreadFault{Cause::malformed, 0, "is a second arrival with no wait between"};
  }
  if (op == Op::cluster_wait && ++timeline_.waits != timeline_.arrivals) {
    throw ThreadFault{Cause::deadlock, 0, "waits for a cluster barrier at which the block has not arrived"};
  }
}

void Block::arrive(const Decoded& step) {
  if (std::exchange(reached_out_, false) && step.immediate == ir::kSharedOnly)
    throw ThreadFault{Cause::race, 0, "does not cover the accesses to other blocks before it"};
  barrier(step.op);
}

void Block::shuffle(const Decoded& step) {
  auto* results = column<std::uint32_t>(step.results[0]);
  const auto* values = column<std::uint32_t>(step.operands[0]);
  const auto* sources = column<std::uint32_t>(step.operands[1]);
  dead_.revive(step.results[0]);
  for (int warp = 0; warp < warps_; ++warp) {
    if (active()[warp] == 0) continue;
    if (active()[warp] != kAllLanes) {
      throw ThreadFault{Cause::inactive_lane, first_thread(warp, ~active()[warp]), "lacks this thread"};
    }
    const int first = warp * kWarp;
    for (int t = first; t < first + kWarp; ++t) {
      const auto source =
          step.op == Op::shuffle ? sources[t] : static_cast<std::uint32_t>(t ^ step.immediate);
      const int from = first + static_cast<int>(source % kWarp);
      results[t] = values[from];
      dead_.kill(step.results[0], t, dead_.at(step.operands[0], from));
    }
    ++counters_.shuffles;
  }
}

void Block::point_at_remote(const Decoded& step) {
  const auto* pointers = column<std::uint64_t>(step.operands[0]);
  const auto* ranks = column<std::uint32_t>(step.operands[1]);
  dead_.revive(step.results[0]);
  for (int t = 0; t < warps_ * kWarp; ++t) {
    // A wrong pointer is a fault only if it is used, and the tag 0 reaches nothing.
    const bool valid = ranks[t] < timeline_.cluster_blocks && tag_of(pointers[t]) >= kFirstSharedTag;
    column<std::uint64_t>(step.results[0])[t] =
        tagged(valid ? kFirstSharedTag + static_cast<int>(ranks[t]) : 0, address_of(pointers[t]));
  }
}

void Block::prefetch(const Decoded& step) {
  for (int warp = 0; warp < warps_; ++warp) {
    for (std::uint32_t lanes = lanes_where(step.operands[1], warp); lanes != 0; lanes &= lanes - 1) {
      const int thread = first_thread(warp, lanes);
      memory_.check_prefetch(thread, column<std::uint64_t>(step.operands[0])[thread],
                             column<int>(step.operands[2])[thread]);
    }
  }
}

void Block::use_counter(const Decoded& step) {
  for (int warp = 0; warp < warps_; ++warp) {
    const std::uint32_t users = lanes_where(step.operands[1], warp);
    if (const std::uint32_t others = users ^ masks_[0][warp];
        step.op == Op::await && users != 0 && others != 0) {
      throw ThreadFault{Cause::divergent_barrier, first_thread(warp, others),
                        "holds up only a part of this thread's warp"};
    }
    for (std::uint32_t lanes = users; lanes != 0; lanes &= lanes - 1) {
      const int thread = first_thread(warp, lanes);
      std::uint32_t* counter = memory_.counter(thread, column<std::uint64_t>(step.operands[0])[thread]);
      if (counter == nullptr) return;
      if (step.op == Op::signal) {
        ++*counter;
        memory_.signals().signal(counter, timeline_);
        continue;
      }
      const std::uint32_t count = column<std::uint32_t>(step.operands[2])[thread];
      if (*counter < count)
        throw ThreadFault{Cause::deadlock, thread, "is for a block that may not have started"};
      if (*counter == count) memory_.signals().await(counter);
    }
  }
}

/// Moves each lane as `kBytes` bytes of memory and one `Word` of a column.
template <class Word, int kBytes>
void Block::move(const Decoded& step, std::span<const int> threads, std::byte* const* hosts) {
  for (int lane = 0; lane < step.lanes; ++lane) {
    if (step.op == Op::load) {
      Word* words = column<Word>(step.results[lane]);
      for (std::size_t k = 0; k < threads.size(); ++k) {
        Word word = 0;
        std::memcpy(&word, hosts[k] + lane * kBytes, kBytes);
        words[threads[k]] = word;
      }
    } else {
      const Word* words = column<Word>(step.operands[2 + lane]);
      for (std::size_t k = 0; k < threads.size(); ++k) {
        std::memcpy(hosts[k] + lane * kBytes, words + threads[k], kBytes);
      }
    }
  }
}

void Block::move_dead_values(const Decoded& step, int warp, const Request& request) {
  if (!memory_.is_checked()) return;
  const int lane_bytes = request.instruction->bytes / step.lanes;
  const bool loads = step.op == Op::load;
  std::uint32_t idle = loads && !request.instruction->zeroed ? kAllLanes : 0;
  for (const int thread : request.threads) idle &= ~(1U << thread % kWarp);
  for (int lane = 0; lane < step.lanes; ++lane) {
    const int values = loads ? step.results[lane] : step.operands[2 + lane];
    for (std::uint32_t lanes = idle; lanes != 0; lanes &= lanes - 1)
      dead_.kill(values, first_thread(warp, lanes), DeadValues::kAllBytes);
    if (!(loads ? memory_.holds_dead_values() : dead_.any_in(values))) continue;
    for (std::size_t k = 0; k < request.threads.size(); ++k) {
      const int thread = request.threads[k];
      const std::uint64_t pointer = request.pointers[k] + lane * lane_bytes;
      if (loads) {
        dead_.kill(values, thread, memory_.dead_bytes(pointer, lane_bytes));
      } else {
        memory_.store_dead(thread, pointer, dead_.at(values, thread) & ((1U << lane_bytes) - 1));
      }
    }
  }
}

void Block::access(const Decoded& step) {
  const ir::Instruction& in = kernel_.body[step.id];
  const int lane_bytes = in.bytes / step.lanes;
  for (int lane = 0; step.op == Op::load && lane < step.lanes; ++lane) {
    std::memset(column<void>(step.results[lane]), 0, std::max<std::size_t>(lane_bytes, 4) * warps_ * kWarp);
    dead_.revive(step.results[lane]);
  }
  const auto* bases = column<std::uint64_t>(step.operands[0]);
  std::array<int, kWarp> threads;
  std::array<std::uint64_t, kWarp> pointers;
  std::array<std::byte*, kWarp> hosts;
  for (int warp = 0; warp < warps_; ++warp) {
    std::size_t count = 0;
    for (std::uint32_t lanes = lanes_where(step.operands[1], warp); lanes != 0; lanes &= lanes - 1, ++count) {
      threads[count] = first_thread(warp, lanes);
      pointers[count] = bases[threads[count]] + step.immediate;
    }
    const Request request{&in, {threads.data(), count}, {pointers.data(), count}};
    if (count == 0) {
      move_dead_values(step, warp, request);
      continue;
    }
    const int tag = tag_of(pointers[0]);
    reached_out_ |= tag >= kFirstSharedTag && tag != kFirstSharedTag + static_cast<int>(timeline_.rank);
    memory_.access(request, timeline_, counters_, hosts.data());
    move_dead_values(step, warp, request);
    if (in.adds) {
      add_to_memory(kernel_.body[in.operands[2]].type, column<std::byte>(step.operands[2]), request.threads,
                    hosts.data());
      continue;
    }
    switch (lane_bytes) {
      case 1: move<std::uint32_t, 1>(step, request.threads, hosts.data()); break;
      case 2: move<std::uint32_t, 2>(step, request.threads, hosts.data()); break;
      case 4: move<std::uint32_t, 4>(step, request.threads, hosts.data()); break;
      default: move<std::uint64_t, 8>(step, request.threads, hosts.data());
    }
  }
}

Fault Block::locate(const ThreadFault& fault, const Decoded& step) const {
  const ir::Instruction& in = kernel_.body[step.id];
  const bool shuffles = in.op == Op::shuffle || in.op == Op::shuffle_xor;
  std::string action = shuffles ? "shuffle" : in.op == Op::prefetch ? "prefetch" : "barrier";
  if (in.op == Op::begin_loop) action = "loop";
  if (in.op == Op::await) action = "wait";
  if (in.op == Op::signal) action = "increment";
  if (in.op == Op::load || in.op == Op::store) {
    action = fmt::format("{}-byte {}", in.bytes, in.op == Op::load ? "load" : "store");
  }
  std::string stage;
  for (ir::Id id = 0; id < step.id; ++id) {
    if (kernel_.body[id].op == Op::comment) stage = fmt::format(" (under \"{}\")", kernel_.body[id].text);
  }
  return {fault.cause, fmt::format("{}, instruction {}{}, block {}, thread {}: the {} {}", kernel_.name,
                                   step.id, stage, timeline_.block, fault.thread, action, fault.what)};
}

}  // namespace heddle::sim
