#include "generator/schedule/asked.hpp"

#include "generator/schedule/describe.hpp"
#include "generator/schedule/transform_schedules.hpp"

namespace heddle {
namespace {

template <class Plan>
bool is_offered(const Answer& asked, const std::vector<Candidate<Plan>>& candidates) {
  std::vector<Answer> answers;
  for (const Candidate<Plan>& candidate : candidates) answers.push_back(answer_of(candidate.answer));
  return find_answer(asked, answers).has_value();
}

/// Without the fields that a relay sets for its kernels.
auto own_fields(Answer answer) {
  for (const char* field : {"threads", "streaming", "prefetch"}) answer.fields.erase(field);
  return answer.fields;
}

}  // namespace

void add_asked_schedules(std::vector<Candidate<Schedule>>& candidates, const Answer& asked,
                         const FusedKernel& kernel, const Target& target) {
  if (!kernel.has_transforms() || is_offered(asked, candidates)) return;
  for (Candidate<Schedule>& one : transform_schedules(kernel, target, Breadth::all)) {
    if (answer_of(one.answer).fields == asked.fields) candidates.push_back(std::move(one));
  }
}

void add_asked_relays(std::vector<Candidate<std::optional<Relay>>>& candidates, const Answer& asked,
                      std::span<const FusedKernel> kernels,
                      std::vector<std::vector<Candidate<Schedule>>> schedules, const RelayRoom& room,
                      const Target& target) {
  if (asked.parts.size() != kernels.size() || is_offered(asked, candidates)) return;
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (kernels[i].has_transforms()) schedules[i] = transform_schedules(kernels[i], target, Breadth::all);
    std::erase_if(schedules[i], [wanted = own_fields(asked.parts[i])](const Candidate<Schedule>& one) {
      return own_fields(answer_of(one.answer)) != wanted;
    });
    if (schedules[i].empty()) return;
  }
  for (Candidate<std::optional<Relay>>& relay : list_relays(kernels, schedules, room, target)) {
    if (relay.answer) candidates.push_back(std::move(relay));
  }
}

}  // namespace heddle
