// Features as the benchmark's results hold them: `{MODEL: {FEATURE: VALUE, ...}, ...}`.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "generator/cost/features.hpp"

namespace heddle::refit {

nlohmann::json features_to_json(const Features& features);

/// Throws `invalid_argument` for an unknown model, and the library's own exceptions for a bad feature.
FeatureRecord record_from_json(const std::string& model, const nlohmann::json& json);

}  // namespace heddle::refit
