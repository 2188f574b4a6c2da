// The discrete Fourier transform in long double: radix 2 for powers of two, and for any other length
// Bluestein's convolution through a power of two. It is written to be checked by eye, not to be fast.
#pragma once

#include <vector>

#include "runtime/reference/number.hpp"

namespace heddle::reference {

class Fft {
 public:
  explicit Fft(int64_t length);

  /// Transforms `length` values in place, with no normalisation.
  void transform(std::vector<Complex>& line, bool inverse) const;

 private:
  void forward_power_of_two(std::vector<Complex>& line) const;
  void forward_by_convolution(std::vector<Complex>& line) const;

  std::vector<Complex> roots_;  ///< The first half of the roots of unity of the power of two.
  // Bluestein only.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_spectrum_;
};

}  // namespace heddle::reference
