// Makes a pipeline on sharded arrays into ordinary specs, which every rank runs on its shares, and the
// collectives between them. Heddle runs no collective itself. docs/ranks.md gives the format of the result.
#pragma once

#include <map>

#include "generator/rewrite/draft.hpp"
#include "generator/spec/spec.hpp"

namespace heddle::rewrite {

/// For each dimension of the mesh, the axis that it cuts into shares. Without one, its ranks all hold the
/// same.
using Sharding = std::vector<std::optional<int>>;

struct SplitRequest {
  std::vector<int64_t> mesh;  ///< The ranks along each dimension, numbered in C order.
  /// By name. An operand that is left out is sharded as the first op to read it needs.
  std::map<std::string, Sharding> arrays;
  /// By name. One that is left out stays as the last op leaves it.
  std::map<std::string, Sharding> outputs = {};
  bool needs_even_outputs = false;
};

/// Throws `invalid_argument`, naming the op and the axis, where it would have to gather an array.
Json split(const spec::Spec& spec, const SplitRequest& request);
std::string text_of_split(const Json& split);

}  // namespace heddle::rewrite
