#include "runtime/reference/fft.hpp"

#include <bit>
#include <numbers>

namespace heddle::reference {
namespace {

/// exp(-2 pi i k / n)
Complex root_of_unity(int64_t k, int64_t n) {
  return std::polar<Real>(1, -2 * std::numbers::pi_v<Real> * static_cast<Real>(k) / static_cast<Real>(n));
}

void conjugate(std::vector<Complex>& line) {
  for (Complex& value : line) value = std::conj(value);
}

}  // namespace

Fft::Fft(int64_t length) {
  const bool direct = std::has_single_bit(static_cast<uint64_t>(length));
  const auto padded =
      direct ? length : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length)));
  for (int64_t k = 0; k < padded / 2; ++k) roots_.push_back(root_of_unity(k, padded));
  if (direct) return;

  // 2jk = j^2 + k^2 - (k - j)^2 makes the transform a convolution with the chirp's conjugate.
  filter_spectrum_.resize(padded);
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
    chirp_.push_back(root_of_unity(square, 2 * length));
    filter_spectrum_[k] = filter_spectrum_[(padded - k) % padded] = std::conj(chirp_.back());
  }
  forward_power_of_two(filter_spectrum_);
}

void Fft::transform(std::vector<Complex>& line, bool inverse) const {
  if (inverse) conjugate(line);
  if (chirp_.empty()) {
    forward_power_of_two(line);
  } else {
    forward_by_convolution(line);
  }
  if (inverse) conjugate(line);
}

void Fft::forward_power_of_two(std::vector<Complex>& line) const {
  const size_t n = line.size();
  for (size_t i = 1, reversed = 0; i < n; ++i) {
    size_t bit = n / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
    if (i < reversed) std::swap(line[i], line[reversed]);
  }
  for (size_t half = 1; half < n; half *= 2) {
    const size_t root_step = n / (2 * half);
    for (size_t start = 0; start < n; start += 2 * half) {
      for (size_t k = 0; k < half; ++k) {
        const Complex odd = line[start + half + k] * roots_[k * root_step];
        line[start + half + k] = line[start + k] - odd;
        line[start + k] += odd;
      }
    }
  }
}

void Fft::forward_by_convolution(std::vector<Complex>& line) const {
  std::vector<Complex> work(filter_spectrum_.size());
  for (size_t k = 0; k < line.size(); ++k) work[k] = line[k] * chirp_[k];
  forward_power_of_two(work);
  for (size_t k = 0; k < work.size(); ++k) work[k] = std::conj(work[k] * filter_spectrum_[k]);
  forward_power_of_two(work);
  for (size_t k = 0; k < line.size(); ++k) {
    line[k] = std::conj(work[k]) * chirp_[k] / static_cast<Real>(work.size());
  }
}

}  // namespace heddle::reference
