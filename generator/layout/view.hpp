// Views: the index maps from which every reordering op is made.
//
// A view says which element of its source each element of its result is. Read that way, any view folds into
// a load. One that repeats no element and invents none can be read the other way too, and folds into a store.
// A chain of views is never merged as such: applying it to symbolic coordinates cancels what can cancel.
#pragma once

#include <variant>

#include "generator/layout/condition.hpp"
#include "generator/spec/spec.hpp"

namespace heddle {

struct View {
  struct Reshape {};
  struct Permute {
    std::vector<int> axes;
  };
  /// to[i] = from[start + i * step]
  struct Stride {
    int axis;
    Size start;
    int64_t step;
  };
  /// to[(i + shift + the coordinates along `skew_axes`) mod n] = from[i]
  struct Rotate {
    int axis;
    Size shift;
    std::vector<int> skew_axes;
  };
  /// The elements at even positions, and then those at odd ones backwards: 0 2 4 5 3 1. Or the inverse of
  /// that.
  struct Unweave {
    int axis;
    bool inverse = false;
  };
  /// With a constant and nothing before, it also crops a source that turns out longer than the result.
  using Pad = spec::Pad;
  using Frame = spec::Frame;
  /// to[i, k] = from[i + the last k - k, k], along `axis` and the next.
  struct Shear {
    int axis;
  };
  /// As in numpy: new axes in front, and axes of extent 1 stretched.
  struct Broadcast {};

  using Action = std::variant<Reshape, Permute, Stride, Rotate, Unweave, Pad, Frame, Shear, Broadcast>;

  Action action;
  Shape from;
  Shape to;
};

View permuted(const Shape& from, std::vector<int> axes);

/// The source of the result's element at `at`; not live where the result is a constant of padding.
Site source_of(const View& view, const Coordinates& at);

bool has_inverse(const View& view);

/// Where the source's element at `at` goes; not live where it is dropped. The view must have an inverse.
Site destination_of(const View& view, const Coordinates& at);

/// Its start, shift or leading margin, if it has one.
Size* displacement_of(View& view);
/// Whether that is the same at every launch.
bool is_fixed(View view);

/// The one axis that a view reads and changes, or -1 if there is no such axis.
int only_axis_of(const View& view);

}  // namespace heddle
