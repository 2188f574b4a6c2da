// One axis at a time, of length N, after Makhoul (1980). `unweave` takes 0 1 2 3 4 5 to 0 2 4 5 3 1, and
// w = exp(-i pi / 2N).
//
//     type 1          the real part of the rfft of the even extension, which has a length of 2N - 2
//     type 2          y[k] - i y[N - k] = 2 w^k rfft(unweave(x))[k]
//     type 3          the same backwards
//     type 4, even N  y[2k] - i y[N - 1 - 2k] = 2 w^2k fft((x[2n] + i x[N - 1 - 2n]) w^(2n + 1/2))[k]
//     type 4, odd N   type 2 of x times the signs + - - +, with w^(k + N/2) for w^k, and rotated by N/2
//
// A sine transform of type 2, 3 or 4 is the cosine transform with one side reversed and the other's signs
// alternating. That of type 1 is the imaginary part of an rfft of length 2N + 2.
#include "generator/lower/cosine.hpp"

#include <cmath>
#include <numbers>

#include "generator/lower/maps.hpp"
#include "generator/lower/symbolic.hpp"

namespace heddle {
namespace {

/// One thread takes a shorter row whole, so its loads need no help to form vectors.
constexpr int64_t kShortestLandedRow = 17;

void add_parts_axis(Chain& chain) {
  Shape shape = chain.shape();
  shape.emplace_back(2);
  chain.add(Step::AsReal{}, shape, component_of(chain.dtype()));
}

class CosineLowerer {
 public:
  CosineLowerer(Axes& axes, const spec::Cosine& cosine, size_t listed, const spec::Pipeline& pipeline,
                const Lowering& lowering, int& hoisted)
      : axes_(axes),
        cosine_(cosine),
        axis_(cosine.axes[listed]),
        length_(cosine.lengths[listed]),
        pipeline_(pipeline),
        lowering_(lowering),
        hoisted_(hoisted) {}

  void lower() {
    chain().resize(position(), length_);
    const int type =
        cosine_.inverse && (cosine_.type == 2 || cosine_.type == 3) ? 5 - cosine_.type : cosine_.type;
    if (type == 1) return cosine_.sine ? add_sine_type_1() : add_cosine_type_1();
    if (cosine_.sine) type == 2 ? negate_where(i() & int64_t{1}) : flip();
    type == 2          ? add_type_2()
    : type == 3        ? add_type_3()
    : length_ % 2 == 0 ? add_even_type_4()
                       : add_odd_type_4();
    if (cosine_.sine) type == 2 ? flip() : negate_where(i() & int64_t{1});
    if (lands_) chain().add_pointwise(Step::Land{.leaves = true});
  }

 private:
  void add_cosine_type_1() {
    const int64_t period = 2 * length_ - 2;
    const Symbolic is_inside = i() % (length_ - 1);
    if (is_ortho()) map(x() * where(is_inside, 1.0, std::numbers::sqrt2));
    pad({.mode = spec::PadMode::reflect}, period);
    transform({.lengths = {period}, .real = true});
    map(real(x()) * weight_of_ends(is_inside, scale(period), 1 / std::numbers::sqrt2));
  }

  void add_sine_type_1() {
    const int64_t period = 2 * length_ + 2;
    pad({.before = 1}, period);
    transform({.lengths = {period}, .real = true});
    stride(1, 1, length_);
    map(imag(x()) * (-2 * scale(period)));
  }

  void add_type_2() {
    land();
    view(View::Unweave{position()}, length_);
    transform({.lengths = {length_}, .real = true});
    unpair(weight_of_ends(i(), 2 * scale(), 1 / std::numbers::sqrt2) * w(1, 0));
  }

  void add_type_3() {
    land();
    const Axes whole = axes_;
    // Bin 0 has no mirror image, and the transform ignores whatever stands for it.
    if (length_ > 1) {
      stride(length_ - 1, -1, length_ / 2);
      pad({.before = 1, .mode = spec::PadMode::edge}, length_ / 2 + 1);
    }
    const StepId mirrored = chain().head();
    axes_ = whole;
    chain().resize(position(), length_ / 2 + 1);
    map(complex(x(), -Symbolic::operand(1, spec::NumberKind::real)) *
            (weight_of_ends(i(), scale(), std::numbers::sqrt2) * w(-1, 0)),
        {mirrored});
    transform({.lengths = {length_}, .inverse = true, .real = true});
    view(View::Unweave{position(), true}, length_);
  }

  void add_even_type_4() {
    land();
    const Axes whole = axes_;
    stride(length_ - 1, -2, length_ / 2);
    const StepId odd = chain().head();
    axes_ = whole;
    stride(0, 2, length_ / 2);
    map(complex(x(), Symbolic::operand(1, spec::NumberKind::real)) * w(2, 0.5), {odd});
    transform({.lengths = {length_ / 2}});
    map(conj(x() * (2 * scale() * w(2, 0))));

    // The real parts and then the imaginary ones are the unwoven result.
    const int along = position();
    const Shape joined = chain().shape_with(along, length_);
    add_parts_axis(chain());
    std::vector<int> order(joined.size());
    std::iota(order.begin(), order.end(), 0);
    order.insert(order.begin() + along, static_cast<int>(joined.size()));
    chain().permute(order);
    chain().reshape(joined);
    view(View::Unweave{along, true}, length_);
  }

  void add_odd_type_4() {
    negate_where((i() + int64_t{1}) & int64_t{2});
    land();
    view(View::Unweave{position()}, length_);
    transform({.lengths = {length_}, .real = true});
    unpair(2 * scale() * w(1, static_cast<double>(length_) / 2));
    view(View::Rotate{position(), length_ / 2}, length_);
  }

  // Expressions.

  [[nodiscard]] Symbolic x() const {
    return Symbolic::operand(
        0, is_complex(axes_.chain().dtype()) ? spec::NumberKind::complex : spec::NumberKind::real);
  }
  [[nodiscard]] Symbolic i() const { return Symbolic::coordinate(axis_); }
  /// To the power of `step` times the coordinate, plus `start`.
  [[nodiscard]] Symbolic w(double step, double start) const {
    const auto angle = static_cast<double>(-std::numbers::pi_v<long double> / (2 * length_));
    return cis(start == 0 ? i() * (step * angle) : (i() * step + start) * angle);
  }
  [[nodiscard]] bool is_ortho() const { return cosine_.norm == spec::Norm::ortho; }
  [[nodiscard]] double scale() const { return scale(2 * length_); }
  [[nodiscard]] double scale(int64_t period) const {
    return static_cast<double>(
        scale_of({.lengths = {period}, .inverse = cosine_.inverse, .norm = cosine_.norm}));
  }
  /// An orthogonal transform weighs its ends by a further `factor`.
  [[nodiscard]] Symbolic weight_of_ends(const Symbolic& is_inside, double weight, double factor) const {
    return is_ortho() ? where(is_inside, weight, weight * factor) : weight;
  }

  // Steps.

  Chain& chain() { return axes_.chain(); }
  int position() { return axes_.merge(axis_); }

  void view(View::Action action, int64_t extent) {
    chain().add_view(std::move(action), chain().shape_with(position(), extent));
  }
  void stride(int64_t start, int64_t step, int64_t extent) {
    view(View::Stride{position(), start, step}, extent);
  }
  void flip() { stride(length_ - 1, -1, length_); }
  void pad(View::Pad padding, int64_t extent) {
    padding.axis = position();
    view(padding, extent);
  }

  void map(const Symbolic& expression, std::vector<StepId> others = {}) {
    others.insert(others.begin(), chain().head());
    axes_ = add_map(expression, {pipeline_, axes_, std::move(others), hoisted_});
  }
  void negate_where(const Symbolic& condition) { map(where(condition, -x(), x())); }

  /// The twiddles make y[k] - i y[N - k] of the bins.
  void unpair(const Symbolic& twiddles) {
    map(conj(x() * twiddles));
    const int along = position();
    chain().add(Step::Unpair{along}, chain().shape_with(along, length_), pipeline_.precision);
  }

  /// Rows that are small beside a block's shared memory cross it whole, so that memory is accessed in
  /// vectors.
  void land() {
    const int along = position();
    const Shape shape = chain().shape();
    const double inner_bytes = element_count(Shape(shape.begin() + along + 1, shape.end())).typical() *
                               bytes_of(pipeline_.precision);
    lands_ =
        inner_bytes <= kSectorBytes && inner_bytes * static_cast<double>(length_ + 2) <=
                                           0.75 * static_cast<double>(lowering_.target.block_shared_bytes);
    if (lands_ && inner_bytes < kSectorBytes && length_ >= kShortestLandedRow)
      chain().add_pointwise(Step::Land{.leaves = false});
  }

  void transform(spec::Transform fourier) {
    fourier.axes = {axis_};
    const Legs legs = Fourier(axes_, pipeline_.precision, lowering_).add(fourier, 1).legs;
    // Only one block can hold a whole row in the order of memory.
    lands_ = lands_ && legs.size() == 1 && legs.front().padded_length == 0;
    // The imaginary parts of the end bins are dropped, so they need not be exactly 0.
    if (chain().step().as<Step::RealBins>()) chain() = chain().from(chain().step().inputs.front());
  }

  Axes& axes_;
  const spec::Cosine& cosine_;
  int axis_;
  int64_t length_;
  const spec::Pipeline& pipeline_;
  const Lowering& lowering_;
  int& hoisted_;
  bool lands_ = false;  ///< On the way out.
};

}  // namespace

void add_cosine(Axes& axes, const spec::Cosine& cosine, const spec::Pipeline& pipeline,
                const Lowering& lowering, int& hoisted) {
  // Cropping comes first and padding last, so that no transform does more than it must.
  for (size_t listed = 0; listed < cosine.axes.size(); ++listed) {
    const int axis = cosine.axes[listed];
    if (cosine.lengths[listed] < axes.shape()[axis].range().most)
      axes.chain().resize(axes.merge(axis), cosine.lengths[listed]);
  }
  const bool has_parts = is_complex(axes.chain().dtype());
  axes.chain().cast(has_parts ? complex_of(pipeline.precision) : pipeline.precision);
  if (has_parts) {
    axes.settle();
    add_parts_axis(axes.chain());
    axes = Axes(axes.chain());
  }
  std::vector<size_t> innermost_first(cosine.axes.size());
  std::iota(innermost_first.begin(), innermost_first.end(), 0);
  std::ranges::sort(innermost_first, std::greater(), [&](size_t listed) { return cosine.axes[listed]; });
  for (const size_t listed : innermost_first)
    CosineLowerer(axes, cosine, listed, pipeline, lowering, hoisted).lower();
  if (!has_parts) return;
  axes.settle();
  Shape shape = axes.shape();
  shape.pop_back();
  axes.chain().add(Step::AsComplex{}, shape, complex_of(pipeline.precision));
  axes = Axes(axes.chain());
}

}  // namespace heddle
