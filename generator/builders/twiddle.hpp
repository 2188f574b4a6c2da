// Roots of unity on the device: from tables, or computed.
#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"

namespace heddle {

/// exp(i angle), for an angle of at most an eighth of a turn.
Element cis_near_zero(ir::Value angle);
/// `z` times i to the power of an i32.
Element turned(const Element& z, ir::Value quarters);

/// exp(2 pi i exponent / order), for an exponent in [0, order). The quadrant is found in exact integer
/// arithmetic and the rest by a polynomial, so this is good to an ulp for any order, and needs no table.
Element unit_root(KernelBuilder& kernel, const Index& exponent, int64_t order, ir::Type type);

/// Where the twiddles between two passes come from. Each trades loads for arithmetic against the one before.
enum class TwiddleSource {
  table,     ///< One load each.
  products,  ///< About twice the square root of the radix are loaded; the others are a product of two.
  computed,  ///< Those few come from `unit_root`.
};

/// The twiddles w^(r * k) of a pass, for r below `radix` and k below `period`, where w is the forward root of
/// order radix * period.
class PassTwiddles {
 public:
  PassTwiddles(KernelBuilder& kernel, int64_t radix, int64_t period, DType dtype, TwiddleSource source);

  /// Multiplies input r of a butterfly by w^(r * k), or by its conjugate.
  void apply(std::vector<Element>& inputs, const Index& k, const Condition& live, bool inverse);

  /// How many twiddles a butterfly loads or computes.
  static int64_t fetched(int64_t radix, TwiddleSource source);

 private:
  std::vector<Element> fetch(const Index& k, const Condition& live);

  KernelBuilder& kernel_;
  int64_t radix_;
  int64_t period_;
  DType dtype_;
  TwiddleSource source_;
  std::vector<int64_t> powers_;  ///< The values of r that are fetched.
  int table_ = 0;
};

}  // namespace heddle
