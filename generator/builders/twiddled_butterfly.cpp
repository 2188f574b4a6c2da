#include "generator/builders/twiddled_butterfly.hpp"

#include <algorithm>
#include <bit>

#include "generator/builders/array.hpp"
#include "generator/builders/butterfly.hpp"
#include "generator/builders/spare_guards.hpp"
#include "generator/builders/twiddle.hpp"

namespace heddle {
namespace {

using Root = TwiddledButterfly::Root;

bool goes_by_steps(const TwiddledPass& pass) {
  return !pass.to_real && std::has_single_bit(static_cast<uint64_t>(pass.radix));
}

int64_t input_count(const TwiddledPass& pass) { return pass.to_real ? pass.radix / 2 + 1 : pass.radix; }

/// Twiddle r is the product of those for r % spacing and the rest of r.
int64_t product_spacing(const TwiddledPass& pass) {
  if (pass.source == TwiddleSource::table) return pass.radix;
  return pass.radix <= 9 ? 3 : pass.radix <= 36 ? 4 : 8;
}

/// The others of a step's twiddles are these, a quarter turn on.
int64_t distinct_twiddles(int64_t length) { return std::max<int64_t>(length / 4, 1); }

std::vector<Root> fetched_roots(const TwiddledPass& pass) {
  std::vector<Root> roots;
  if (goes_by_steps(pass)) {
    for (int64_t length = 2; length <= pass.radix; length *= 2) {
      for (int64_t bin = 0; bin < (pass.source == TwiddleSource::table ? distinct_twiddles(length) : 1);
           ++bin)
        roots.push_back({pass.radix / length, bin});
    }
    return roots;
  }
  const int64_t spacing = product_spacing(pass);
  for (int64_t r = 1; r < input_count(pass); r += r < spacing ? 1 : spacing) roots.push_back({r});
  return roots;
}

/// Rows of the table are interleaved, so that one widest access fetches from as many as it can hold.
int64_t interleaved_rows(DType dtype) { return kWidestAccess / bytes_of(dtype); }

/// Factors that mirror each other in the first quadrant share their products with the real part.
Element times_constant(const Element& z, Precise factor) {
  const auto constant = [&](long double part) { return z.re.like(static_cast<double>(part)); };
  if (factor.imag() == 0) return z * Element{constant(factor.real())};
  const auto times = [&](long double part) {
    return part < 0 ? -(z.re * constant(-part)) : z.re * constant(part);
  };
  return {fma(z.im, constant(-factor.imag()), times(factor.real())),
          fma(z.im, constant(factor.real()), times(factor.imag()))};
}

}  // namespace

int64_t TwiddledPass::fetched() const { return std::ssize(fetched_roots(*this)); }

double TwiddledPass::instructions() const {
  if (goes_by_steps(*this)) {
    const int64_t steps = std::countr_zero(static_cast<uint64_t>(radix));
    return static_cast<double>(3 * radix * steps + 3 * (radix / 2 - fetched())) -
           butterfly_instructions(radix);
  }
  // A complex butterfly's first sums take in a quarter of the products' instructions.
  const int64_t twiddles = input_count(*this) - 1;
  return static_cast<double>((to_real ? 4 : 3) * twiddles + 4 * (twiddles - fetched()));
}

TwiddledButterfly::TwiddledButterfly(KernelBuilder& kernel, TwiddledPass pass, int64_t period, DType dtype,
                                     bool inverse, long double scale)
    : kernel_(kernel),
      pass_(pass),
      period_(period),
      dtype_(dtype),
      inverse_(inverse),
      scale_(scale),
      roots_(fetched_roots(pass)) {
  if (pass.source == TwiddleSource::computed || period == 1) return;
  const int64_t group = interleaved_rows(dtype);
  std::vector<Precise> entries(round_up(std::ssize(roots_), group) * period);
  for (int64_t row = 0; row < std::ssize(roots_); ++row) {
    for (int64_t k = 0; k < period; ++k) {
      entries[(row / group * period + k) * group + row % group] =
          root_of_unity(-roots_[row].power * (k + roots_[row].shift * period), pass.radix * period);
    }
  }
  table_ = kernel.tables().add(entries, dtype);
}

void TwiddledButterfly::fetch(const Index& k, const Condition& live) {
  values_.clear();
  if (pass_.source == TwiddleSource::computed) {
    for (const Root& root : roots_)
      values_.push_back(
          conj(unit_root(kernel_, k * root.power, pass_.radix * period_, register_type(dtype_))));
  } else {
    const int64_t group = interleaved_rows(dtype_);
    std::vector<Site> sites;
    for (int64_t row = 0; row < std::ssize(roots_); ++row)
      sites.push_back({{row / group, k, row % group}, live});
    const Shape shape{ceil_div(std::ssize(roots_), group), period_, group};
    const Array table = dense_array("twiddles", shape, dtype_, {BufferArgument::Role::table, table_});
    values_ = load_array(kernel_, table, with_dead_slots(std::move(sites), table));
  }
}

std::optional<Element> TwiddledButterfly::fetched(Root root) const {
  const auto found = std::ranges::find(roots_, root);
  return found == roots_.end() ? std::nullopt : std::optional(values_[found - roots_.begin()]);
}

Element TwiddledButterfly::twiddle_of_input(int64_t r, long double scale) const {
  if (const std::optional<Element> own = fetched({r})) return times_constant(*own, scale);
  const int64_t low = r % product_spacing(pass_);
  return times_constant(fetched({r - low}).value(), scale) * fetched({low}).value();
}

Element TwiddledButterfly::twiddle_of_step(int64_t length, int64_t bin, long double scale) const {
  if (bin >= distinct_twiddles(length)) {
    const Element earlier = twiddle_of_step(length, bin - length / 4, scale);
    return {earlier.im, -earlier.re};
  }
  const int64_t power = pass_.radix / length;
  if (const std::optional<Element> own = fetched({power, bin})) return times_constant(*own, scale);
  return times_constant(fetched({power}).value(), root_of_unity(-bin, length) * scale);
}

/// Only the even half is scaled, down to its first input, since the twiddles scale the odd one.
std::vector<Element> TwiddledButterfly::by_steps(const std::vector<Element>& inputs,
                                                 long double scale) const {
  const int64_t length = std::ssize(inputs);
  if (length == 1) return {times_constant(inputs.front(), scale)};
  std::array<std::vector<Element>, 2> halves;
  for (int64_t r = 0; r < length; ++r) halves[r % 2].push_back(inputs[r]);
  halves = {by_steps(halves[0], scale), by_steps(halves[1], 1)};
  std::vector<Element> bins(length);
  for (int64_t bin = 0; bin < length / 2; ++bin) {
    const Element forward = twiddle_of_step(length, bin, scale);
    const Element twiddle = inverse_ ? conj(forward) : forward;
    const Element& even = halves[0][bin];
    const Element& odd = halves[1][bin];
    const Element& sum = bins[bin] = {fma(odd.re, twiddle.re, fma(-odd.im, twiddle.im, even.re)),
                                      fma(odd.re, twiddle.im, fma(odd.im, twiddle.re, even.im))};
    const ir::Value two = even.re.like(2);
    bins[bin + length / 2] = {fma(even.re, two, -sum.re), fma(even.im, two, -sum.im)};
  }
  return bins;
}

std::vector<Element> TwiddledButterfly::operator()(std::vector<Element> inputs, const Index& k,
                                                   const Condition& live) {
  long double scale = scale_;
  if (k != 0) {
    fetch(k, live);
    if (goes_by_steps(pass_)) return by_steps(inputs, scale);
    // The few twiddles that are fetched are cheaper to scale than all the results.
    const long double early = pass_.source == TwiddleSource::table ? 1 : std::exchange(scale, 1);
    inputs.front() = times_constant(inputs.front(), early);
    for (int64_t r = 1; r < std::ssize(inputs); ++r) {
      const Element forward = twiddle_of_input(r, early);
      inputs[r] = inputs[r] * (inverse_ ? conj(forward) : forward);
    }
  }
  return pass_.to_real ? real_inverse_butterfly(inputs, pass_.radix, scale)
                       : butterfly(inputs, inverse_, scale);
}

}  // namespace heddle
