#include "generator/builders/warp_slots.hpp"

#include <bit>

#include "generator/builders/index_code.hpp"

namespace heddle {

using ir::Op;
using ir::Value;

namespace {

/// Only shuffles need 64-bit values in halves. Selecting them whole is quicker to compile.
Value by_halves(Value value, const std::function<Value(Value)>& shuffle) {
  if (ir::bytes_of(value.type()) == 4) return shuffle(value);
  ir::Builder& ir = value.builder();
  return ir.add(Op::join_words, value.type(),
                {shuffle(ir.add(Op::low_word, ir::Type::i32, {value})),
                 shuffle(ir.add(Op::high_word, ir::Type::i32, {value}))});
}

}  // namespace

Value with_constant(Op op, Value a, int64_t b) { return apply(op, a, a.builder().integer(a.type(), b)); }

Value shuffle_xor(Value value, int lane_mask) {
  return by_halves(value, [&](Value word) -> Value {
    return word.builder().add(Op::shuffle_xor, word.type(), {word}, lane_mask);
  });
}

Value any_bit(Value a, int64_t mask) {
  return compare(Op::not_equal, with_constant(Op::bit_and, a, mask), a.like(0));
}

WarpSlots::WarpSlots(KernelBuilder& kernel, std::vector<Words> words)
    : ir_(kernel.ir()),
      thread_(emit(kernel, kernel.team().thread(), ir::Type::i32)),
      words_(std::move(words)) {}

void WarpSlots::rename(const Source& source) {
  const std::vector<Words> before = words_;
  for (int k = 0; k < count(); ++k) words_[k] = before[source(k)];
}

// Along a cycle, a slot's old value has just been taken when its turn comes, so it can be overwritten in
// place.
void WarpSlots::permute_if(Value condition, const Source& source) {
  const std::vector<Words> before = words_;
  std::vector<bool> done(count());
  for (int first = 0; first < count(); ++first) {
    for (int k = first, step = 0; !done[k] && source(k) != k; k = source(k), ++step) {
      done[k] = true;
      for (size_t w = 0; w < before[k].size(); ++w) {
        words_[k][w] =
            ir_.add(Op::select, before[k][w].type(), {condition, before[source(k)][w], before[k][w]},
                    step % 2 == 1 ? ir::kConditionalMove : 0);
      }
    }
  }
}

void WarpSlots::rotate(Value amount, int most, int sign) {
  for (int step = 1; step <= most; step *= 2) {
    permute_if(any_bit(amount, step),
               [&](int k) { return static_cast<int>(floor_mod(k + sign * step, count())); });
  }
}

void WarpSlots::flip(const LinearMap& map) {
  for (int step = 1; step < count(); step *= 2) {
    Value odd;
    for (int bit = 0; bit < kLaneBits; ++bit) {
      if ((map[bit] & step) == 0) continue;
      const Value is_set = any_bit(thread_, 1 << bit);
      odd = odd ? apply(Op::bit_xor, odd, is_set) : is_set;
    }
    if (odd) permute_if(odd, [&](int k) { return k ^ step; });
  }
}

// Batcher's merge exchange, as in Knuth's algorithm 5.2.2M.
void WarpSlots::sort(Keys keys) {
  const int top = static_cast<int>(std::bit_ceil(words_.size()) / 2);
  for (int p = top; p > 0; p /= 2) {
    for (int q = 2 * top, distance = p, phase = 0; q > p; q /= 2, distance = q - p, phase = p) {
      for (int k = 0; k + distance < count(); ++k) {
        if ((k & p) == phase) order(k, k + distance, keys);
      }
    }
  }
}

void WarpSlots::order(int a, int b, Keys& keys) {
  uint32_t swapping = 0;
  for (int lane = 0; lane < kWarp; ++lane) {
    if (keys[lane][a] < keys[lane][b]) continue;
    std::swap(keys[lane][a], keys[lane][b]);
    swapping |= 1U << lane;
  }
  if (swapping == 0) return;
  if (swapping == ~0U) return std::swap(words_[a], words_[b]);
  const Value lane = with_constant(Op::bit_and, thread_, kWarp - 1);
  const Value lane_bit = apply(Op::shift_left, thread_.like(1), lane).named("lane_bit");
  permute_if(any_bit(lane_bit, swapping), [&](int k) { return k == a ? b : k == b ? a : k; });
}

void WarpSlots::fetch(int slot, Value lane) {
  for (Value& word : words_[slot])
    word = by_halves(word, [&](Value half) { return ir_.add(Op::shuffle, half.type(), {half, lane}); });
}

void WarpSlots::fetch_across(int slot, int lane_mask) {
  if (lane_mask == 0) return;
  for (Value& word : words_[slot]) word = shuffle_xor(word, lane_mask);
}

}  // namespace heddle
