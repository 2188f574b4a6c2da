// The memory that one launch can reach, with the shadow state that judges each access to it.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "runtime/simulator/decode.hpp"
#include "runtime/simulator/launch.hpp"
#include "runtime/simulator/order.hpp"
#include "runtime/simulator/pointer.hpp"
#include "runtime/simulator/signals.hpp"

namespace heddle::sim {

/// One load, store or prefetch, as made by the active threads of one warp.
struct Request {
  const ir::Instruction* instruction = nullptr;
  std::span<const int> threads;
  std::span<const std::uint64_t> pointers;
};

/// A `Fault` that does not yet know its kernel, block and instruction.
struct ThreadFault {
  Fault::Cause cause;
  int thread;
  std::string what;
};

class AddressSpace {
 public:
  AddressSpace(const ir::Function& kernel, const std::vector<KernelArgument>& arguments, const Code& code,
               bool checked);

  /// The value of each parameter: a number's bits, or a tagged pointer.
  static std::vector<std::uint64_t> tag_pointers(const std::vector<KernelArgument>& arguments);

  /// Gives the cluster that is about to start fresh shared memory.
  void clear_shared();
  /// How many cluster barriers the block of this rank must pass, for the sake of those that accessed it.
  [[nodiscard]] unsigned waits_owed(int rank) const { return waits_owed_[rank]; }

  /// A counter of the IR; null if nothing is checked.
  std::uint32_t* counter(int thread, std::uint64_t pointer) const;
  [[nodiscard]] Signals& signals() { return signals_; }

  /// Checks, records and counts a load or a store, and gives the host address for each of its threads.
  void access(const Request& request, const Timeline& timeline, Counters& counters, std::byte** hosts);
  [[nodiscard]] bool is_checked() const { return checked_; }
  /// Takes note of the dead bytes among those just stored at `pointer`, a bit for each.
  void store_dead(int thread, std::uint64_t pointer, unsigned bytes);
  [[nodiscard]] bool holds_dead_values() const { return holds_dead_values_; }
  /// A bit for each of the `count` bytes just loaded from there.
  [[nodiscard]] unsigned dead_bytes(std::uint64_t pointer, int count) const;
  void check_prefetch(int thread, std::uint64_t pointer, int bytes) const;

 private:
  /// What the pointers with one tag may reach.
  struct Region {
    const Allocation* allocation = nullptr;
    std::uint64_t begin = 0;  ///< The address of the allocation's first byte.
    std::uint64_t bytes = 0;
    std::byte* data = nullptr;
    std::uint8_t* flags = nullptr;
    /// Of each 2^shift aligned bytes; null if the kernel cannot write to the allocation.
    History* history = nullptr;
    int shift = 0;
    bool writable = false;
    bool read_only = false;  ///< The compiler may take it that nothing writes what this pointer reads.

    [[nodiscard]] bool holds(std::uint64_t address, std::uint64_t size) const {
      return size <= bytes && address - begin <= bytes - size;
    }
    [[nodiscard]] std::span<History> history_of(std::uint64_t address, int size) const {
      return {history + ((address >> shift) - (begin >> shift)), static_cast<std::size_t>(size) >> shift};
    }
  };

  Region& open(int tag, const Allocation& allocation, std::uint64_t begin);
  void keep_history(const Allocation& allocation, int granule_bytes);
  void check_remote(int thread, std::uint64_t pointer, const Timeline& timeline);
  void check_load(const ir::Instruction& load, int thread, std::uint64_t pointer, const Timeline& timeline);
  void check_store(int bytes, int thread, std::uint64_t pointer, const Timeline& timeline);
  void check_addition(int bytes, int thread, std::uint64_t pointer) const;
  void count(const Request& request, Counters& counters) const;
  [[noreturn]] void fail(Fault::Cause cause, int thread, std::uint64_t pointer, const char* what,
                         const Stamp* other = nullptr) const;

  bool checked_;
  bool holds_dead_values_ = false;
  std::array<Region, kTags> regions_;
  std::deque<Allocation> shared_;
  std::vector<LazyArray<History>> histories_;
  std::vector<unsigned> waits_owed_;
  Signals signals_;
  std::array<std::byte, 16> zeros_{};  ///< What an unchecked access to nowhere reads...
  std::array<std::byte, 16> sink_{};   ///< ...and writes.
};

}  // namespace heddle::sim
