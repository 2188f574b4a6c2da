#include "runtime/measure/suite.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "generator/choice/answer_json.hpp"
#include "generator/support/check.hpp"
#include "heddle/error.hpp"

namespace heddle::measure {
namespace {

using Json = nlohmann::json;

Case parse_case(const Json& json) {
  return {.name = json.at("name"),
          .group = json.value("group", json.value("area", "")),
          .spec = json.at("spec").dump(),
          .sizes = json.value("sizes", SizeValues()),
          .answers = nlohmann::ordered_json(json.value("answers", Json::array())).get<std::vector<Answer>>(),
          .large = json.value("large", false),
          .graph = json.value("graph", false),
          .peers = json.value("peers_h200", std::map<std::string, double>()),
          .error_bound = json.value("error_bound", 0.0)};
}

Json json_of(const Case& entry) {
  Json json{{"name", entry.name},
            {"group", entry.group},
            {"spec", Json::parse(entry.spec)},
            {"sizes", entry.sizes}};
  if (!entry.answers.empty()) json["answers"] = lines_of(entry.answers);
  if (entry.large) json["large"] = true;
  if (entry.graph) json["graph"] = true;
  if (!entry.peers.empty()) json["peers_h200"] = entry.peers;
  if (entry.error_bound > 0) json["error_bound"] = entry.error_bound;
  return json;
}

}  // namespace

double Case::best_peer() const {
  double best = 0;
  for (const auto& [peer, ratio] : peers) best = best == 0 ? ratio : std::min(best, ratio);
  return best;
}

std::string to_text(const Suite& suite) {
  std::string cases;
  for (const Case& entry : suite.cases) cases += (cases.empty() ? "\n" : ",\n") + json_of(entry).dump();
  return fmt::format("{{\"targets\": {}, \"cases\": [{}\n]}}\n", Json(suite.targets).dump(), cases);
}

Suite parse_suite(std::string_view text) {
  std::string place = "the suite";
  try {
    const Json json = Json::parse(text);
    Suite suite;
    suite.targets = json.value("targets", suite.targets);
    for (const Json& entry : json.at("cases")) {
      place = fmt::format("cases[{}]", suite.cases.size());
      suite.cases.push_back(parse_case(entry));
    }
    return suite;
  } catch (const std::exception& error) {
    refuse(fmt::format("{} is wrong: {}", place, error.what()));
  }
}

}  // namespace heddle::measure
