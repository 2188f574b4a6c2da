#include "generator/choice/chooser.hpp"

namespace heddle {

size_t Chooser::decide(std::vector<Answer> answers, std::vector<std::shared_ptr<const Features>> features) {
  const size_t number = choices_.size();
  const size_t chosen = number < answers_.size() ? find_answer(answers_[number], answers).value_or(0) : 0;
  Choice& choice = choices_.emplace_back(Choice{answers[chosen]});
  for (size_t i = 0; i < answers.size(); ++i) {
    // Of candidates with one answer, only the first can be asked for.
    if (std::ranges::find(choice.candidates, answers[i]) != choice.candidates.end()) continue;
    choice.candidates.push_back(std::move(answers[i]));
    choice.features.push_back(std::move(features[i]));
  }
  return chosen;
}

bool took_answers(const std::vector<Choice>& choices, const std::vector<Answer>& answers) {
  const auto took = [](const Answer& answer, const Choice& choice) {
    return find_answer(answer, choice.candidates).has_value();
  };
  return answers.size() <= choices.size() &&
         std::equal(answers.begin(), answers.end(), choices.begin(), took);
}

}  // namespace heddle
