// Roots of unity on the host, for constants and tables.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace heddle {

using Precise = std::complex<long double>;

/// exp(2 pi i k / n), with the symmetries of the circle kept exactly.
Precise root_of_unity(std::int64_t k, std::int64_t n);

/// The forward transform, for the convolution kernels of prime lengths. Quick if the length's factors are
/// small.
std::vector<Precise> host_fft(const std::vector<Precise>& values);

}  // namespace heddle
