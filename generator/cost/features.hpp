// Each cost model is a record of named features, and a pure function `cost_of(record, weights)`. The planner
// ranks by it, and the same function is refitted to the records that the benchmark writes beside its times.
#pragma once

#include <memory>
#include <variant>

#include "generator/cost/kernel_model.hpp"
#include "generator/cost/prime_model.hpp"
#include "generator/cost/radix_model.hpp"
#include "generator/cost/relay_model.hpp"
#include "generator/cost/trip_model.hpp"

namespace heddle {

using FeatureRecord =
    std::variant<TripsFeatures, PrimeFeatures, RadixFeatures, KernelFeatures, RelayFeatures>;

/// A candidate has a record for each model that had a say in its rank. The first gives its cost.
struct Features {
  std::vector<FeatureRecord> records;
};

inline std::shared_ptr<const Features> share_features(std::vector<FeatureRecord> records) {
  return std::make_shared<const Features>(Features{std::move(records)});
}

inline double cost_of_record(const FeatureRecord& record, const Weights& weights) {
  return std::visit([&](const auto& features) { return cost_of(features, weights); }, record);
}

/// The names of the model's weights start with this.
inline std::string_view model_of(const FeatureRecord& record) {
  return std::visit([](const auto& features) { return features.kModel; }, record);
}

}  // namespace heddle
