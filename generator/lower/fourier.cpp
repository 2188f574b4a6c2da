// An axis of length n1 * n2 is reshaped to [n1, n2], transformed along n1, twiddled, and transformed along
// n2, which leaves its digits in reverse order (Bailey's four steps, with the last put off). A real axis has
// a real top digit, and its bins are folded into the stored half at the end: see FoldedBin.
#include "generator/lower/fourier.hpp"

#include <fmt/core.h>

#include <cmath>

#include "generator/lower/bluestein.hpp"
#include "generator/lower/primes.hpp"
#include "generator/lower/symbolic.hpp"
#include "generator/lower/unfolding.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

using TransformKind = Step::Transform::Kind;

bool is_halved(const spec::Transform& transform, int axis) {
  return transform.real && axis == transform.axes.back();
}

int64_t length_of(const spec::Transform& transform, int axis) {
  return transform.lengths[std::ranges::find(transform.axes, axis) - transform.axes.begin()];
}

int64_t input_extent(const spec::Transform& transform, int axis) {
  const int64_t length = length_of(transform, axis);
  return transform.inverse && is_halved(transform, axis) ? length / 2 + 1 : length;
}

Legs legs_along(const Legs& legs, int axis) {
  Legs own;
  std::ranges::copy_if(legs, std::back_inserter(own), [&](const Leg& leg) { return leg.axis == axis; });
  return own;
}

bool is_convolution(const Leg& leg) { return leg.rader || leg.padded_length != 0; }

/// The radix of a halved axis's real digit. A convolution has none, and is done as if on complex data.
int64_t real_radix(const spec::Transform& transform, const Legs& own) {
  const Leg& leg = transform.inverse ? own.back() : own.front();
  return is_convolution(leg) ? 1 : leg.radix;
}

double elements_inside(const Shape& shape, int axis) {
  return std::max(element_count(Shape(shape.begin() + axis + 1, shape.end())).typical(), 1.0);
}

void take_real_part(Chain& chain) {
  const DType precision = component_of(chain.dtype());
  chain.add(real(Symbolic::operand(0, spec::NumberKind::complex)).as_map(precision), chain.shape(),
            precision);
}

}  // namespace

bool undoes(const spec::Transform& second, const spec::Transform& first) {
  return second.axes == first.axes && second.lengths == first.lengths && second.real == first.real &&
         second.inverse != first.inverse;
}

long double scale_of(const spec::Transform& transform) {
  long double points = 1;
  for (const int64_t length : transform.lengths) points *= length;
  if (transform.norm == spec::Norm::ortho) return 1 / std::sqrt(points);
  return transform.inverse == (transform.norm == spec::Norm::backward) ? 1 / points : 1;
}

/// Guesses at what `relay_room` will find, for a spectrum of that shape.
bool Fourier::suits_relay(const spec::Transform& transform, const Shape& shape, bool returns) const {
  constexpr double kShareWithRing = 1.0 / 16;
  constexpr double kShareWithout = 1.0 / 5;
  // The output has no room for a spectrum that becomes real, or whose digits must be put in order.
  const bool needs_ring =
      returns ? transform.real : transform.axes.size() == 1 || (transform.real && transform.inverse);
  const double cache = lowering_.target.cache_bytes;
  const auto bytes_from = [&](int axis) {
    return element_count(Shape(shape.begin() + axis, shape.end())).typical() * bytes_of(dtype_);
  };
  return bytes_from(0) > cache && bytes_from(std::ranges::min(transform.axes)) <=
                                      cache * (needs_ring ? kShareWithRing : kShareWithout);
}

/// In the order of a forward transform: the halved axis, then from the innermost out.
Legs Fourier::plan(const spec::Transform& transform, TripContext context) {
  context.is_mirrored = transform.real && transform.inverse;
  std::vector<int> order = transform.axes;
  std::ranges::sort(order, std::greater(),
                    [&](int axis) { return std::pair(is_halved(transform, axis), axis); });
  const auto choose = [&](const std::vector<Candidate<Legs>>& candidates) {
    ensure(!candidates.empty(), "a transform can be cut into trips");
    return lowering_.chooser.choose(candidates);
  };
  Legs legs;
  std::vector<TripAxis> smooth;
  const auto plan_smooth = [&] {
    if (smooth.empty()) return;
    std::ranges::copy(choose(plan_trips(smooth, dtype_, context, lowering_.target)),
                      std::back_inserter(legs));
    smooth.clear();
    context.source_axis.reset();
  };
  Shape shape = axes_.shape();
  for (const int axis : order)
    shape[axis] = length_of(transform, axis) / (is_halved(transform, axis) ? 2 : 1) +
                  (is_halved(transform, axis) ? 1 : 0);
  context.suits_relay =
      !context.reduces && !context.has_partner && suits_relay(transform, shape, context.returns);
  for (const int axis : order) {
    const TripAxis along{axis, length_of(transform, axis), elements_inside(shape, axis),
                         is_halved(transform, axis)};
    if (along.length == 1) continue;
    const Legs method =
        is_smooth(along.length, dtype_) ? Legs() : choose(plan_primes(along, dtype_, lowering_.target));
    if (method.empty() || !is_convolution(method.back())) {
      smooth.push_back(along);
    } else {
      plan_smooth();
      legs.insert(legs.end(), method.begin(), method.end());
    }
  }
  plan_smooth();
  return legs;
}

PlannedTransform Fourier::add(const spec::Transform& transform, long double scale, const TripContext& context,
                              const PlannedTransform& before) {
  for (const int axis : transform.axes) {
    // Cropping comes first and padding last, so that no trip moves more than it must.
    const int64_t extent = input_extent(transform, axis);
    if (extent < axes_.shape()[axis].range().most || extent == 1) chain_.resize(axes_.merge(axis), extent);
  }
  const bool meets_last = !before.legs.empty() && undoes(transform, before.transform);
  Legs legs = meets_last ? before.legs : plan(transform, context);
  if (meets_last || (transform.real && transform.inverse)) legs = mirrored(legs);
  add_legs(transform, legs, scale);
  return {transform, std::move(legs)};
}

void Fourier::add_by(const spec::Transform& transform, const Legs& legs) {
  add_legs(transform, transform.real && transform.inverse ? mirrored(legs) : legs, scale_of(transform));
}

void Fourier::add_legs(const spec::Transform& transform, const Legs& legs, long double scale) {
  ensure(!legs.empty() || scale == 1, "a transform that scales has a leg to do it");
  for (size_t i = 0; i < legs.size(); ++i) {
    // Views between two transforms would cost an exchange or a cut, so a trip's axes are all prepared at its
    // start.
    const auto continues = [&](size_t j) {
      return j < legs.size() && legs[j].trip == Step::Transform::Trip::continues;
    };
    for (size_t j = i; !continues(i) && (j == i || continues(j)); ++j) {
      if (j == 0 || legs[j - 1].axis != legs[j].axis) prepare(transform, legs[j].axis, legs);
    }
    add_leg(transform, legs, i, i + 1 == legs.size() ? scale : 1);
  }
  if (!transform.real || !transform.inverse || transform.lengths.back() == 1) chain_.cast(dtype_);
  if (transform.real && transform.inverse && is_complex(chain_.dtype())) take_real_part(chain_);
  if (transform.real && !transform.inverse) make_end_bins_real(transform);
}

void Fourier::make_end_bins_real(const spec::Transform& transform) {
  Step::RealBins bins;
  for (const int axis : transform.axes)
    bins.axes.push_back({axes_.spec_axis(axis).weights, length_of(transform, axis)});
  chain_.add_pointwise(std::move(bins));
}

/// Pads the axis and splits it into its digits.
void Fourier::prepare(const spec::Transform& transform, int axis, const Legs& legs) {
  const Legs own = legs_along(legs, axis);
  const int64_t extent = input_extent(transform, axis);
  if (axes_.shape()[axis] != extent) chain_.resize(axes_.merge(axis), extent);
  Shape digits;
  for (const Leg& leg : own) digits.emplace_back(leg.radix);
  if (transform.inverse && is_halved(transform, axis)) {
    const int64_t length = length_of(transform, axis);
    const int64_t radix = real_radix(transform, own);
    if (radix > 1) digits.back() = radix / 2 + 1;
    if (radix < length) unfold(axis, length, radix, digits);
  }
  if (axes_.digit_extents(axis) != digits) axes_.regroup(axis, digits);
}

void Fourier::unfold(int axis, int64_t length, int64_t radix, const Shape& digits) {
  const Step::Fold fold{axes_.merge(axis), radix, length};
  chain_.cast(dtype_);
  if (const std::optional<Chain> bins = without_fold(chain_, fold, {digits.rbegin(), digits.rend()})) {
    chain_ = *bins;
    axes_.note_digits(axis, static_cast<int>(digits.size()));
    return axes_.reverse_digits(axis);
  }
  Shape unfolded = chain_.shape_with(fold.axis, radix / 2 + 1);
  unfolded.insert(unfolded.begin() + fold.axis, length / radix);
  chain_.add(Step::Unfold{fold}, unfolded, dtype_);
  axes_.note_digits(axis, 2);
}

void Fourier::add_leg(const spec::Transform& transform, const Legs& legs, size_t number, long double scale) {
  const Leg& leg = legs[number];
  const Legs own = legs_along(legs, leg.axis);
  const auto digit = static_cast<size_t>(std::count_if(
      legs.begin(), legs.begin() + number, [&](const Leg& other) { return other.axis == leg.axis; }));
  const int position = axes_.digits(leg.axis)[digit];
  Step::Transform step{position, leg.radix, transform.inverse, TransformKind::complex,
                       scale,    leg.rader, leg.trip};

  const bool is_real = is_halved(transform, leg.axis) && !is_convolution(leg) &&
                       digit == (transform.inverse ? own.size() - 1 : 0);
  chain_.cast(is_real && !transform.inverse ? component_of(dtype_) : dtype_);
  if (leg.padded_length != 0) {
    add_bluestein(chain_, step, leg.padded_length, lowering_);
  } else if (!is_real) {
    chain_.add_pointwise(step);
  } else if (transform.inverse) {
    step.kind = TransformKind::to_real;
    chain_.add(step, chain_.shape_with(position, leg.radix), component_of(dtype_));
  } else {
    step.kind = TransformKind::from_real;
    chain_.add(step, chain_.shape_with(position, leg.radix / 2 + 1), dtype_);
  }
  if (digit + 1 < own.size()) return add_twiddle(transform, leg.axis, own, digit);
  const bool precedes_trip =
      number + 1 < legs.size() && legs[number + 1].trip != Step::Transform::Trip::continues;
  finish(transform, leg.axis, own, precedes_trip);
}

void Fourier::add_twiddle(const spec::Transform& transform, int axis, const Legs& own, size_t digit) {
  const std::vector<int>& digits = axes_.digits(axis);
  Step::Twiddle twiddle{digits[digit], std::vector<Size>(chain_.shape().size()), 1, transform.inverse};
  for (size_t later = own.size() - 1; later > digit; --later) {
    twiddle.weights[digits[later]] = twiddle.order;
    twiddle.order *= own[later].radix;
  }
  twiddle.order *= own[digit].radix;
  chain_.add_pointwise(twiddle);
}

void Fourier::finish(const spec::Transform& transform, int axis, const Legs& own, bool precedes_trip) {
  axes_.reverse_digits(axis);
  const int64_t length = length_of(transform, axis);
  if (is_halved(transform, axis) && !transform.inverse) {
    const int64_t radix = real_radix(transform, own);
    if (radix == 1) chain_.resize(axes_.merge(axis), length / 2 + 1);
    if (radix == 1 || radix == length) return;
    axes_.regroup(axis, {length / radix, radix / 2 + 1});
    const int position = axes_.digits(axis).front();
    Shape folded = chain_.shape_with(position, length / 2 + 1);
    folded.erase(folded.begin() + position + 1);
    chain_.add(Step::Fold{position, radix, length}, folded, dtype_);
    axes_.note_digits(axis, 1);
  } else if (precedes_trip && elements_inside(axes_.shape(), axis) * bytes_of(dtype_) < kNarrowBytes) {
    // Later trips take their columns from this axis, so they need it in order.
    axes_.merge(axis);
  }
}

}  // namespace heddle
