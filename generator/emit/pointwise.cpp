#include "generator/emit/pointwise.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "generator/builders/evaluate.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/reducer.hpp"
#include "generator/builders/twiddle.hpp"
#include "generator/layout/division.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

using Kind = spec::Expression::Kind;

/// The leaves of one map's expression, for a list of elements.
class MapLeaves {
 public:
  MapLeaves(KernelBuilder& kernel, const Step::Map& map, const std::vector<Site>& sites,
            const std::vector<PointwiseInput>& inputs)
      : kernel_(kernel), map_(map), sites_(sites), inputs_(inputs) {
    for (const SpecAxis& axis : map.axes) shape_.push_back(axis.extent);
  }

  [[nodiscard]] Leaves at(size_t element) {
    return {kernel_.ir(), shape_, std::bind_front(&MapLeaves::value_of, this, element)};
  }

 private:
  Element value_of(size_t element, const spec::Expression& leaf, ir::Type precision) {
    switch (leaf.kind) {
      case Kind::operand:
        return widened(inputs_[leaf.index].values[element], inputs_[leaf.index].dtype, precision);
      case Kind::scalar: return scalar(leaf.index, ir::bytes_of(precision));
      case Kind::coordinate:
        return {emit(kernel_, dot(sites_[element].at, map_.axes[leaf.index].weights), ir::Type::i64)};
      default: return {emit(kernel_, shape_[leaf.index], ir::Type::i64)};
    }
  }

  static Element widened(const Element& value, DType dtype, ir::Type precision) {
    if (is_integer(dtype)) return {widen_integer(value.re, dtype)};
    const DType real = precision == ir::Type::f32 ? DType::float32 : DType::float64;
    return cast(value, dtype, is_complex(dtype) ? complex_of(real) : real);
  }

  Element scalar(int index, int bytes) {
    const spec::Scalar& scalar = map_.scalars[index];
    if (is_integer(scalar.dtype))
      return {kernel_.scalar({.index = index, .bytes = 8, .is_integer = true}, scalar.name)};
    if (!is_complex(scalar.dtype)) return {kernel_.scalar({index, 0, bytes}, scalar.name)};
    return {kernel_.scalar({index, 0, bytes}, scalar.name + "_re"),
            kernel_.scalar({index, 1, bytes}, scalar.name + "_im")};
  }

  KernelBuilder& kernel_;
  const Step::Map& map_;
  const std::vector<Site>& sites_;
  const std::vector<PointwiseInput>& inputs_;
  Shape shape_;
};

void apply_concatenation(KernelBuilder& kernel, const Step::Concatenate& joined,
                         const std::vector<Site>& sites, const std::vector<PointwiseInput>& inputs,
                         std::vector<Element>& values) {
  for (size_t piece = 1; piece < inputs.size(); ++piece) {
    for (size_t i = 0; i < values.size(); ++i) {
      const Condition has_begun = Condition::less(joined.ends[piece - 1] - 1, sites[i].at[joined.axis]);
      values[i] = select(emit(kernel, has_begun), inputs[piece].values[i], values[i]);
    }
  }
}

/// Slots whose k differ by a constant and that share j are taken four at a time: a root for each four, and
/// three for the steps within them, which all the fours have in common.
void apply_twiddle(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                   std::vector<Element>& values) {
  constexpr size_t kSharing = 4;
  const Step::Twiddle& twiddle = *step.as<Step::Twiddle>();
  const auto root = [&](const Index& exponent) {
    const Element w = unit_root(kernel, exponent, twiddle.order, register_type(step.dtype));
    return twiddle.inverse ? w : conj(w);
  };
  std::map<std::pair<uint64_t, uint64_t>, std::vector<int64_t>> families;
  for (size_t i = 0; i < values.size(); ++i) {
    const Index& k = sites[i].at[twiddle.axis];
    const Index j = dot(sites[i].at, twiddle.weights);
    if (k == 0 || j == 0) continue;
    std::vector<int64_t>& family = families[{k.without_constant().hash(), j.hash()}];
    family.push_back(k.constant());
    const int64_t stride = k.constant() - family[(family.size() - 1) / kSharing * kSharing];
    values[i] = values[i] * (stride > 0 ? root((k - stride) * j) * root(j * stride) : root(k * j));
  }
}

/// The squares of the sites' positions modulo `order`, if those lie some strides after the first, m. Only m
/// then takes wide multiplications, since (m + j s)^2 is m^2 + j (2 m s) + (j s)^2. Otherwise it is empty.
std::vector<Index> squares_by_strides(KernelBuilder& kernel, const std::vector<Site>& sites, int axis,
                                      int64_t extent, int64_t order) {
  std::vector<int64_t> distances;
  int64_t stride = 0;
  for (const Site& site : sites) {
    const Index distance = site.live.is_never() ? Index() : site.at[axis] - sites.front().at[axis];
    if (!distance.is_constant() || distance.constant() < 0) return {};
    stride = std::gcd(stride, distances.emplace_back(distance.constant()));
  }
  if (stride == 0 || sites.front().at[axis].range().least < 0) return {};
  // As variables, the two remainders are safe from being merged into the last.
  const auto reduced = [&](const Index& wide) {
    const Index remainder = divide(wide, order).remainder;
    Index own = Index::variable(fmt::format("square_{:x}", remainder.hash()), order, kByThread);
    kernel.bind(own, emit(kernel, remainder, type_for(own)));
    return own;
  };
  const Index first = assume_below(sites.front().at[axis], extent);
  const Index square = reduced(first * first);
  const Index slope = reduced(first * (2 * stride));
  std::vector<Index> squares;
  for (const int64_t distance : distances)
    squares.push_back(
        divide(square + slope * (distance / stride) + distance * distance % order, order).remainder);
  return squares;
}

void apply_chirp(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                 std::vector<Element>& values) {
  const Step::Chirp& chirp = *step.as<Step::Chirp>();
  const int64_t extent = step.shape[chirp.axis].constant();
  const int64_t order = 2 * chirp.length;
  const std::vector<Index> squares =
      chirp.mirrored ? std::vector<Index>() : squares_by_strides(kernel, sites, chirp.axis, extent, order);
  for (size_t i = 0; i < values.size(); ++i) {
    const Index position = assume_below(sites[i].at[chirp.axis], extent);
    const Index m =
        chirp.mirrored ? assume_below(min(position, extent - position), extent / 2 + 1) : position;
    const Index exponent = squares.empty() ? divide(m * m, order).remainder : squares[i];
    const Element w = unit_root(kernel, exponent, order, register_type(step.dtype));
    values[i] = values[i] * (chirp.inverse ? w : conj(w));
  }
}

void apply_real_bins(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                     std::vector<Element>& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    ir::Value is_real = kernel.ir().boolean(true);
    for (const auto& [weights, extent] : step.as<Step::RealBins>()->axes) {
      const int64_t length = extent.constant();
      const Index bin = dot(sites[i].at, weights);
      const Condition is_middle =
          length % 2 == 0 ? Condition::within(bin - length / 2, 1) : Condition::never();
      is_real = is_real & (emit(kernel, Condition::less(bin, 1)) | emit(kernel, is_middle));
    }
    values[i].im = select(is_real, values[i].im.like(0), values[i].im);
  }
}

}  // namespace

std::vector<Element> apply_pointwise(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                                     const std::vector<PointwiseInput>& inputs) {
  std::vector<Element> values(inputs.front().values.begin(), inputs.front().values.end());
  if (const auto* map = step.as<Step::Map>()) {
    MapLeaves leaves(kernel, *map, sites, inputs);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = evaluate(*map->expression, leaves.at(i), register_type(map->precision));
  } else if (const auto* joined = step.as<Step::Concatenate>()) {
    apply_concatenation(kernel, *joined, sites, inputs, values);
  } else if (step.as<Step::Twiddle>()) {
    apply_twiddle(kernel, step, sites, values);
  } else if (step.as<Step::Chirp>()) {
    apply_chirp(kernel, step, sites, values);
  } else if (step.as<Step::RealBins>()) {
    apply_real_bins(kernel, step, sites, values);
  } else if (const auto* key = step.as<Step::Key>()) {
    const ir::Type type = step.dtype == DType::complex64 ? ir::Type::i32 : ir::Type::i64;
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = ranked(values[i].re, inputs.front().dtype,
                         emit(kernel, dot(sites[i].at, key->weights), type), key->descending);
  } else if (step.as<Step::Position>()) {
    for (Element& value : values) value = {position_of(value)};
  } else {
    ensure(step.as<Step::Cast>() || step.as<Step::Land>(), "each pointwise step has its code");
    for (Element& value : values) value = cast(value, inputs.front().dtype, step.dtype);
  }
  return values;
}

}  // namespace heddle
