// Elements of every type as numbers of one type, wide enough to hold each of them exactly.
#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "generator/support/dtype.hpp"

namespace heddle::reference {

using std::int64_t;
using std::uint64_t;

using Real = long double;
using Complex = std::complex<Real>;

/// The bits of an element's real and imaginary parts, each zero-extended.
using Bits = std::array<uint64_t, 2>;

Complex decode(DType dtype, const Bits& bits);
/// Rounds as the `cast` op does. A real type takes the real part.
Bits encode(DType dtype, Complex value);
inline Complex round_to(DType dtype, Complex value) { return decode(dtype, encode(dtype, value)); }

/// The low `count` bits set, for a count from 1 to 64.
constexpr uint64_t low_bits(int count) { return ~uint64_t{0} >> (64 - count); }

}  // namespace heddle::reference
