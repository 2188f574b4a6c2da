// Lengths with coprime factors use the prime-factor algorithm (Good and Thomas), prime powers decimation in
// time (Cooley and Tukey), and primes the symmetric form of the definition.
//
// A multiplication by a constant is not emitted but carried along, until an addition absorbs it into a fused
// multiply-add: a * s + b * t is (a + b * (t / s)) * s. That finds the six-instruction twiddled radix-2 step
// of Linzer and Feig, and its kin for every other radix, with no code for either.
#include "generator/builders/butterfly.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <tuple>

#include "generator/support/roots.hpp"

namespace heddle {
namespace {

using ir::Value;

/// value * scale
struct Real {
  Value value;
  long double scale = 0;
};

bool same_magnitude(long double a, long double b) { return std::abs(std::abs(a / b) - 1) < 0x1p-58L; }

Real operator*(Real a, long double factor) { return {a.value, a.scale * factor}; }

Real operator+(Real a, Real b) {
  if (a.scale == 0) return b;
  if (b.scale == 0) return a;
  if (same_magnitude(a.scale, b.scale)) {
    return {(a.scale < 0) == (b.scale < 0) ? a.value + b.value : a.value - b.value, a.scale};
  }
  // A scale of 1 is worth keeping, as it never needs a multiplication. Otherwise keep the ratio below 1.
  const bool keep_b =
      !same_magnitude(a.scale, 1) && (same_magnitude(b.scale, 1) || std::abs(b.scale) > std::abs(a.scale));
  if (keep_b) std::swap(a, b);
  return {fma(b.value, b.value.like(static_cast<double>(b.scale / a.scale)), a.value), a.scale};
}

Real operator-(Real a, Real b) { return a + b * -1; }

/// total + sign * value, without working out the value, if that is a product or a sum of two.
std::optional<Value> plus_products(Value total, Value value, bool negates) {
  const ir::Op op = value.instruction().op;
  if (op == ir::Op::negate) return plus_products(total, value.operand(0), !negates);
  if (op == ir::Op::fma) {
    const Value last = value.operand(2);
    const ir::Op inner = (last.instruction().op == ir::Op::negate ? last.operand(0) : last).instruction().op;
    if (inner != ir::Op::multiply) return std::nullopt;
    total = *plus_products(total, last, negates);
  } else if (op != ir::Op::multiply) {
    return std::nullopt;
  }
  return fma(negates ? -value.operand(0) : value.operand(0), value.operand(1), total);
}

/// An input that has just been multiplied, by a twiddle, a window or a filter, gives its products to the sum.
/// The difference is then twice the other less that sum, which saves an instruction.
std::pair<Real, Real> sum_and_difference(Real a, Real b) {
  if (a.scale == 0 || b.scale == 0 || !same_magnitude(a.scale, b.scale)) return {a + b, a - b};
  const bool negates = (a.scale < 0) != (b.scale < 0);
  const std::optional<Value> sum = plus_products(a.value, b.value, negates);
  if (!sum) return {a + b, a - b};
  const Value difference = b.value.instruction().op == ir::Op::multiply
                               ? *plus_products(a.value, b.value, !negates)
                               : fma(a.value, a.value.like(2), -*sum);
  return {{*sum, a.scale}, {difference, a.scale}};
}

struct Complex {
  Real re;
  Real im;
};

using Signal = std::vector<Complex>;

Complex operator+(const Complex& a, const Complex& b) { return {a.re + b.re, a.im + b.im}; }
Complex operator-(const Complex& a, const Complex& b) { return {a.re - b.re, a.im - b.im}; }
Complex operator*(const Complex& a, Precise w) {
  return {a.re * w.real() - a.im * w.imag(), a.im * w.real() + a.re * w.imag()};
}

std::pair<Complex, Complex> sum_and_difference(const Complex& a, const Complex& b) {
  const auto [re_sum, re_difference] = sum_and_difference(a.re, b.re);
  const auto [im_sum, im_difference] = sum_and_difference(a.im, b.im);
  return {{re_sum, im_sum}, {re_difference, im_difference}};
}

/// Collects a transform's outputs. Of a real signal's, each mirrored pair is computed once, and the
/// instructions for the second are left unused.
class Spectrum {
 public:
  explicit Spectrum(const Signal& signal)
      : bins_(signal.size()),
        known_(signal.size()),
        is_real_(std::ranges::all_of(signal, [](const Complex& x) { return x.im.scale == 0; })) {}

  void set(size_t k, const Complex& value) {
    const size_t mirror = (bins_.size() - k) % bins_.size();
    bins_[k] = is_real_ && known_[mirror] ? Complex{bins_[mirror].re, bins_[mirror].im * -1} : value;
    if (is_real_ && mirror == k) bins_[k].im = {};
    known_[k] = true;
  }
  Signal release() { return std::move(bins_); }

 private:
  Signal bins_;
  std::vector<bool> known_;
  bool is_real_;
};

Signal prime_transform(const Signal& x, int sign) {
  const int64_t n = std::ssize(x);
  if (n == 2) {
    const auto [sum, difference] = sum_and_difference(x[0], x[1]);
    return {sum, difference};
  }
  Signal sums;
  Signal differences;
  Signal bins(n, x[0]);
  for (int64_t j = 1; 2 * j < n; ++j) {
    std::tie(sums.emplace_back(), differences.emplace_back()) = sum_and_difference(x[j], x[n - j]);
    bins[0] = bins[0] + sums.back();
  }
  std::vector<Precise> roots;
  for (int64_t k = 0; k < n; ++k) roots.push_back(root_of_unity(sign * k, n));
  for (int64_t k = 1; 2 * k < n; ++k) {
    Complex even = x[0];
    Complex odd;
    for (int64_t j = 1; 2 * j < n; ++j) {
      even = even + sums[j - 1] * Precise(roots[j * k % n].real(), 0);
      odd = odd + differences[j - 1] * Precise(0, roots[j * k % n].imag());
    }
    bins[k] = even + odd;
    bins[n - k] = even - odd;
  }
  return bins;
}

/// The factor of the last step: the whole power of the least prime if others remain, otherwise that prime.
int64_t outer_factor(int64_t n) {
  const std::vector<int64_t> primes = prime_factors(n);
  int64_t power = 1;
  for (const int64_t prime : primes) power *= prime == primes.front() ? prime : 1;
  return power == n ? primes.front() : power;
}

Signal transform(const Signal& x, int sign) {
  const int64_t n = std::ssize(x);
  if (n == 1) return x;
  const int64_t outer = outer_factor(n);
  const int64_t inner = n / outer;
  if (inner == 1) return prime_transform(x, sign);
  const bool coprime = inner % outer != 0;

  std::vector<Signal> parts;
  for (int64_t r = 0; r < outer; ++r) {
    Signal part;
    for (int64_t j = 0; j < inner; ++j) part.push_back(x[(r * (coprime ? inner : 1) + j * outer) % n]);
    parts.push_back(transform(part, sign));
  }
  Spectrum spectrum(x);
  for (int64_t k = 0; k < inner; ++k) {
    Signal column;
    for (int64_t r = 0; r < outer; ++r)
      column.push_back(parts[r][k] * root_of_unity(coprime ? 0 : sign * r * k, n));
    column = transform(column, sign);
    for (int64_t bin = k; bin < n; bin += inner)
      spectrum.set(bin, column[coprime ? bin % outer : bin / inner]);
  }
  return spectrum.release();
}

Real symbolic(Value value) {
  if (!value || value.number() == 0) return {};
  return value.instruction().op == ir::Op::negate ? Real{value.operand(0), -1} : Real{value, 1};
}

Value settle(Real real, Value like) {
  if (real.scale == 0) return like.like(0);
  return real.value * like.like(static_cast<double>(real.scale));
}

double count_instructions(int64_t length) {
  if (length <= 2) return length == 2 ? 4 : 0;
  const int64_t outer = outer_factor(length);
  const int64_t inner = length / outer;
  if (inner == 1) return static_cast<double>((length - 1) * (length + 3));
  // A twiddle takes two instructions, unless it is a quarter turn.
  const int64_t twiddles = inner % outer != 0 ? 0 : (outer - 1) * (inner - 1) - (outer == 2 ? 1 : 0);
  return outer * count_instructions(inner) + inner * count_instructions(outer) + 2.0 * twiddles;
}

}  // namespace

std::vector<Element> butterfly(const std::vector<Element>& inputs, bool inverse, long double scale) {
  Signal signal;
  for (const Element& x : inputs) signal.push_back({symbolic(x.re), symbolic(x.im)});
  std::vector<Element> outputs;
  for (const Complex& bin : transform(signal, inverse ? 1 : -1)) {
    outputs.push_back({settle(bin.re * scale, inputs[0].re), settle(bin.im * scale, inputs[0].re)});
  }
  return outputs;
}

std::vector<Element> real_inverse_butterfly(const std::vector<Element>& bins, int64_t length,
                                            long double scale) {
  // Re - Im of a real signal's spectrum is its Hartley transform, which is real and is its own inverse.
  Signal hartley(length);
  for (int64_t k = 0; 2 * k <= length; ++k) {
    const Real im = k == 0 || 2 * k == length ? Real() : symbolic(bins[k].im);
    hartley[(length - k) % length].re = symbolic(bins[k].re) + im;
    hartley[k].re = symbolic(bins[k].re) - im;
  }
  std::vector<Element> outputs;
  for (const Complex& bin : transform(hartley, -1))
    outputs.push_back({settle((bin.re - bin.im) * scale, bins[0].re)});
  return outputs;
}

double butterfly_instructions(int64_t length) {
  // The searches ask for the same few radices very often.
  static const std::array<double, 128> small = [] {
    std::array<double, 128> counts{};
    for (int64_t radix = 1; radix < std::ssize(counts); ++radix) counts[radix] = count_instructions(radix);
    return counts;
  }();
  return length < std::ssize(small) ? small[length] : count_instructions(length);
}

}  // namespace heddle
