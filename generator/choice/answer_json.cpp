#include "generator/choice/answer_json.hpp"

#include <nlohmann/json.hpp>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

using nlohmann::ordered_json;

constexpr int kDeepestAnswer = 8;

ordered_json value_to_json(const Answer::Value& value) {
  const auto list_to_json = [](const Answer::List& list) {
    ordered_json json = ordered_json::array();
    for (const Answer::Value& item : list) json.push_back(value_to_json(item));
    return json;
  };
  return std::visit(Overloaded{list_to_json, [](const auto& scalar) { return ordered_json(scalar); }},
                    value.held);
}

Answer::Value value_from_json(const ordered_json& json, const std::string& field, int depth) {
  if (json.is_boolean()) return {json.get<bool>()};
  if (json.is_number_integer()) return {json.get<int64_t>()};
  if (json.is_string()) return {json.get<std::string>()};
  if (!json.is_array() || depth > kDeepestAnswer)
    refuse("the field '" + field + "' of an answer is no flag, integer, word or list of those");
  Answer::List list;
  for (const ordered_json& item : json) list.push_back(value_from_json(item, field, depth + 1));
  return {std::move(list)};
}

Answer answer_from_json(const ordered_json& json, int depth) {
  if (json.is_string()) return answer_from_line(json);
  if (depth > kDeepestAnswer) refuse("the parts of an answer are nested too deeply");
  Answer answer{json.at("kind")};
  for (const auto& [key, value] : json.items()) {
    if (key == "figures") {
      value.get_to(answer.figures);
    } else if (key == "parts") {
      for (const ordered_json& part : value) answer.parts.push_back(answer_from_json(part, depth + 1));
    } else if (key != "kind") {
      answer.fields[key] = value_from_json(value, key, depth);
    }
  }
  return answer;
}

}  // namespace

void to_json(ordered_json& json, const Answer& answer) {
  json = {{"kind", answer.kind}};
  for (const auto& [name, value] : answer.fields) json[name] = value_to_json(value);
  if (!answer.figures.empty()) json["figures"] = answer.figures;
  if (!answer.parts.empty()) json["parts"] = answer.parts;
}

void from_json(const ordered_json& json, Answer& answer) { answer = answer_from_json(json, 0); }

std::string to_json_text(const std::vector<Answer>& answers) { return ordered_json(answers).dump(); }

}  // namespace heddle
