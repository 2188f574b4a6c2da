#include "runtime/measure/suite.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "generator/choice/answer_json.hpp"
#include "heddle/error.hpp"

namespace heddle::measure {
namespace {

using Json = nlohmann::json;

Case parse_case(const Json& json) {
  Case entry{
      .name = json.at("name"),
      .group = json.value("group", json.value("area", "")),
      .spec = json.at("spec").dump(),
      .sizes = json.value("sizes", SizeValues()),
      .answers = nlohmann::ordered_json(json.value("answers", Json::array())).get<std::vector<Answer>>(),
      .large = json.value("large", false),
      .graph = json.value("graph", false),
      .error_bound = json.value("error_bound", 0.0)};
  for (const double ratio : json.value("peers_h200", Json::object())) {
    if (entry.best_peer == 0 || ratio < entry.best_peer) entry.best_peer = ratio;
  }
  return entry;
}

}  // namespace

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
    throw Error(ErrorKind::invalid_argument, fmt::format("{} is wrong: {}", place, error.what()));
  }
}

}  // namespace heddle::measure
