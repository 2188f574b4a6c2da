// One thread block. It executes each instruction for all of its threads before the next; a branch or a loop
// narrows the set of threads whose accesses take effect.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/simulator/address_space.hpp"
#include "runtime/simulator/dead_values.hpp"

namespace heddle::sim {

class Block {
 public:
  Block(const ir::Function& kernel, const Code& code, AddressSpace& memory, Counters& counters);

  void start(int64_t index);
  /// Runs until it ends, or comes to wait for a cluster barrier beyond the first `completed`.
  void resume(unsigned completed);

  [[nodiscard]] bool finished() const { return next_ == code_.instructions.size(); }
  [[nodiscard]] bool can_resume(unsigned completed) const;
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }

 private:
  /// The active lanes of each warp, as bits.
  using Mask = std::array<std::uint32_t, kWarp>;

  template <class T>
  T* column(int index) {
    return reinterpret_cast<T*>(storage_.data() + static_cast<std::size_t>(index) * warps_ * kWarp);
  }
  [[nodiscard]] const Mask& active() const { return masks_[depth_]; }
  std::uint32_t lanes_where(int boolean_column, int warp);

  void execute(const Decoded& step);
  void compute(ColumnFunction function, const Decoded& step, std::int64_t immediate);
  void branch(const Decoded& step);
  void enter_loop(const Decoded& step);
  void begin_turn(const Decoded& loop);
  [[nodiscard]] int64_t turns_of(const Decoded& loop, int thread);
  void carry(const Decoded& step);
  void count_active_warps();
  void barrier(ir::Op op);
  void arrive(const Decoded& step);
  void shuffle(const Decoded& step);
  void point_at_remote(const Decoded& step);
  void prefetch(const Decoded& step);
  void use_counter(const Decoded& step);
  void access(const Decoded& step);
  template <class Word, int kBytes>
  void move(const Decoded& step, std::span<const int> threads, std::byte* const* hosts);
  void move_dead_values(const Decoded& step, int warp, const Request& request);
  [[nodiscard]] Fault locate(const ThreadFault& fault, const Decoded& step) const;

  const ir::Function& kernel_;
  const Code& code_;
  AddressSpace& memory_;
  Counters& counters_;
  int warps_;
  std::vector<std::uint64_t> storage_;
  DeadValues dead_;
  std::vector<Mask> masks_;     ///< One per depth of branches and loops.
  std::vector<int64_t> turns_;  ///< Likewise: the turn that a loop is at.
  int depth_ = 0;
  int active_warps_ = 0;
  std::size_t next_ = 0;
  bool reached_out_ = false;  ///< Whether it has accessed another block since its last arrival.
  Timeline timeline_;
};

}  // namespace heddle::sim
