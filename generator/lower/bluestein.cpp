#include "generator/lower/bluestein.hpp"

#include <fmt/core.h>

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

/// Multiplies by a dense table that lies along some adjacent axes of the job.
void multiply_by_table(Job& job, const std::string& name, int table, const std::vector<int>& axes) {
  using Expression = spec::Expression;
  constexpr auto kComplex = spec::Domain::complex;
  Shape shape(job.shape().size(), 1);
  for (const int axis : axes) shape[axis] = job.shape()[axis];
  const Expression product{Expression::Kind::multiply,
                           kComplex,
                           {{Expression::Kind::current, kComplex}, {Expression::Kind::operand, kComplex}}};
  const Array operand = dense_array(name, shape, job.dtype(), {BufferArgument::Role::table, table});
  job.add_pointwise(
      Step::Map{std::make_shared<const Expression>(product), {operand}, {}, component_of(job.dtype())});
}

void multiply_by_chirp(Job& job, const Step::Transform& transform, TablePool& tables) {
  if (2 * transform.length > kLongestHostTable) {
    job.add_pointwise(Step::Chirp{transform.axis, transform.length, transform.inverse});
    return;
  }
  std::vector<Precise> chirp;
  for (int64_t m = 0; m < transform.length; ++m) chirp.push_back(chirp_at(m, transform));
  multiply_by_table(job, "chirp", tables.add(chirp, job.dtype()), {transform.axis});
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
  const int one = lowering.tables.add({Precise(1)}, DType::complex128);
  Job job(dense_array("one", {1}, DType::complex128, {BufferArgument::Role::table, one}));
  job.add_view(View::Broadcast{}, {length});
  job.add_pointwise(Step::Chirp{0, transform.length, !transform.inverse, true});
  // Setup runs once, so it is not worth tuning.
  Chooser untuned;
  const Lowering setup{lowering.target, untuned, lowering.tables, lowering.setup};
  Axes axes(job);
  Fourier(axes, DType::float64, setup).add({{0}, {length}}, scale);
  axes.regroup(0, Shape(digits.rbegin(), digits.rend()));
  axes.reverse_digits(0);
  axes.settle();
  job.cast(dtype);
  const int table = lowering.tables.reserve(length * bytes_of(dtype));
  lowering.setup.push_back(
      {std::move(job), dense_array("chirp_spectrum", {length}, dtype, {BufferArgument::Role::table, table})});
  return table;
}

}  // namespace

void add_bluestein(Job& job, const Step::Transform& transform, int64_t padded_length,
                   const Lowering& lowering) {
  if (transform.length > kLongestChirp) {
    throw Error(
        ErrorKind::invalid_spec,
        fmt::format("a transform of length {} has a large prime factor, and its padded form would fit no GPU",
                    transform.length));
  }
  const int axis = transform.axis;
  multiply_by_chirp(job, transform, lowering.tables);
  Axes axes(job);
  // Trips that fit a block skip the padding in memory, and beat a cluster that has to cross twice.
  const Target plain = lowering.target.without_clusters();
  const Lowering in_blocks{plain, lowering.chooser, lowering.tables, lowering.setup};
  Fourier fourier(axes, component_of(job.dtype()), in_blocks);
  fourier.add({{axis}, {padded_length}}, 1, true);
  Shape digits = axes.digit_extents(axis);
  std::ranges::reverse(digits);
  multiply_by_table(job, "chirp_spectrum", chirp_spectrum(transform, digits, job.dtype(), lowering),
                    axes.digits(axis));
  fourier.add({.axes = {axis}, .lengths = {padded_length}, .inverse = true}, 1);
  axes.settle();
  job.resize(axis, transform.length);
  multiply_by_chirp(job, transform, lowering.tables);
}

}  // namespace heddle
