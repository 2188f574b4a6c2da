#include "generator/lower/bluestein.hpp"

#include <fmt/core.h>

#include <bit>

#include "generator/lower/symbolic.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

/// Longer tables are made on the GPU, and longer chirps are computed where they are used.
constexpr int64_t kLongestHostTable = 32768;
/// The square of a position has to fit 64 bits.
constexpr int64_t kLongestChirp = int64_t{1} << 31;

Precise chirp_at(int64_t m, const Step::Transform& transform) {
  return root_of_unity(m * m % (2 * transform.length) * (transform.inverse ? 1 : -1), 2 * transform.length);
}

/// Multiplies by a dense table that lies along some adjacent axes of the chain.
void multiply_by_table(Chain& chain, const std::string& name, int table, const std::vector<int>& axes) {
  constexpr auto kComplex = spec::NumberKind::complex;
  Shape shape(chain.shape().size(), 1);
  for (const int axis : axes) shape[axis] = chain.shape()[axis];
  Chain factors = chain.from(dense_array(name, shape, chain.dtype(), {BufferArgument::Role::table, table}));
  factors.broadcast(chain.shape());
  const Symbolic product = Symbolic::operand(0, kComplex) * Symbolic::operand(1, kComplex);
  chain.add(product.as_map(component_of(chain.dtype())), chain.shape(), chain.dtype(), {factors.head()});
}

void multiply_by_chirp(Chain& chain, const Step::Transform& transform, TablePool& tables) {
  if (2 * transform.length > kLongestHostTable) {
    chain.add_pointwise(Step::Chirp{transform.axis, transform.length, transform.inverse});
    return;
  }
  std::vector<Precise> chirp;
  for (int64_t m = 0; m < transform.length; ++m) chirp.push_back(chirp_at(m, transform));
  multiply_by_table(chain, "chirp", tables.add(chirp, chain.dtype()), {transform.axis});
}

/// The table of the conjugate chirp's spectrum, with every scale folded in. `digits` are those in which the
/// data's spectrum lies, least significant first, and the table lies the same way.
int chirp_spectrum(const Step::Transform& transform, const Shape& digits, DType dtype,
                   const Lowering& lowering) {
  const int64_t length = element_count(digits).constant();
  const long double scale = transform.scale / length;
  if (digits.size() == 1 && length <= kLongestHostTable) {
    std::vector<Precise> chirp(length);
    for (int64_t m = 0; 2 * m <= length; ++m)
      chirp[m] = chirp[(length - m) % length] = conj(chirp_at(m, transform)) * scale;
    return lowering.tables.add(host_fft(chirp), dtype);
  }
  Graph graph;
  Axes axes(Chain(graph, 0).filled({length}, DType::complex128, std::bit_cast<uint64_t>(1.0)));
  axes.chain().add_pointwise(Step::Chirp{0, transform.length, !transform.inverse, true});
  // Setup runs once, so it is not worth tuning.
  Chooser untuned;
  const Lowering setup{lowering.target, untuned, lowering.tables, lowering.setup};
  Fourier(axes, DType::float64, setup).add({{0}, {length}}, scale);
  axes.regroup(0, Shape(digits.rbegin(), digits.rend()));
  axes.reverse_digits(0);
  axes.settle();
  axes.chain().cast(dtype);
  const int table = lowering.tables.reserve(length * bytes_of(dtype));
  graph.sinks = {{axes.chain().head(),
                  dense_array("chirp_spectrum", {length}, dtype, {BufferArgument::Role::table, table})}};
  lowering.setup.push_back(prune(graph));
  return table;
}

}  // namespace

void add_bluestein(Chain& chain, const Step::Transform& transform, int64_t padded_length,
                   const Lowering& lowering) {
  if (transform.length > kLongestChirp) {
    throw Error(
        ErrorKind::invalid_spec,
        fmt::format("a transform of length {} has a large prime factor, and its padded form would fit no GPU",
                    transform.length));
  }
  const int axis = transform.axis;
  multiply_by_chirp(chain, transform, lowering.tables);
  Axes axes(chain);
  // Trips that fit a block skip the padding in memory, and beat a cluster that has to cross twice.
  const Target plain = lowering.target.without_clusters();
  const Lowering in_blocks{plain, lowering.chooser, lowering.tables, lowering.setup};
  Fourier fourier(axes, component_of(chain.dtype()), in_blocks);
  const PlannedTransform forward = fourier.add({{axis}, {padded_length}}, 1, {.returns = true});
  Shape digits = axes.digit_extents(axis);
  std::ranges::reverse(digits);
  multiply_by_table(axes.chain(), "chirp_spectrum",
                    chirp_spectrum(transform, digits, chain.dtype(), lowering), axes.digits(axis));
  fourier.add({.axes = {axis}, .lengths = {padded_length}, .inverse = true}, 1, {}, forward);
  axes.settle();
  chain = axes.chain();
  chain.resize(axis, transform.length);
  multiply_by_chirp(chain, transform, lowering.tables);
}

}  // namespace heddle
