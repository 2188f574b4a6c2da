// The butterfly builder: an ordinary FFT of any small length, run over symbolic values.
#pragma once

#include "generator/builders/element.hpp"

namespace heddle {

/// Unnormalised unless `scale` says otherwise. Parts that are unset or the constant 0 cost nothing, and
/// neither do outputs that go unused, so real and zero-padded inputs need no butterflies of their own.
std::vector<Element> butterfly(const std::vector<Element>& inputs, bool inverse, long double scale = 1);

/// The inverse transform, to `length` real values, of the first length / 2 + 1 bins of their spectrum.
std::vector<Element> real_inverse_butterfly(const std::vector<Element>& bins, int64_t length,
                                            long double scale = 1);

/// About how many instructions a complex butterfly takes.
double butterfly_instructions(int64_t length);

}  // namespace heddle
