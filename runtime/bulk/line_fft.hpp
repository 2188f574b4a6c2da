// The discrete Fourier transform in float64, by Stockham's algorithm, which needs no reordering. It takes
// several lines at once, so that every inner loop runs over neighbours in memory.
#pragma once

#include <optional>
#include <vector>

#include "runtime/reference/fft.hpp"

namespace heddle::bulk {

/// Element k of line l is at `k * count + l`.
struct Lines {
  int64_t count = 0;
  std::vector<double> re;
  std::vector<double> im;
};

class LineFft {
 public:
  explicit LineFft(int64_t length);

  /// In place, with no normalisation.
  void transform(Lines& lines, bool inverse) const;

 private:
  void by_stages(Lines& lines) const;
  void by_reference(Lines& lines) const;

  int64_t length_;
  std::vector<int64_t> radices_;
  std::vector<std::complex<double>> roots_;
  std::optional<reference::Fft> slow_;  ///< For a length with a large prime factor.
};

}  // namespace heddle::bulk
