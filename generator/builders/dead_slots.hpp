// A slot whose site is not live is dead: it holds nothing that may be used, not even 0. These functions
// are the only ways between dead slots and live ones.
#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"

namespace heddle {

/// The element, which the simulator from here on takes to be dead where `live` fails.
Element confine(KernelBuilder& kernel, const Condition& live, const Element& element);

/// The element where `inside` holds, and `fill` elsewhere. Filling with 0 takes no instruction if the guard
/// of the element's own load is seen to do it.
Element fill_outside(KernelBuilder& kernel, const Condition& inside, const Element& element,
                     const Element& fill);
Element zero_outside(KernelBuilder& kernel, const Condition& inside, const Element& element);

/// Whether `fill_outside` would need no select.
bool fills_for_nothing(const KernelBuilder& kernel, const Condition& inside, const Element& element,
                       const Element& fill);

}  // namespace heddle
