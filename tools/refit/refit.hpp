// From the benchmark's results to a weights file. docs/cost_model.md describes it for users.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "generator/choice/weights.hpp"

namespace heddle::refit {

/// Throws `invalid_argument`, naming the file.
Weights read_weights_file(const std::string& path);

/// Fits every model that the results have rankings for, from `start` or else the weights shipped for their
/// architecture. Writes the weights to `output`, and returns a table of regrets. Throws `invalid_argument`.
std::string refit_files(const std::vector<std::string>& result_paths, const std::optional<Weights>& start,
                        const std::string& output);

}  // namespace heddle::refit
