#include "generator/choice/weights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "generator/spec/text.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

constexpr std::string_view kWeightsFormat = "heddle-weights";
constexpr int kWeightsVersion = 1;
constexpr std::string_view kDefaultWeightsFile = "default.json";

template <class Group>
void add_names(std::vector<NamedWeight>& all, std::string_view prefix, Group& group) {
  std::string_view names = Group::kNames;
  for (double* value : group.members()) {
    const std::string_view name = names.substr(0, names.find(','));
    all.push_back({fmt::format("{}.{}", prefix, name), value});
    names.remove_prefix(std::min(name.size() + 2, names.size()));
  }
}

/// Sets the weights that the text has, and returns how many those are.
size_t read_weights(std::string_view text, Weights& weights) {
  const std::vector<NamedWeight> known = named_weights(weights);
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    if (!json.is_object() || json.value("format", "") != kWeightsFormat) refuse("it is no weights file");
    if (const int version = json.at("version"); version > kWeightsVersion)
      refuse(
          fmt::format("it has version {}, and this Heddle reads up to version {}", version, kWeightsVersion));
    for (const auto& [name, entry] : json.at("weights").items()) {
      const auto weight = std::ranges::find(known, name, &NamedWeight::name);
      if (weight == known.end()) refuse("there is no weight called " + spec::quote(name));
      if (!entry.contains("value") || !entry["value"].is_number() || entry["value"] < 0)
        refuse(fmt::format("the weight '{}' needs a 'value' that is a number, from 0 up", name));
      *weight->value = entry["value"];
    }
    return json["weights"].size();
  } catch (const nlohmann::json::exception& error) {
    refuse(fmt::format("it is damaged: {}", error.what()));
  }
}

Weights default_weights() {
  Weights weights{};
  ensure(read_weights(embedded_weights(kDefaultWeightsFile), weights) == named_weights(weights).size(),
         "every weight has a default value");
  return weights;
}

}  // namespace

std::vector<NamedWeight> named_weights(Weights& weights) {
  std::vector<NamedWeight> all;
  add_names(all, "trips", weights.trips);
  add_names(all, "primes", weights.primes);
  add_names(all, "radices", weights.radices);
  add_names(all, "relay", weights.relay);
  add_names(all, "kernel", weights.kernel);
  add_names(all, "kernel.remap", weights.kernel.remap);
  add_names(all, "kernel.remap.load", weights.kernel.remap.load);
  add_names(all, "kernel.remap.store", weights.kernel.remap.store);
  add_names(all, "kernel.transform", weights.kernel.transform);
  add_names(all, "kernel.transform.load", weights.kernel.transform.load);
  add_names(all, "kernel.transform.store", weights.kernel.transform.store);
  add_names(all, "kernel.lone_rows", weights.kernel.lone_rows);
  add_names(all, "storing", weights.storing);
  return all;
}

const Weights& shipped_weights(int arch) {
  static std::mutex mutex;
  static std::map<int, Weights> loaded;
  const std::lock_guard lock(mutex);
  if (const auto found = loaded.find(arch); found != loaded.end()) return found->second;
  const std::string_view own = embedded_weights(fmt::format("sm_{}.json", arch));
  return loaded[arch] = own.empty() ? default_weights() : parse_weights(own);
}

Weights parse_weights(std::string_view text) {
  Weights weights = default_weights();
  read_weights(text, weights);
  return weights;
}

std::string print_weights(Weights weights, const std::string& device) {
  const nlohmann::json defaults = nlohmann::json::parse(embedded_weights(kDefaultWeightsFile));
  std::string text = fmt::format(R"({{"format": "{}", "version": {}, "device": {}, "weights": {{)",
                                 kWeightsFormat, kWeightsVersion, nlohmann::json(device).dump());
  for (const auto& [name, value] : named_weights(weights)) {
    text += fmt::format(R"({}"{}": {{"value": {}, "meaning": {}}})", text.back() == '{' ? "\n" : ",\n", name,
                        *value, defaults.at("weights").at(name).at("meaning").dump());
  }
  return text + "\n}}\n";
}

std::string key_of(Weights weights) {
  std::string key;
  for (const NamedWeight& weight : named_weights(weights)) key += fmt::format("/{}", *weight.value);
  return key;
}

}  // namespace heddle
