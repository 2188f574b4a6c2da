// Random valid pipelines, for property tests.
#pragma once

#include "runtime/reference/dice.hpp"
#include "tests/support/trial.hpp"

namespace heddle::test {

struct Mix {
  int most_ops = 4;
  int arithmetic_percent = 25;  ///< Of the ops, the share of casts and maps.
  int transforms = 0;           ///< At most; any but 0 asks for at least one.
  int64_t most_elements = 1 << 14;
  /// If set, the input's extent along the axis that the first op transforms.
  int64_t length = 0;
  int reduction_percent = 0;  ///< Of the ops of a graph.
  int cosine_percent = 0;     ///< Of the transforms, the share of cosine, sine and Hermitian ones.
  int indexing_percent =
      0;  ///< Of the ops of a graph, the share of `take`, `overlap_add` and frames at starts.
  int launch_percent = 0;  ///< Raises the share of extents, shifts, bounds and margins that are named.
  int unit_percent =
      0;  ///< Of the input's extents, the share that are 1. A fifth as many inputs have no axes.
};

/// Shapes, types, layouts, named sizes, the target and the pointers' alignment are all left to chance.
Trial random_trial(uint64_t seed, const Mix& mix);
/// From the seed in the environment.
std::vector<Trial> random_trials(int count, const Mix& mix);

/// Jobs of the shape that filters have: a transform, some edits of the bins, and a transform back.
std::vector<Trial> random_filters(int count);

/// Graphs in which any op may read any earlier values, and some of the values are outputs. `mix.length` is 0.
std::vector<Trial> random_graphs(int count, const Mix& mix);
/// Such graphs of a few elements, in which any op may occur.
inline std::vector<Trial> graphs_of_every_op(int count) {
  return random_graphs(count, {.most_ops = 6,
                               .arithmetic_percent = 30,
                               .transforms = 2,
                               .most_elements = 1 << 7,
                               .reduction_percent = 12,
                               .cosine_percent = 30,
                               .indexing_percent = 12,
                               .launch_percent = 15});
}
/// Graphs of the shapes that real jobs have: correlations, gated convolutions, accumulations and the like.
std::vector<Trial> random_jobs(int count);
/// Jobs that sum or take a maximum: over taps, frames, bins, coils or whole arrays.
std::vector<Trial> random_reducing_jobs(int count);
/// Graphs whose values all have one shape, and whose outputs mostly overwrite the arrays that they came from.
std::vector<Trial> random_updates(int count);

/// Each trial, and the same again at other sizes that its spec allows: 0, 1, the least, and those nearby.
std::vector<Trial> at_other_sizes(const std::vector<Trial>& trials);
/// Whether a launch would take the trial's sizes, and all its values are small enough to simulate.
bool has_fit_sizes(const Trial& trial);

/// A transform's length: a power of two, a smooth number, a prime or any.
int64_t random_length(reference::Dice& dice, int64_t most);

/// A `map` expression over these names. It may be ill-typed if some are complex.
std::string random_expression(reference::Dice& dice, const std::vector<std::string>& names, int depth);

}  // namespace heddle::test
