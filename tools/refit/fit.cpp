#include "tools/refit/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace heddle::refit {
namespace {

using Vector = std::vector<double>;
using Matrix = std::vector<Vector>;

/// Costs that are closer than this share count as partly in the wrong order.
constexpr double kBlur = 0.05;
/// Stakes are in per cent, up to this. A larger gap teaches no more, and one outlier should not rule the fit.
constexpr double kLargestStake = 15;
/// A pair's stake falls by this power of its faster time over the fastest, since only the pick matters.
constexpr double kFocus = 10;
constexpr int kMostSteps = 12;
constexpr int kMostHalvings = 6;
/// The fit ends when a step lowers the loss by less than this share.
constexpr double kLeastGain = 2e-3;
constexpr double kNudge = 1e-5;
constexpr double kLeastCost = 1e-9;

/// Solves a system that is symmetric and positive definite, given its upper triangle.
Vector solve(Matrix matrix, Vector right) {
  const size_t size = right.size();
  for (size_t pivot = 0; pivot < size; ++pivot) {
    for (size_t row = pivot + 1; row < size; ++row) {
      const double factor = matrix[pivot][row] / matrix[pivot][pivot];
      for (size_t column = row; column < size; ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  for (size_t row = size; row-- > 0;) {
    for (size_t column = row + 1; column < size; ++column) right[row] -= matrix[row][column] * right[column];
    right[row] /= matrix[row][row];
  }
  return right;
}

/// Its unknowns, the shifts, are the logarithms of the weights over their starting values.
class Fit {
 public:
  Fit(const Rankings& rankings, const Weights& start, double stiffness)
      : weights_(start), stiffness_(stiffness) {
    for (const Ranking& ranking : rankings) add_pairs(ranking);
    const std::string prefix = fmt::format("{}.", model_of(*records_.front()));
    for (const auto& [name, value] : named_weights(weights_)) {
      if (name.starts_with(prefix)) free_.push_back({value, *value});
    }
  }
  Fit(const Fit&) = delete;
  Fit& operator=(const Fit&) = delete;

  Weights run() {
    Vector shifts(free_.size());
    double loss = loss_at(shifts);
    for (int steps = 0; steps < kMostSteps; ++steps) {
      const double before = loss;
      const Vector step = newton_step(shifts);
      for (int halvings = 0; halvings <= kMostHalvings && loss == before; ++halvings) {
        Vector moved = shifts;
        for (size_t i = 0; i < moved.size(); ++i) moved[i] -= std::ldexp(step[i], -halvings);
        if (const double there = loss_at(moved); there < loss)
          std::tie(shifts, loss) = std::pair(moved, there);
      }
      if (before - loss <= kLeastGain * before) break;
    }
    for (size_t i = 0; i < free_.size(); ++i)
      *free_[i].value = std::stod(fmt::format("{:.4g}", free_[i].start * std::exp(shifts[i])));
    return weights_;
  }

 private:
  struct FreeWeight {
    double* value;
    double start;
  };

  /// The two are positions in `records_`.
  struct Pair {
    size_t faster;
    size_t slower;
    double stake;

    [[nodiscard]] double difference(const Vector& values) const {
      return (values[faster] - values[slower]) / kBlur;
    }
  };

  void add_pairs(const Ranking& ranking) {
    const std::vector<Ranking::Entry>& entries = ranking.entries;
    const size_t first = records_.size();
    for (size_t i = 0; i < entries.size(); ++i) {
      records_.push_back(&entries[i].record);
      const double share =
          std::pow(entries.front().ms / entries[i].ms, kFocus) / static_cast<double>(entries.size());
      for (size_t j = i + 1; j < entries.size(); ++j) {
        const double gap = 100 * std::log(entries[j].ms / entries[i].ms);
        pairs_.push_back({first + i, first + j, share * std::min(gap, kLargestStake)});
      }
    }
  }

  Vector log_costs_at(const Vector& shifts) {
    for (size_t i = 0; i < free_.size(); ++i) *free_[i].value = free_[i].start * std::exp(shifts[i]);
    Vector logs;
    for (const FeatureRecord* record : records_)
      logs.push_back(std::log(std::max(cost_of_record(*record, weights_), kLeastCost)));
    return logs;
  }

  double loss_at(const Vector& shifts) {
    const Vector logs = log_costs_at(shifts);
    double loss = 0;
    for (const Pair& pair : pairs_) {
      const double d = pair.difference(logs);
      loss += pair.stake * (std::max(d, 0.0) + std::log1p(std::exp(-std::abs(d))));
    }
    for (const double shift : shifts) loss += stiffness_ / 2 * shift * shift;
    return loss;
  }

  /// Gives the derivative of each logarithm of a cost by each shift. A model is any function, so it is
  /// nudged.
  Matrix slopes_at(const Vector& shifts, const Vector& logs) {
    Matrix slopes;
    for (size_t i = 0; i < shifts.size(); ++i) {
      Vector nudged = shifts;
      nudged[i] += kNudge;
      Vector& slope = slopes.emplace_back(log_costs_at(nudged));
      for (size_t record = 0; record < logs.size(); ++record)
        slope[record] = (slope[record] - logs[record]) / kNudge;
    }
    return slopes;
  }

  /// This is the step of Gauss and Newton, which takes the logarithms of the costs to be linear in the
  /// shifts.
  Vector newton_step(const Vector& shifts) {
    const size_t size = shifts.size();
    const Vector logs = log_costs_at(shifts);
    const Matrix slopes = slopes_at(shifts, logs);
    Vector gradient(size);
    Matrix curvature(size, Vector(size));
    for (size_t i = 0; i < size; ++i) {
      gradient[i] = stiffness_ * shifts[i];
      curvature[i][i] = stiffness_;
    }
    Vector along(size);
    for (const Pair& pair : pairs_) {
      const double wrong = 1 / (1 + std::exp(-pair.difference(logs)));
      for (size_t i = 0; i < size; ++i) along[i] = pair.difference(slopes[i]);
      for (size_t i = 0; i < size; ++i) {
        if (along[i] == 0) continue;
        gradient[i] += pair.stake * wrong * along[i];
        const double bend = pair.stake * wrong * (1 - wrong) * along[i];
        for (size_t j = i; j < size; ++j) curvature[i][j] += bend * along[j];
      }
    }
    return solve(std::move(curvature), std::move(gradient));
  }

  Weights weights_;
  double stiffness_;
  std::vector<FreeWeight> free_;  ///< They point into `weights_`.
  std::vector<const FeatureRecord*> records_;
  std::vector<Pair> pairs_;
};

}  // namespace

double regret(const Rankings& rankings, const Weights& weights) {
  double sum = 0;
  for (const Ranking& ranking : rankings) {
    // Of equal costs the slowest counts, so that a model gains nothing by telling nothing apart.
    const auto pick = std::ranges::min_element(ranking.entries, {}, [&](const Ranking::Entry& entry) {
      return std::pair(cost_of_record(entry.record, weights), -entry.ms);
    });
    sum += std::log(pick->ms / ranking.entries.front().ms);
  }
  return rankings.empty() ? 0 : std::expm1(sum / static_cast<double>(rankings.size()));
}

Weights fit_weights(const Rankings& rankings, const Weights& start, double stiffness) {
  return rankings.empty() ? start : Fit(rankings, start, stiffness).run();
}

}  // namespace heddle::refit
