// Sharing the work of a transform among trips through memory.
//
// Axes are taken in order, and each digit by digit from the top. A trip takes as many whole axes as pay, and
// may end with the top digit of one more. If it does not hold the array's rows, it needs columns side by
// side, and its tile grows with their width.
#pragma once

#include "generator/choice/chooser.hpp"
#include "generator/graph/step.hpp"
#include "generator/target.hpp"

namespace heddle {

/// Below this many bytes, what lies inside an axis is too narrow to serve as its columns.
inline constexpr double kNarrowBytes = 128;

struct TripAxis {
  int axis;
  int64_t length;
  double inner_elements;  ///< Between neighbours along the axis.
  bool real = false;
};

/// One digit of one axis: a leg of a trip.
struct Leg {
  int axis;
  int64_t radix;
  Step::Transform::Trip trip = Step::Transform::Trip::if_it_fits;
  bool rader = false;
  int64_t padded_length = 0;  ///< For Bluestein's algorithm.
};

using Legs = std::vector<Leg>;

/// What stands around a transform, and could share a trip with it.
struct TripContext {
  bool returns = false;      ///< The inverse transform.
  bool reduces = false;      ///< A reduction after that inverse, which shares the mirror of the first trip.
  bool has_partner = false;  ///< Before it, a map brings a second large array to its first trip.
  int64_t components = 1;    ///< Maps that mix so many entries of another axis.
  bool is_mirrored = false;  ///< The trips are taken in reverse, so that trip is the first.
  /// Before it, a source whose neighbours in memory lie along this axis, and not along the last.
  std::optional<int> source_axis = {};
  /// It has to work in place, which it cannot if one trip leaves digits of an axis to the next.
  bool is_in_place = false;
  /// The axes before its own make a batch that exceeds L2, of entries that suit a relay.
  bool suits_relay = false;
};

/// Best first, with the time of each in copies of the array. No length has a large prime factor.
std::vector<Candidate<Legs>> plan_trips(const std::vector<TripAxis>& axes, DType dtype,
                                        const TripContext& context, const Target& target);

/// The same trips, last first: what an inverse transform does to meet the forward one.
Legs mirrored(const Legs& legs);

/// Its line is like `512 x 4 | 128`.
Answer answer_of(const Legs& legs);

}  // namespace heddle
