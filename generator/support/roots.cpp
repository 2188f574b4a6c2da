#include "generator/support/roots.hpp"

#include <cmath>
#include <numbers>
#include <span>

#include "generator/support/integer.hpp"

namespace heddle {
namespace {

/// Decimation in time over every `stride`th value; `roots` are those of the whole length.
void transform(const Precise* in, int64_t stride, std::span<Precise> out, std::span<const int64_t> radices,
               const std::vector<Precise>& roots) {
  if (radices.empty()) {
    out[0] = in[0];
    return;
  }
  const int64_t radix = radices.front();
  const int64_t part = std::ssize(out) / radix;
  for (int64_t r = 0; r < radix; ++r) {
    transform(in + r * stride, stride * radix, out.subspan(r * part, part), radices.subspan(1), roots);
  }
  std::vector<Precise> column(radix);
  for (int64_t k = 0; k < part; ++k) {
    for (int64_t r = 0; r < radix; ++r) column[r] = out[k + r * part];
    for (int64_t bin = k; bin < std::ssize(out); bin += part) {
      out[bin] = column[0];
      for (int64_t r = 1; r < radix; ++r) out[bin] += column[r] * roots[r * bin * stride % std::ssize(roots)];
    }
  }
}

}  // namespace

Precise root_of_unity(int64_t k, int64_t n) {
  // The nearest quarter turn, and what is left of the angle: at most an eighth either way.
  const int64_t quarters = (8 * floor_mod(k, n) + n) / (2 * n);
  const int64_t rest = 4 * floor_mod(k, n) - quarters * n;
  const long double angle = std::numbers::pi_v<long double> / 2 * rest / n;
  Precise root(std::cos(angle), std::sin(angle));
  if (2 * rest == -n) root.imag(-root.real());
  for (int64_t turn = 0; turn < quarters; ++turn) root = {-root.imag(), root.real()};
  return root;
}

std::vector<Precise> host_fft(const std::vector<Precise>& values) {
  const int64_t n = std::ssize(values);
  std::vector<Precise> roots;
  for (int64_t k = 0; k < n; ++k) roots.push_back(root_of_unity(-k, n));
  std::vector<Precise> spectrum(n);
  transform(values.data(), 1, spectrum, prime_factors(n), roots);
  return spectrum;
}

}  // namespace heddle
