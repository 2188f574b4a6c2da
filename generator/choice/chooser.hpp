// The planner's decisions: the cost model ranks the answers, and a tuner may overrule it.
#pragma once

#include <algorithm>
#include <map>

#include "generator/generate.hpp"

namespace heddle {

template <class Answer>
struct Candidate {
  Answer answer;
  double cost = 0;
  /// Candidates that the model can hardly tell apart share this.
  uint64_t family = 0;
};

/// Keeps the `count` most promising, cheapest first. Each one kept counts against the rest of its family, so
/// that a tuner that tries only a few tries different things.
template <class Answer>
void shortlist(std::vector<Candidate<Answer>>& candidates, size_t count) {
  constexpr double kKinship = 0.04;
  std::vector<std::pair<double, size_t>> order;
  order.reserve(candidates.size());
  for (size_t i = 0; i < candidates.size(); ++i) order.emplace_back(candidates[i].cost, i);
  std::ranges::sort(order);
  std::map<uint64_t, int> kin;
  for (auto& [cost, i] : order) cost *= 1 + kKinship * kin[candidates[i].family]++;
  std::ranges::sort(order);
  order.resize(std::min(count, order.size()));
  std::vector<Candidate<Answer>> kept;
  kept.reserve(order.size());
  for (const auto& entry : order) kept.push_back(std::move(candidates[entry.second]));
  candidates = std::move(kept);
}

class Chooser {
 public:
  explicit Chooser(std::vector<std::string> answers = {}) : answers_(std::move(answers)) {}

  /// `candidates` are in order, and at least one. `describe` gives each a line of text.
  template <class Answer, class Describe>
  Answer choose(const std::vector<Candidate<Answer>>& candidates, const Describe& describe) {
    const std::string wanted = choices_.size() < answers_.size() ? answers_[choices_.size()] : "";
    Choice& choice = choices_.emplace_back();
    size_t chosen = 0;
    for (size_t i = 0; i < candidates.size(); ++i) {
      std::string text = describe(candidates[i].answer);
      if (std::ranges::find(choice.candidates, text) != choice.candidates.end()) continue;
      if (i == 0 || text == wanted) std::tie(chosen, choice.chosen) = std::pair(i, text);
      choice.candidates.push_back(std::move(text));
    }
    return candidates[chosen].answer;
  }

  [[nodiscard]] const std::vector<Choice>& choices() const { return choices_; }

 private:
  std::vector<std::string> answers_;
  std::vector<Choice> choices_;
};

}  // namespace heddle
