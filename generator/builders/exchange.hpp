// The exchange builder: turns one placement of a tile's elements into another, by the cheapest means that
// can.
//
// If each thread already holds what it wants, registers are renamed. Elements that stay within their warp may
// go by shuffles. Otherwise they are written to shared memory and read back by their coordinates, so the
// reader may take any of them, any number of times. In a cluster they are written straight into the block
// that will read them.
#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"
#include "generator/builders/stage.hpp"
#include "generator/layout/shared_layout.hpp"

namespace heddle {

/// The elements that an exchange moves.
struct ExchangeSpace {
  DType dtype = DType::float32;
  /// Orders in which a block's elements may lie in its shared memory: lists of digits, fastest first.
  std::vector<std::vector<Digit>> orders;
  /// In a cluster, the digits that say which block reads an element.
  std::vector<Digit> rank_digits;
  /// The layout that the elements were read from, by the same coordinates. Where that is kept, each thread
  /// writes where it has read, and need not wait for the others.
  std::optional<SharedLayout> previous = {};
  /// What will be wanted in later exchanges by these coordinates, so that they can keep this one's.
  std::vector<std::vector<Site>> later = {};
  /// Whether to use shuffles in place of shared memory, where they can do the job.
  bool by_shuffles = false;
  bool may_pad = true;
};

/// One for each kernel, since it tracks which threads have used which shared memory.
class Exchanger {
 public:
  /// Complex elements that would need more than `shared_bytes` travel in two halves, real parts first.
  Exchanger(KernelBuilder& kernel, int64_t shared_bytes) : kernel_(kernel), shared_bytes_(shared_bytes) {}

  /// The elements at `wanted`, each of which is held where it is live.
  std::vector<Element> exchange(const ExchangeSpace& space, const std::vector<Item>& held,
                                const std::vector<Site>& wanted);

  /// Takes the elements of some slots, from `first` on.
  using Consumer = std::function<void(size_t first, std::vector<Element>)>;
  /// The same through shared memory, a batch of slots at a time, so that few are in registers at once.
  void stream(const ExchangeSpace& space, const std::vector<Item>& held, const std::vector<Site>& wanted,
              size_t batch, const Consumer& consume);

  /// That of the latest exchange, if it went through shared memory.
  [[nodiscard]] const std::optional<SharedLayout>& last_layout() const { return last_layout_; }

  /// Tells the cluster that this block's shared memory is free, ahead of an exchange that crosses blocks. The
  /// earlier that is said, the less the others wait.
  void release_to_cluster();
  /// The same, and cheaper, before the kernel has touched any memory.
  void announce_start();
  /// Takes note of a load from memory that another thread will store to.
  void note_load() { has_met_ = false; }
  /// Makes sure that the whole block has passed some barrier since the last such load.
  void meet_once();
  /// Takes note that the code from here on is repeated, so that any thread may have used any shared memory.
  void begin_turn() { users_unknown_ = true; }

  /// Says whether exchanges are to be recorded as stages, which they are at first.
  void set_recording(bool is_on) { records_ = is_on; }

 private:
  struct Passage;

  std::optional<std::vector<Element>> rename(const std::vector<Item>& held, const std::vector<Site>& wanted);
  /// Chooses the layout, and records the stage.
  Passage plan_passage(const ExchangeSpace& space, const std::vector<Item>& held,
                       const std::vector<Site>& wanted);
  void write_locally(const Passage& passage, const ir::Values& values);
  void write_across_cluster(const Passage& passage, const ir::Values& values);
  void await_others(const Passage& passage, int side);
  void barrier(ir::Op kind);

  KernelBuilder& kernel_;
  int64_t shared_bytes_;
  std::optional<SharedLayout> last_layout_;
  /// For each word of shared memory, the warp that has used it since the last block barrier.
  std::vector<int8_t> user_of_word_;
  bool users_unknown_ = false;
  bool released_ = false;
  bool has_met_ = false;
  bool records_ = true;
};

}  // namespace heddle
