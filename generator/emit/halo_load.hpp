// Loads a port's elements by way of its halo: see tile/halo.hpp.
#pragma once

#include "generator/builders/exchange.hpp"
#include "generator/layout/array.hpp"
#include "generator/tile/halo.hpp"

namespace heddle {

/// As `load_array`, for sites that lie in the halo.
std::vector<Element> load_by_halo(KernelBuilder& kernel, Exchanger& exchanger, const Array& array,
                                  const Halo& halo, const std::vector<Site>& sites);

}  // namespace heddle
