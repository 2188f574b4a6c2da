#include "tools/refit/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cache/files.hpp"
#include "generator/support/check.hpp"
#include "tools/refit/feature_json.hpp"

namespace heddle::refit {
namespace {

using nlohmann::json;

/// Adds a ranking for each choice of a case and each model, and returns how many those are.
size_t add_case(const json& entry, Results& results) {
  if (entry.contains("failure") || !entry.contains("candidates") || !entry.contains("arch")) return 0;
  results.arch = entry["arch"];
  std::map<std::pair<int, std::string>, std::map<json, double>> times;
  for (const json& candidate : entry["candidates"]) {
    if (!candidate.contains("ms") || !candidate.contains("features")) continue;
    const double ms = candidate["ms"];
    if (ms <= 0) refuse("a candidate's 'ms' is not above 0");
    for (const auto& [model, record] : candidate["features"].items()) {
      double& least = times[{candidate.at("choice"), model}].try_emplace(record, ms).first->second;
      least = std::min(least, ms);
    }
  }
  size_t added = 0;
  const Weights& weights = shipped_weights(results.arch);
  for (const auto& [key, timed] : times) {
    const std::string& model = key.second;
    Ranking ranking{entry.at("name")};
    for (const auto& [record, ms] : timed) {
      ranking.entries.push_back({record_from_json(model, record), ms});
      if (!std::isfinite(cost_of_record(ranking.entries.back().record, weights)))
        refuse(fmt::format("a candidate's features give no cost in the model '{}'", model));
    }
    if (ranking.entries.size() < 2) continue;
    std::ranges::stable_sort(ranking.entries, {}, &Ranking::Entry::ms);
    results.by_model[model].push_back(std::move(ranking));
    ++added;
  }
  return added;
}

void add_file(const std::string& path, Results& results) {
  const std::string text = cache::read_file(path);
  std::string place = path;
  try {
    constexpr int kDeepestResults = 32;
    const json file = json::parse(text, [](int depth, json::parse_event_t, json&) {
      if (depth > kDeepestResults) refuse("it is nested too deeply to hold results");
      return true;
    });
    const std::string device = file.at("device");
    if (!results.device.empty() && device != results.device)
      refuse(fmt::format("it is from '{}', and those before it are from '{}'", device, results.device));
    results.device = device;
    size_t rankings = 0;
    for (size_t i = 0; i < file.at("cases").size(); ++i) {
      place = fmt::format("cases[{}] of {}", i, path);
      rankings += add_case(file["cases"].at(i), results);
    }
    place = path;
    if (rankings == 0) refuse("it has no timed candidates with features; write it with --tune --json");
  } catch (const std::exception& error) {
    refuse(fmt::format("cannot refit to {}: {}", place, error.what()));
  }
}

}  // namespace

Results read_results(const std::vector<std::string>& paths) {
  Results results;
  for (const std::string& path : paths) add_file(path, results);
  return results;
}

}  // namespace heddle::refit
