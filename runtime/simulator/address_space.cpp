#include "runtime/simulator/address_space.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <map>

#include "generator/support/check.hpp"
#include "runtime/simulator/traffic.hpp"

namespace heddle::sim {
namespace {

using Cause = Fault::Cause;
using ir::CacheHint;

/// `flag` in the first `bytes` bytes of a word.
std::uint64_t repeated(Allocation::Flag flag, int bytes) {
  return flag * 0x0101010101010101ULL >> 8 * std::max(8 - bytes, 0);
}

bool all_have(Allocation::Flag flag, const std::uint8_t* flags, int bytes) {
  const std::uint64_t wanted = repeated(flag, bytes);
  for (int k = 0; k < bytes; k += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, flags + k, 8);
    if ((word & wanted) != wanted) return false;
  }
  return true;
}

/// What lies between an output's elements is the caller's, as in an input, and a vector may cover it.
bool awaits_a_write(const std::uint8_t* flags, int bytes) {
  return !all_have(Allocation::kDefined, flags, bytes) && std::any_of(flags, flags + bytes, [](int own) {
    return (own & (Allocation::kDefined | Allocation::kWritable)) == Allocation::kWritable;
  });
}

/// Only writable bytes are ever written, so their flags need not be read first.
void mark_written(std::uint8_t* flags, int bytes) {
  constexpr int kBoth = Allocation::kDefined | Allocation::kWritable;
  switch (bytes) {
    case 4: std::memset(flags, kBoth, 4); break;
    case 8: std::memset(flags, kBoth, 8); break;
    default: std::memset(flags, kBoth, bytes);
  }
}

std::string describe(Stamp stamp) {
  const unsigned thread = stamp.thread;
  const unsigned block = stamp.block;
  const auto first = fmt::format("thread {} of block {}", thread, block);
  return stamp.reach == Stamp::kThread ? first : first + " and others";
}

}  // namespace

std::vector<std::uint64_t> AddressSpace::tag_pointers(const std::vector<KernelArgument>& arguments) {
  std::vector<std::uint64_t> values;
  values.reserve(arguments.size());
  int tag = 0;
  for (const auto& argument : arguments)
    values.push_back(tagged(argument.allocation ? ++tag : 0, argument.bits));
  ensure(tag < kFirstSharedTag, "a kernel's pointers can all be tagged");
  return values;
}

AddressSpace::AddressSpace(const ir::Function& kernel, const std::vector<KernelArgument>& arguments,
                           const Code& code, bool checked)
    : checked_(checked), waits_owed_(kernel.cluster_blocks) {
  std::map<const Allocation*, int> narrowest;
  int tag = 0;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const Allocation* allocation = arguments[k].allocation;
    if (allocation == nullptr) continue;
    Region& region = open(++tag, *allocation, reinterpret_cast<std::uintptr_t>(allocation->data()));
    const ir::Parameter& parameter = kernel.parameters[k];
    region.writable = region.writable && parameter.written;
    region.read_only = !parameter.written && !parameter.aliased;
    int& bytes = narrowest.try_emplace(allocation, code.narrowest_access[k]).first->second;
    bytes = std::min(bytes, code.narrowest_access[k]);
  }
  for (int rank = 0; rank < kernel.cluster_blocks; ++rank) {
    const Allocation& memory =
        shared_.emplace_back("shared memory", Allocation::Use::scratch, kernel.shared_bytes);
    open(kFirstSharedTag + rank, memory, kSharedBase);
    narrowest[&memory] = code.narrowest_access.back();
  }
  for (const Region& region : regions_) {
    if (checked && region.writable && region.history == nullptr) {
      keep_history(*region.allocation, narrowest[region.allocation]);
    }
  }
}

AddressSpace::Region& AddressSpace::open(int tag, const Allocation& allocation, std::uint64_t begin) {
  const Allocation::Use use = allocation.use();
  return regions_[tag] = {.allocation = &allocation,
                          .begin = begin,
                          .bytes = static_cast<std::uint64_t>(allocation.bytes()),
                          .data = allocation.data(),
                          .flags = allocation.flags(),
                          .writable = use != Allocation::Use::input && use != Allocation::Use::table};
}

void AddressSpace::keep_history(const Allocation& allocation, int granule_bytes) {
  History* history = histories_.emplace_back(allocation.bytes() / granule_bytes + 2).data();
  for (Region& region : regions_) {
    if (region.allocation != &allocation) continue;
    region.history = history;
    region.shift = std::countr_zero(static_cast<unsigned>(granule_bytes));
  }
}

void AddressSpace::clear_shared() {
  std::fill(waits_owed_.begin(), waits_owed_.end(), 0);
  signals_.start_block();
  holds_dead_values_ = false;
  for (std::size_t rank = 0; checked_ && rank < shared_.size(); ++rank) {
    const Region& region = regions_[kFirstSharedTag + rank];
    std::memset(region.flags, Allocation::kWritable, region.bytes);
    std::memset(region.history, 0, (region.bytes >> region.shift) * sizeof(History));
  }
}

void AddressSpace::access(const Request& request, const Timeline& timeline, Counters& counters,
                          std::byte** hosts) {
  const ir::Instruction& in = *request.instruction;
  const bool is_load = in.op == ir::Op::load;
  const int own_tag = kFirstSharedTag + static_cast<int>(timeline.rank);
  for (std::size_t k = 0; k < request.threads.size(); ++k) {
    const int thread = request.threads[k];
    const std::uint64_t pointer = request.pointers[k];
    const int tag = tag_of(pointer);
    const Region& region = regions_[tag];
    if (!region.holds(address_of(pointer), in.bytes)) {
      if (checked_) fail(Cause::out_of_bounds, thread, pointer, "is out of bounds");
      hosts[k] = is_load ? zeros_.data() : sink_.data();
      continue;
    }
    hosts[k] = region.data + (address_of(pointer) - region.begin);
    if (!checked_) continue;
    if ((pointer & (in.bytes - 1)) != 0) fail(Cause::misaligned, thread, pointer, "is misaligned");
    if (tag >= kFirstSharedTag && tag != own_tag) check_remote(thread, pointer, timeline);
    if (is_load) {
      check_load(in, thread, pointer, timeline);
    } else if (in.adds) {
      check_addition(in.bytes, thread, pointer);
    } else {
      check_store(in.bytes, thread, pointer, timeline);
    }
  }
  count(request, counters);
}

inline void AddressSpace::check_remote(int thread, std::uint64_t pointer, const Timeline& timeline) {
  if (timeline.waits == 0) {
    fail(Cause::remote_lifetime, thread, pointer,
         "comes before any cluster barrier: that block may not exist");
  }
  unsigned& owed = waits_owed_[tag_of(pointer) - kFirstSharedTag];
  owed = std::max(owed, timeline.arrivals + 1);
}

std::uint32_t* AddressSpace::counter(int thread, std::uint64_t pointer) const {
  if (!checked_) return nullptr;
  const Region& region = regions_[tag_of(pointer)];
  if (!region.holds(address_of(pointer), 4)) fail(Cause::out_of_bounds, thread, pointer, "is out of bounds");
  if (!region.writable) fail(Cause::stray_write, thread, pointer, "goes through a pointer that is only read");
  if (pointer % 4 != 0) fail(Cause::misaligned, thread, pointer, "is misaligned");
  const std::uint64_t offset = address_of(pointer) - region.begin;
  if (!all_have(Allocation::kDefined, region.flags + offset, 4))
    fail(Cause::unwritten_read, thread, pointer, "reads bytes that nothing has written");
  return reinterpret_cast<std::uint32_t*>(region.data + offset);
}

inline void AddressSpace::check_load(const ir::Instruction& load, int thread, std::uint64_t pointer,
                                     const Timeline& timeline) {
  const Region& region = regions_[tag_of(pointer)];
  const std::uint64_t address = address_of(pointer);
  if (region.history != nullptr) {
    const bool hinted = load.hint == CacheHint::read_only;
    const bool read_only = region.read_only || (hinted && tag_of(pointer) < kFirstSharedTag);
    for (History& history : region.history_of(address, load.bytes)) {
      if (read_only && history.write.reach != Stamp::kNobody) {
        fail(Cause::false_hint, thread, pointer, "is read-only, yet follows a write by", &history.write);
      }
      if (!timeline.follows(history.write, thread) && !signals_.follows(history.write)) {
        fail(Cause::race, thread, pointer, "races with a write by", &history.write);
      }
      Stamp reads = timeline.with_read(history.reads, thread);
      reads.read_only |= static_cast<unsigned>(read_only);
      history.reads = reads;
    }
  }
  if (region.flags && awaits_a_write(region.flags + (address - region.begin), load.bytes)) {
    fail(Cause::unwritten_read, thread, pointer, "reads bytes that nothing has written");
  }
}

inline void AddressSpace::check_store(int bytes, int thread, std::uint64_t pointer,
                                      const Timeline& timeline) {
  const Region& region = regions_[tag_of(pointer)];
  const std::uint64_t address = address_of(pointer);
  if (!region.writable) fail(Cause::stray_write, thread, pointer, "goes through a pointer that is only read");
  std::uint8_t* const flags = region.flags + (address - region.begin);
  if (!all_have(Allocation::kWritable, flags, bytes)) {
    fail(Cause::stray_write, thread, pointer, "writes bytes outside the output's elements");
  }
  mark_written(flags, bytes);
  for (History& history : region.history_of(address, bytes)) {
    // In a relay, a later kernel may overwrite what it has waited for.
    if (history.write.reach != Stamp::kNobody && region.allocation->use() == Allocation::Use::output &&
        !signals_.follows(history.write)) {
      fail(Cause::written_twice, thread, pointer, "repeats a write by", &history.write);
    }
    if (history.reads.read_only) {
      fail(Cause::false_hint, thread, pointer, "changes what was loaded as read-only by", &history.reads);
    }
    if (!timeline.follows(history.write, thread) && !signals_.follows(history.write)) {
      fail(Cause::race, thread, pointer, "races with a write by", &history.write);
    }
    if (!timeline.follows(history.reads, thread) && !signals_.follows(history.reads)) {
      fail(Cause::race, thread, pointer, "races with a read by", &history.reads);
    }
    history = {.write = timeline.now(thread), .reads = {}};
  }
}

/// Additions may meet in any order, but only in bytes that an earlier kernel has written and this one leaves
/// alone.
void AddressSpace::check_addition(int bytes, int thread, std::uint64_t pointer) const {
  const Region& region = regions_[tag_of(pointer)];
  if (!region.writable) fail(Cause::stray_write, thread, pointer, "goes through a pointer that is only read");
  const std::uint8_t* flags = region.flags + (address_of(pointer) - region.begin);
  if (!all_have(Allocation::kWritable, flags, bytes))
    fail(Cause::stray_write, thread, pointer, "writes bytes outside the output's elements");
  if (!all_have(Allocation::kDefined, flags, bytes))
    fail(Cause::unwritten_read, thread, pointer, "adds to bytes that nothing has written");
  for (const History& history : region.history_of(address_of(pointer), bytes)) {
    for (const Stamp* other : {&history.write, &history.reads}) {
      if (other->reach != Stamp::kNobody)
        fail(Cause::race, thread, pointer, "races with an access by", other);
    }
  }
}

void AddressSpace::store_dead(int thread, std::uint64_t pointer, unsigned bytes) {
  if (bytes == 0) return;
  if (tag_of(pointer) < kFirstSharedTag)
    fail(Cause::dead_value, thread, pointer, "is of a value that comes from a dead slot");
  holds_dead_values_ = true;
  const Region& region = regions_[tag_of(pointer)];
  for (; bytes != 0; bytes &= bytes - 1)
    region.flags[address_of(pointer) - region.begin + std::countr_zero(bytes)] |= Allocation::kDead;
}

unsigned AddressSpace::dead_bytes(std::uint64_t pointer, int count) const {
  if (tag_of(pointer) < kFirstSharedTag) return 0;
  const Region& region = regions_[tag_of(pointer)];
  const std::uint8_t* flags = region.flags + (address_of(pointer) - region.begin);
  unsigned bytes = 0;
  for (int k = 0; k < count; ++k) bytes |= ((flags[k] & Allocation::kDead) != 0 ? 1U : 0U) << k;
  return bytes;
}

void AddressSpace::check_prefetch(int thread, std::uint64_t pointer, int bytes) const {
  if (!checked_) return;
  if (tag_of(pointer) >= kFirstSharedTag || !regions_[tag_of(pointer)].holds(address_of(pointer), bytes)) {
    fail(Cause::out_of_bounds, thread, pointer, "is out of bounds");
  }
  if (pointer % 16 != 0 || bytes % 16 != 0) fail(Cause::misaligned, thread, pointer, "is misaligned");
}

void AddressSpace::count(const Request& request, Counters& counters) const {
  const ir::Instruction& in = *request.instruction;
  const bool is_load = in.op == ir::Op::load;
  const int tag = tag_of(request.pointers[0]);
  if (tag >= kFirstSharedTag) {
    count_shared(request.pointers, request.threads, in.bytes,
                 is_load ? counters.shared_loads : counters.shared_stores);
    return;
  }
  const Allocation* allocation = regions_[tag].allocation;
  if (allocation != nullptr && allocation->use() == Allocation::Use::registers) return;
  const bool is_table = allocation != nullptr && allocation->use() == Allocation::Use::table;
  GlobalTraffic& loads = is_table ? counters.table_loads : counters.loads;
  count_global(request.pointers, in.bytes, is_load ? loads : counters.stores);
}

void AddressSpace::fail(Cause cause, int thread, std::uint64_t pointer, const char* what,
                        const Stamp* other) const {
  const Region& region = regions_[tag_of(pointer)];
  std::string place = "an address in no buffer";
  if (region.allocation != nullptr) {
    place = fmt::format("byte {} of {} ({} bytes)", static_cast<int64_t>(address_of(pointer) - region.begin),
                        region.allocation->name(), region.bytes);
  }
  throw ThreadFault{cause, thread,
                    fmt::format("at {} {}{}", place, what, other ? " " + describe(*other) : std::string())};
}

}  // namespace heddle::sim
