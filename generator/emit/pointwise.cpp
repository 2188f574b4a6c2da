#include "generator/emit/pointwise.hpp"

#include <algorithm>
#include <map>

#include "generator/builders/evaluate.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/twiddle.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

using Kind = spec::Expression::Kind;

/// The leaves of one map's expression, for a list of elements.
class MapLeaves {
 public:
  MapLeaves(KernelBuilder& kernel, const Step& step, std::vector<Site> sites,
            const std::vector<Element>& current)
      : kernel_(kernel),
        step_(step),
        map_(*step.as<Step::Map>()),
        sites_(std::move(sites)),
        current_(current),
        shape_(map_.lens.empty() ? step.to : map_.lens.back().to) {
    for (Site& site : sites_) {
      for (const View& view : map_.lens) site.at = destination_of(view, site.at).at;
    }
  }

  [[nodiscard]] Leaves at(size_t element) {
    return {kernel_.ir(), shape_, std::bind_front(&MapLeaves::value_of, this, element)};
  }

 private:
  Element value_of(size_t element, const spec::Expression& leaf, ir::Type precision) {
    switch (leaf.kind) {
      case Kind::current: return widened(current_[element], step_.from_dtype, precision);
      case Kind::operand:
        return widened(operand(leaf.index)[element], map_.operands[leaf.index].dtype, precision);
      case Kind::scalar: return scalar(leaf.index, ir::bytes_of(precision));
      case Kind::coordinate: return {emit(kernel_, sites_[element].at[leaf.index], ir::Type::i64)};
      default: return {emit(kernel_, shape_[leaf.index], ir::Type::i64)};
    }
  }

  static Element widened(const Element& value, DType dtype, ir::Type precision) {
    if (is_integer(dtype)) return {widen_integer(value.re, dtype)};
    const DType real = precision == ir::Type::f32 ? DType::float32 : DType::float64;
    return cast(value, dtype, is_complex(dtype) ? complex_of(real) : real);
  }

  /// Loaded for all elements at once, so that the accesses merge.
  const std::vector<Element>& operand(int index) {
    if (const auto loaded = operands_.find(index); loaded != operands_.end()) return loaded->second;
    const Array& array = map_.operands[index];
    const View broadcast{View::Broadcast{}, array.shape, shape_};
    std::vector<Site> sites;
    for (const Site& site : sites_) sites.push_back({source_of(broadcast, site.at).at, site.live});
    return operands_[index] = load_array(kernel_, array, sites);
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
  const Step& step_;
  const Step::Map& map_;
  std::vector<Site> sites_;
  const std::vector<Element>& current_;
  Shape shape_;
  std::map<int, std::vector<Element>> operands_;
};

void apply_map(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
               std::vector<Element>& values) {
  const Step::Map& map = *step.as<Step::Map>();
  MapLeaves leaves(kernel, step, sites, values);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = evaluate(*map.expression, leaves.at(i), register_type(map.precision));
}

/// Slots whose k differ by a constant and that share j are taken four at a time: a root for each four, and
/// three for the steps within them, which all the fours have in common.
void apply_twiddle(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                   std::vector<Element>& values) {
  constexpr size_t kSharing = 4;
  const Step::Twiddle& twiddle = *step.as<Step::Twiddle>();
  const auto root = [&](const Index& exponent) {
    const Element w = unit_root(kernel, exponent, twiddle.order, register_type(step.to_dtype));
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

void apply_chirp(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                 std::vector<Element>& values) {
  const Step::Chirp& chirp = *step.as<Step::Chirp>();
  const int64_t extent = step.to[chirp.axis].constant();
  for (size_t i = 0; i < values.size(); ++i) {
    const Index position = assume_below(sites[i].at[chirp.axis], extent);
    const Index m =
        chirp.mirrored ? assume_below(min(position, extent - position), extent / 2 + 1) : position;
    const Index exponent = divide(m * m, 2 * chirp.length).remainder;
    const Element w = unit_root(kernel, exponent, 2 * chirp.length, register_type(step.to_dtype));
    values[i] = values[i] * (chirp.inverse ? w : conj(w));
  }
}

void apply_real_bins(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                     std::vector<Element>& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    ir::Value is_real = kernel.ir().boolean(true);
    for (const auto& [weights, length] : step.as<Step::RealBins>()->axes) {
      const Index bin = dot(sites[i].at, weights);
      const Condition is_middle =
          length % 2 == 0 ? Condition::within(bin - length / 2, 1) : Condition::never();
      is_real = is_real & (emit(kernel, Condition::less(bin, 1)) | emit(kernel, is_middle));
    }
    values[i].im = select(is_real, values[i].im.like(0), values[i].im);
  }
}

}  // namespace

void apply_pointwise(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                     std::vector<Element>& values) {
  if (step.as<Step::Map>()) {
    apply_map(kernel, step, sites, values);
  } else if (step.as<Step::Twiddle>()) {
    apply_twiddle(kernel, step, sites, values);
  } else if (step.as<Step::Chirp>()) {
    apply_chirp(kernel, step, sites, values);
  } else if (step.as<Step::RealBins>()) {
    apply_real_bins(kernel, step, sites, values);
  } else {
    for (Element& value : values) value = cast(value, step.from_dtype, step.to_dtype);
  }
}

}  // namespace heddle
