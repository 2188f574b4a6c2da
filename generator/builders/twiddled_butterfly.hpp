// A butterfly of any pass but a transform's first, with its twiddles: input r counts w^r times, where w is
// the forward root of order radix * period, to the power of the bins k that earlier passes have settled.
//
// Most radices multiply their inputs first. A power of two instead goes by steps of radix 2 that each take
// their share of the twiddle: even + t * odd is four multiply-adds, and even - t * odd two more. That needs
// half as many twiddles, and all of a step's follow from one by constant factors.
#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"

namespace heddle {

/// Where the twiddles between two passes come from. Each trades loads for arithmetic against the one before.
enum class TwiddleSource {
  table,     ///< One load each.
  products,  ///< A few are loaded, and the others are products of two, or of one and a constant.
  computed,  ///< Those few come from `unit_root`.
};

struct TwiddledPass {
  int64_t radix;
  TwiddleSource source;
  bool to_real = false;  ///< The inputs are the first radix / 2 + 1 bins of a real signal.

  /// How many twiddles a butterfly loads or computes.
  [[nodiscard]] int64_t fetched() const;
  /// About how many more a butterfly takes than one without twiddles, once it has fetched them.
  [[nodiscard]] double instructions() const;
};

class TwiddledButterfly {
 public:
  TwiddledButterfly(KernelBuilder& kernel, TwiddledPass pass, int64_t period, DType dtype, bool inverse,
                    long double scale);

  /// For a `k` below the period, where `live` holds.
  std::vector<Element> operator()(std::vector<Element> inputs, const Index& k, const Condition& live);

  /// w^power, as it would be for a `k` that is `shift` periods larger.
  struct Root {
    int64_t power;
    int64_t shift = 0;

    friend bool operator==(const Root&, const Root&) = default;
  };

 private:
  void fetch(const Index& k, const Condition& live);
  [[nodiscard]] std::optional<Element> fetched(Root root) const;
  [[nodiscard]] Element twiddle_of_input(int64_t r, long double scale) const;
  [[nodiscard]] Element twiddle_of_step(int64_t length, int64_t bin, long double scale) const;
  [[nodiscard]] std::vector<Element> by_steps(const std::vector<Element>& inputs, long double scale) const;

  KernelBuilder& kernel_;
  TwiddledPass pass_;
  int64_t period_;
  DType dtype_;
  bool inverse_;
  long double scale_;
  std::vector<Root> roots_;      ///< Those that are fetched...
  std::vector<Element> values_;  ///< ...and their values, for the butterfly at hand.
  int table_ = 0;
};

}  // namespace heddle
