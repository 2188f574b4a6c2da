// Whether strides give each element of an array an address of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace heddle::spec {

/// The coordinates of two elements that share an address. Both are empty if the search gave up.
struct Collision {
  std::vector<std::int64_t> first;
  std::vector<std::int64_t> second;

  /// As in "elements [0, 2] and [1, 0] share an address".
  [[nodiscard]] std::string describe() const;
};

/// Nothing if the elements are shown to be disjoint. The search is bounded. For the usual layouts, in which
/// each stride steps over all the smaller ones, it takes one pass and allocates nothing.
std::optional<Collision> find_collision(std::span<const std::int64_t> shape,
                                        std::span<const std::int64_t> strides);

}  // namespace heddle::spec
