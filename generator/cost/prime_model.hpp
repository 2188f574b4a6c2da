// The instructions for each point of a transform whose length has a large prime factor, by each method.
#pragma once

#include <cstdint>

#include "generator/choice/weights.hpp"

namespace heddle {

/// The butterflies of a plain transform on chip.
struct ButterflyFeatures {
  double instructions = 0;  ///< Each point takes so many.
  double passes = 1;
  bool has_odd_radices = false;
  bool has_large_radix = false;
};

struct PrimeFeatures {
  static constexpr std::string_view kModel = "primes";

  enum class Method : std::uint8_t { butterflies, rader, bluestein };

  Method method = Method::butterflies;
  bool real = false;
  /// These are of the whole length, or of one of the two transforms of a convolution.
  ButterflyFeatures butterflies;

  double convolved_length = 0;
  double padded_length = 0;
  double room = 0;  ///< So many points fit a block.

  /// Unless this is 1, the small factors make a digit of their own, before the convolution.
  double small_radix = 1;
  double small_branches = 1;  ///< So many of that digit's values are convolved.
  ButterflyFeatures small_butterflies;
  bool is_one_trip = true;
};

double cost_of(const PrimeFeatures& features, const Weights& weights);

}  // namespace heddle
