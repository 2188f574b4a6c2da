// The slots of a warp's lanes, and the moves from which exchanges by shuffles are made. Registers cannot be
// indexed, so a reordering that differs from lane to lane is a network of selects.
#pragma once

#include <array>

#include "generator/builders/kernel_builder.hpp"

namespace heddle {

inline constexpr int kLaneBits = 5;
static_assert(kWarp == 1 << kLaneBits);

/// What one slot holds: a word of narrow elements, a number, or the two parts of a complex one.
using Words = ir::Values;

/// A function of the lane's number that is linear over XOR, given by its value for each bit.
using LinearMap = std::array<int, kLaneBits>;

ir::Value with_constant(ir::Op op, ir::Value a, int64_t b);
ir::Value any_bit(ir::Value a, int64_t mask);
/// The value in the lane whose number is this one's XOR the mask.
ir::Value shuffle_xor(ir::Value value, int lane_mask);

class WarpSlots {
 public:
  using Source = std::function<int(int)>;
  using Keys = std::array<std::vector<int>, kWarp>;

  WarpSlots(KernelBuilder& kernel, std::vector<Words> words);

  [[nodiscard]] int count() const { return static_cast<int>(words_.size()); }
  /// Its low bits are the lane's number, and shuffles ignore the others.
  [[nodiscard]] ir::Value thread() const { return thread_; }
  [[nodiscard]] std::vector<Words> release() { return std::move(words_); }

  /// Slot k takes what slot `source(k)` holds, at no cost.
  void rename(const Source& source);
  /// Slot k takes slot (k + sign * amount) mod count, for an amount of at most `most`.
  void rotate(ir::Value amount, int most, int sign);
  /// Slot k takes slot k ^ map(lane).
  void flip(const LinearMap& map);
  /// Sorts each lane's slots by that lane's keys.
  void sort(Keys keys);

  /// The slot takes what it holds in another lane: the one given, or this lane's number XOR the mask.
  void fetch(int slot, ir::Value lane);
  void fetch_across(int slot, int lane_mask);

 private:
  void permute_if(ir::Value condition, const Source& source);
  void order(int a, int b, Keys& keys);

  ir::Builder& ir_;
  ir::Value thread_;
  std::vector<Words> words_;
};

}  // namespace heddle
