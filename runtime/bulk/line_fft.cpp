#include "runtime/bulk/line_fft.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "generator/support/integer.hpp"

namespace heddle::bulk {
namespace {

using Root = std::complex<double>;

/// A stage costs each element as many products as its radix, which beyond this is slower than the reference.
constexpr int64_t kLargestRadix = 512;

/// Each is the product of two that are exact to long double, since a sine for each would take too long.
std::vector<Root> roots_of_unity(int64_t n) {
  constexpr int64_t kFine = 1024;
  const auto exact = [&](int64_t k) {
    return std::polar<reference::Real>(1, -2 * std::numbers::pi_v<reference::Real> * k / n);
  };
  std::vector<reference::Complex> fine;
  for (int64_t k = 0; k < std::min(n, kFine); ++k) fine.push_back(exact(k));
  std::vector<Root> roots;
  for (int64_t first = 0; first < n; first += kFine) {
    const reference::Complex coarse = exact(first);
    for (int64_t k = 0; k < std::min(n - first, kFine); ++k) roots.emplace_back(coarse * fine[k]);
  }
  return roots;
}

/// `run` interleaved transforms of length `radix * rest` become `radix * run` of length `rest`:
///
///   to[p][k][q] = sum over j of from[j][p][q] * w^((p + rest * j) * k)
struct Stage {
  const Lines& from;
  Lines& to;
  int64_t radix;
  int64_t rest;
  int64_t run;
  const std::vector<Root>& roots;

  [[nodiscard]] Root w(int64_t power) const { return roots[power * (std::ssize(roots) / (radix * rest))]; }
};

void run_any_radix(const Stage& stage) {
  const int64_t run = stage.run;
  for (int64_t p = 0; p < stage.rest; ++p) {
    for (int64_t k = 0; k < stage.radix; ++k) {
      double* re = &stage.to.re[(p * stage.radix + k) * run];
      double* im = &stage.to.im[(p * stage.radix + k) * run];
      std::fill_n(re, run, 0);
      std::fill_n(im, run, 0);
      for (int64_t j = 0; j < stage.radix; ++j) {
        const Root w = stage.w((p + stage.rest * j) * k % (stage.radix * stage.rest));
        const double* x = &stage.from.re[(j * stage.rest + p) * run];
        const double* y = &stage.from.im[(j * stage.rest + p) * run];
        for (int64_t q = 0; q < run; ++q) {
          re[q] += x[q] * w.real() - y[q] * w.imag();
          im[q] += x[q] * w.imag() + y[q] * w.real();
        }
      }
    }
  }
}

void run_radix_4(const Stage& stage) {
  const int64_t run = stage.run;
  for (int64_t p = 0; p < stage.rest; ++p) {
    const std::array<Root, 3> w{stage.w(p), stage.w(2 * p), stage.w(3 * p)};
    for (int64_t q = 0; q < run; ++q) {
      const auto in = [&](int64_t j) {
        const int64_t place = (j * stage.rest + p) * run + q;
        return Root(stage.from.re[place], stage.from.im[place]);
      };
      const auto out = [&](int64_t k, Root z, Root root) {
        stage.to.re[(4 * p + k) * run + q] = z.real() * root.real() - z.imag() * root.imag();
        stage.to.im[(4 * p + k) * run + q] = z.real() * root.imag() + z.imag() * root.real();
      };
      const Root even_sum = in(0) + in(2);
      const Root odd_sum = in(1) + in(3);
      const Root even_difference = in(0) - in(2);
      const Root odd_difference = in(1) - in(3);
      const Root turned(odd_difference.imag(), -odd_difference.real());
      out(0, even_sum + odd_sum, 1);
      out(1, even_difference + turned, w[0]);
      out(2, even_sum - odd_sum, w[1]);
      out(3, even_difference - turned, w[2]);
    }
  }
}

}  // namespace

LineFft::LineFft(int64_t length) : length_(length) {
  int64_t rest = length;
  for (; rest % 4 == 0; rest /= 4) radices_.push_back(4);
  for (const int64_t prime : prime_factors(rest)) radices_.push_back(prime);
  if (!radices_.empty() && radices_.back() > kLargestRadix) {
    slow_.emplace(length);
  } else {
    roots_ = roots_of_unity(length);
  }
}

void LineFft::transform(Lines& lines, bool inverse) const {
  // Swapping the parts, before and after, reverses the direction.
  if (inverse) lines.re.swap(lines.im);
  slow_ ? by_reference(lines) : by_stages(lines);
  if (inverse) lines.re.swap(lines.im);
}

void LineFft::by_stages(Lines& lines) const {
  Lines other = lines;
  int64_t rest = length_;
  int64_t run = lines.count;
  for (const int64_t radix : radices_) {
    rest /= radix;
    (radix == 4 ? run_radix_4 : run_any_radix)({lines, other, radix, rest, run, roots_});
    run *= radix;
    std::swap(lines, other);
  }
}

void LineFft::by_reference(Lines& lines) const {
  std::vector<reference::Complex> line(length_);
  for (int64_t l = 0; l < lines.count; ++l) {
    for (int64_t k = 0; k < length_; ++k)
      line[k] = {lines.re[k * lines.count + l], lines.im[k * lines.count + l]};
    slow_->transform(line, false);
    for (int64_t k = 0; k < length_; ++k) {
      lines.re[k * lines.count + l] = static_cast<double>(line[k].real());
      lines.im[k * lines.count + l] = static_cast<double>(line[k].imag());
    }
  }
}

}  // namespace heddle::bulk
