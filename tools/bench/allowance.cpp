#include "tools/bench/allowance.hpp"

#include <cmath>

namespace heddle::bench {
namespace {

/// A block transforms so many bytes at the speed of memory.
constexpr double kTileBytes = 128 << 10;
/// For each complex64 point and each bit of the length, with the data in registers.
constexpr double kButterflyMs = 0.14e-9;
/// A larger prime factor takes a convolution, which is two transforms of about twice the length.
constexpr int64_t kLargestPlainPrime = 31;
constexpr double kConvolutionWork = 4;

}  // namespace

double allowed_ms(const measure::Problem& problem, double copy_ms) {
  const spec::Pipeline& pipeline = problem.pipeline();
  const double point_bytes = bytes_of(complex_of(pipeline.precision));
  double bytes_between_trips = 0;
  double arithmetic_ms = 0;
  for (const spec::Op& op : pipeline.ops) {
    const auto* transform = std::get_if<spec::Transform>(&op.action);
    if (transform == nullptr) continue;
    const auto elements = static_cast<double>(element_count(op.shape).evaluate(problem.sizes()));
    const double points = is_complex(op.dtype) ? elements : elements / 2;
    double slab_points = transform->real ? 0.5 : 1;
    for (const int64_t length : transform->lengths) {
      const bool is_convolved = length > 1 && prime_factors(length).back() > kLargestPlainPrime;
      slab_points *= static_cast<double>(length);
      arithmetic_ms +=
          kButterflyMs * points * point_bytes / 8 * std::log2(length) * (is_convolved ? kConvolutionWork : 1);
    }
    if (slab_points * point_bytes > kTileBytes) bytes_between_trips += points * point_bytes;
  }
  return std::max(copy_ms * (1 + bytes_between_trips / static_cast<double>(problem.copy_bytes())),
                  arithmetic_ms);
}

}  // namespace heddle::bench
