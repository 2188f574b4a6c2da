// Along which axes each op can work on shares.
#pragma once

#include "generator/rewrite/split/mesh.hpp"

namespace heddle::rewrite {

Link link_of_reshape(const Shape& from, const Shape& to);
Link link_of_transpose(const std::vector<int>& axes);
Link link_of_broadcast(const Shape& from, const Shape& to);

/// For an op that is neither made of those three, nor works along each of its axes apart.
Link link_of(const spec::Pipeline& pipeline, const spec::Op& op);

}  // namespace heddle::rewrite
