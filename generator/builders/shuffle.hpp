// The exchange builder's method for elements that stay within their warp.
#pragma once

#include <optional>

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"

namespace heddle {

/// The elements at `wanted`, by at most one shuffle for each word that a lane holds, and no shared memory.
/// It builds nothing, and gives nothing, unless every slot is live and every warp permutes its own elements
/// in the same way.
std::optional<std::vector<Element>> exchange_by_shuffles(KernelBuilder& kernel, DType dtype,
                                                         const std::vector<Item>& held,
                                                         const std::vector<Site>& wanted);

}  // namespace heddle
