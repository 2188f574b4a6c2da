#pragma once

#include <cmath>
#include <initializer_list>
#include <utility>
#include <vector>

#include "runtime/reference/random.hpp"

namespace heddle::reference {

/// Random choices that are the same under every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : seed_(random_word(seed, 0)) {}

  uint64_t word() { return random_word(seed_, rolls_++); }
  /// Both ends included.
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(word() % static_cast<uint64_t>(most - least + 1));
  }
  /// Each doubling is as likely as any other.
  int64_t spread_between(int64_t least, int64_t most) {
    const double fraction = std::ldexp(static_cast<double>(word() >> 11), -53);
    return std::llround(static_cast<double>(least) *
                        std::pow(static_cast<double>(most) / static_cast<double>(least), fraction));
  }
  bool percent(int chance) { return between(0, 99) < chance; }

  template <class T>
  T one_of(const std::vector<T>& options) {
    return options[word() % options.size()];
  }
  template <class T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[word() % options.size()];
  }

  /// Of 0 to count - 1.
  std::vector<int64_t> permutation(size_t count) {
    std::vector<int64_t> order;
    for (size_t i = 0; i < count; ++i) {
      order.push_back(static_cast<int64_t>(i));
      std::swap(order[i], order[word() % (i + 1)]);
    }
    return order;
  }

 private:
  uint64_t seed_;
  uint64_t rolls_ = 0;
};

}  // namespace heddle::reference
