// Roots of unity, computed on the device.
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

}  // namespace heddle
