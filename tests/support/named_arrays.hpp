// The CPU reference on whole arrays, by name, for tests that compare one spec with another.
#pragma once

#include "runtime/reference/dice.hpp"
#include "runtime/reference/reference.hpp"

namespace heddle::test {

/// Scalars are arrays of rank 0 here.
using NamedArrays = std::map<std::string, reference::HostArray>;

/// Those of the sizes that the pipeline leaves to the launch.
SizeValues sizes_for(const spec::Pipeline& pipeline, SizeValues sizes);

/// For the input, the operands and the scalars.
NamedArrays random_arrays(const spec::Pipeline& pipeline, const SizeValues& sizes, reference::Dice& dice);

/// Throws as a launch would if the sizes do not suit. Arrays and sizes that the pipeline lacks are ignored.
std::vector<reference::Expected> expectations_of(const spec::Pipeline& pipeline, const NamedArrays& given,
                                                 const SizeValues& sizes);
NamedArrays results_of(const spec::Pipeline& pipeline, const NamedArrays& given, const SizeValues& sizes);

}  // namespace heddle::test
