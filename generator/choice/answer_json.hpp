// Answers as JSON, for nlohmann/json to find. docs/tuning.md defines the form.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "generator/choice/answer.hpp"

namespace heddle {

void to_json(nlohmann::ordered_json& json, const Answer& answer);

/// Takes an object, or a line as a string. Throws `invalid_argument` or the library's own exceptions.
void from_json(const nlohmann::ordered_json& json, Answer& answer);

/// Equal answers give equal text, and no others do.
std::string to_json_text(const std::vector<Answer>& answers);

}  // namespace heddle
