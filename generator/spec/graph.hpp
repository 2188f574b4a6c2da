// Questions about how a pipeline's values depend on each other.
#pragma once

#include "generator/spec/spec.hpp"

namespace heddle::spec {

/// For each value, the results of the ops that read it, once for each time that they do.
std::vector<std::vector<ValueId>> readers_of(const Pipeline& pipeline);

/// For each value, whether some output depends on it.
std::vector<bool> needed_values(const Pipeline& pipeline);

/// For each of an op's arguments, how many of a map's expressions read its elements, or 1 for any other op.
std::vector<int> readings_of(const Op& op);

/// For each value, whether some output depends on its elements, and not only on its shape and type.
std::vector<bool> read_values(const Pipeline& pipeline);

/// Removes the ops that no output depends on, and renumbers the rest.
void drop_unneeded_ops(Pipeline& pipeline);

/// The output that overwrites the input or an operand, or null.
const Output* overwriter_of(const Pipeline& pipeline, ValueId array);

/// Whether every launch gives the same bits, as all do that add no floats at `starts`.
bool repeats_its_bits(const Pipeline& pipeline);

/// Whether the first op reads the input, each other one reads the op before it, any further argument is an
/// operand, and the last result is the only output.
bool is_chain(const Pipeline& pipeline);

}  // namespace heddle::spec
