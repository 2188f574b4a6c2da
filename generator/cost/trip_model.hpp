// The time of a transform's trips through memory, in copies of the array, before any kernel has a schedule.
#pragma once

#include <vector>

#include "generator/choice/weights.hpp"

namespace heddle {

/// One trip. It will take the cheapest of its `tiles`.
struct TripFeatures {
  struct Cluster {
    double blocks = 0;
    bool scattered = false;  ///< Its blocks send each other less than whole lines.
  };

  /// The trip's points, with some number of columns side by side.
  struct Tile {
    double bytes = 0;
    double row_bytes = 0;    ///< The columns take these, or 0 if the tile is contiguous.
    bool straddles = false;  ///< Its rows start off a sector.
    double waste = 1;        ///< All tiles together have this many columns for each of the array's.
    bool prefetched = false;
    std::vector<Cluster> clusters;  ///< Any of these can hold a tile that fits no block.
  };

  double capacity = 0;        ///< One block can transform so many bytes.
  bool splits = false;        ///< It leaves digits of an axis to the next trip.
  bool transposes = false;    ///< It puts the digits in order as it stores, or turns its source's rows.
  bool turns_back = false;    ///< It is also the first trip of the inverse transform.
  double spare_branches = 0;  ///< A real digit keeps this share of its branches beyond half.
  double components = 1;      ///< A map mixes so many of its tiles, on chip if they fit there together.
  bool reduces = false;       ///< On the way back, it loops for a reduction.
  bool is_crowded = false;    ///< It does that, or loads a second large array, and so lacks registers.
  bool is_relayed = false;    ///< It will likely run in a relay with the other trips.
  /// It ends a lone power of two, in a relay. One cluster would be nearly as fast, and need no workspace.
  bool rivals_cluster = false;
  bool is_double = false;
  bool is_real = false;  ///< Its first digit is.
  bool has_several_axes = false;
  double passes = 1;  ///< The fewest that its digits allow.
  double bits = 1;    ///< The logarithm of its points.
  bool has_odd_radices = false;
  std::vector<Tile> tiles;
};

/// It is infinite if the trip has no tile.
double cost_of(const TripFeatures& trip, const TripWeights& weights);

struct TripsFeatures {
  static constexpr std::string_view kModel = "trips";

  std::vector<TripFeatures> trips;
};

double cost_of(const TripsFeatures& plan, const Weights& weights);

}  // namespace heddle
