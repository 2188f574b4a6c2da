// Fits one model's weights so that it orders candidates as their times do.
//
// For each pair of a ranking, let d be the logarithm of the faster one's cost over the slower one's. The fit
// minimises
//
//     sum of stake * log(1 + exp(d / blur))  +  stiffness / 2 * sum of log(weight / its start)^2
//
// where a pair's stake is the time that the wrong pick would lose. Only ratios within a ranking count, so
// costs need not be times. A weight keeps its sign, and one that is 0 stays so.
#pragma once

#include "tools/refit/results.hpp"

namespace heddle::refit {

/// The share by which the model's picks take longer than the fastest candidates, as a geometric mean.
double regret(const Rankings& rankings, const Weights& weights);

/// Changes only the weights of the rankings' model, and rounds them to four digits.
Weights fit_weights(const Rankings& rankings, const Weights& start, double stiffness);

}  // namespace heddle::refit
