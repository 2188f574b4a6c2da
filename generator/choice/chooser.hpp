// The planner's decisions: the cost model ranks the answers, and a tuner may overrule it.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "generator/choice/choice.hpp"
#include "generator/support/check.hpp"

namespace heddle {

template <class Plan>
struct Candidate {
  Plan answer;
  double cost = 0;
  /// Candidates that the model can hardly tell apart share this.
  uint64_t family = 0;
  /// The cost follows from these. Only a candidate that reaches the chooser needs them.
  std::shared_ptr<const Features> features = nullptr;
};

/// Keeps the `count` most promising, cheapest first. Each one kept counts against the rest of its family, so
/// that a tuner that tries only a few tries different things.
template <class Plan>
void shortlist(std::vector<Candidate<Plan>>& candidates, size_t count) {
  constexpr double kKinship = 0.04;
  std::vector<std::pair<double, size_t>> order;
  order.reserve(candidates.size());
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (std::isnan(candidates[i].cost)) refuse("the cost model's weights give a cost that is no number");
    order.emplace_back(candidates[i].cost, i);
  }
  std::ranges::sort(order);
  std::map<uint64_t, int> kin;
  for (auto& [cost, i] : order) cost *= 1 + kKinship * kin[candidates[i].family]++;
  std::ranges::sort(order);
  order.resize(std::min(count, order.size()));
  std::vector<Candidate<Plan>> kept;
  kept.reserve(order.size());
  for (const auto& entry : order) kept.push_back(std::move(candidates[entry.second]));
  candidates = std::move(kept);
}

class Chooser {
 public:
  explicit Chooser(std::vector<Answer> answers = {}) : answers_(std::move(answers)) {}

  /// `candidates` are in order, and at least one. Each is known by its `answer_of`.
  template <class Plan>
  Plan choose(const std::vector<Candidate<Plan>>& candidates, const Size& matters = 1) {
    std::vector<Answer> answers;
    std::vector<std::shared_ptr<const Features>> features;
    for (const Candidate<Plan>& candidate : candidates) {
      answers.push_back(answer_of(candidate.answer));
      features.push_back(candidate.features);
    }
    const size_t chosen = decide(std::move(answers), std::move(features));
    choices_.back().matters = matters;
    return candidates[chosen].answer;
  }

  /// That overrules the next choice; null if none does.
  [[nodiscard]] const Answer* next_answer() const {
    return choices_.size() < answers_.size() ? &answers_[choices_.size()] : nullptr;
  }
  [[nodiscard]] const std::vector<Choice>& choices() const { return choices_; }

 private:
  /// Records a choice, and returns the position of the answer that it takes.
  size_t decide(std::vector<Answer> answers, std::vector<std::shared_ptr<const Features>> features);

  std::vector<Answer> answers_;
  std::vector<Choice> choices_;
};

}  // namespace heddle
