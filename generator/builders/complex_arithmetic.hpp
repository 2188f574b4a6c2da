// Functions of complex values, as instructions. Their branch cuts and signed zeros are numpy's.
#pragma once

#include "generator/builders/element.hpp"

namespace heddle {

// These take real values too.
Element as_complex(const Element& a);
ir::Value squared_magnitude(const Element& a);
Element ratio(const Element& a, const Element& b);

Element cis(ir::Value angle);
Element complex_exp(const Element& z);
Element complex_sqrt(const Element& z);
Element complex_log(const Element& z);
/// Either argument may be real.
Element complex_power(const Element& base, const Element& exponent);

}  // namespace heddle
