// A rough count of the instructions for each point that passes take. It picks the few radices for which whole
// schedules are made.
#pragma once

#include <vector>

#include "generator/choice/weights.hpp"

namespace heddle {

struct PassFeatures {
  /// The pass takes one radix of each line.
  struct Line {
    double instructions = 0;  ///< Its butterflies take so many for each point.
    double twiddled = 0;      ///< This share of the points is multiplied by a twiddle.
  };

  /// The first and the last pass leave the low digits of a row to the lanes, and those should be many.
  struct End {
    double row_bytes = 0;
    bool is_ragged = false;  ///< The rows are no whole sectors.
    bool loads = false;
  };

  double points = 1;
  double imbalance = 0;       ///< This is the logarithm of its points over an even share for each pass.
  double spare_branches = 0;  ///< A real pass keeps this share of branches beyond half.
  std::vector<Line> lines;
  std::vector<End> ends;
};

double cost_of(const PassFeatures& pass, const RadixWeights& weights);

struct RadixFeatures {
  static constexpr std::string_view kModel = "radices";

  std::vector<PassFeatures> passes;
};

double cost_of(const RadixFeatures& radices, const Weights& weights);

}  // namespace heddle
