// Refitting, on the times of a made-up GPU that obeys the cost models under other weights.
#include "tools/refit/refit.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "cache/files.hpp"
#include "generator/generate.hpp"
#include "generator/spec/parse.hpp"
#include "runtime/reference/dice.hpp"
#include "runtime/reference/random.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/scratch.hpp"
#include "tools/refit/feature_json.hpp"
#include "tools/refit/fit.hpp"

namespace heddle::refit {
namespace {

using nlohmann::json;

constexpr size_t kTimedCandidates = 8;

/// Gives the choices of transforms of any length, of long smooth ones, and of transposes.
std::vector<std::vector<Choice>> draw_choices(uint64_t seed, int count) {
  reference::Dice dice(seed);
  std::vector<std::vector<Choice>> cases;
  for (int i = 0; i < count; ++i) {
    const int64_t length =
        i % 3 == 0 ? dice.one_of({3, 5, 7, 8, 9}) << dice.between(13, 16) : dice.spread_between(50, 3000);
    const std::string op = i % 3 == 2 ? "transpose" : "fft";
    const std::string spec = test::pipeline_of(fmt::format("{}, {}", dice.between(500, 900), length),
                                               "complex64", fmt::format(R"({{"op": "{}"}})", op));
    cases.push_back(generate(spec::parse(spec), Target::for_arch(90)).choices);
  }
  return cases;
}

const std::vector<std::vector<Choice>>& drawn_choices() {
  static const std::vector<std::vector<Choice>> cases = draw_choices(1, 75);
  return cases;
}

/// Each by its name, so that a new weight changes no other.
Weights perturbed_weights() {
  Weights weights = shipped_weights(90);
  for (const NamedWeight& weight : named_weights(weights)) {
    reference::Dice dice(
        std::accumulate(weight.name.begin(), weight.name.end(), uint64_t{2}, reference::random_word));
    *weight.value *= static_cast<double>(dice.spread_between(500, 2000)) / 1000;
  }
  return weights;
}

/// Writes cases as the benchmark does, with each candidate's cost under `truth` as its time.
json results_of(std::span<const std::vector<Choice>> cases, const Weights& truth) {
  json results{{"device", "Made-up GPU"}};
  for (const std::vector<Choice>& choices : cases) {
    json entry{{"name", std::to_string(&choices - cases.data())}, {"arch", 90}};
    for (size_t i = 0; i < choices.size(); ++i) {
      for (size_t rank = 0; rank < std::min(kTimedCandidates, choices[i].features.size()); ++rank) {
        const std::shared_ptr<const Features>& features = choices[i].features[rank];
        entry["candidates"].push_back({{"choice", i},
                                       {"ms", cost_of_record(features->records.front(), truth)},
                                       {"features", features_to_json(*features)}});
      }
    }
    results["cases"].push_back(entry);
  }
  return results;
}

struct Workbench {
  [[nodiscard]] std::string write(const std::string& name, const std::string& text) const {
    cache::write_file_atomically(folder / name, text);
    return folder / name;
  }

  test::ScratchFolder folder;
  std::string output = folder / "weights.json";
};

}  // namespace

TEST_SUITE("refit") {
  TEST_CASE("features that come back from JSON give the costs that the planner ranked by (slow)") {
    const Weights& weights = shipped_weights(90);
    std::set<std::string_view> models;
    for (const std::vector<Choice>& choices : drawn_choices()) {
      for (const Choice& choice : choices) {
        for (const std::shared_ptr<const Features>& features : choice.features) {
          const json written = json::parse(features_to_json(*features).dump());
          for (const FeatureRecord& record : features->records) {
            const std::string model(model_of(record));
            models.insert(model_of(record));
            CHECK(cost_of_record(record_from_json(model, written.at(model)), weights) ==
                  cost_of_record(record, weights));
          }
          const bool has_runoff = std::holds_alternative<TripsFeatures>(features->records.front());
          CHECK(cost_of_record(choice.features.front()->records.front(), weights) <=
                cost_of_record(features->records.front(), weights) * (has_runoff ? 1.05 : 1 + 1e-12));
        }
      }
    }
    CHECK(models.size() == std::variant_size_v<FeatureRecord>);
  }

  TEST_CASE("a refit recovers the ranking of other weights, on cases that it has not seen (slow)") {
    const Workbench bench;
    const Weights truth = perturbed_weights();
    const std::span cases(drawn_choices());
    const std::string seen = bench.write("seen.json", results_of(cases.subspan(30), truth).dump());
    const std::string unseen = bench.write("unseen.json", results_of(cases.first(30), truth).dump());
    const std::string table = refit_files({seen}, std::nullopt, bench.output);
    INFO(table);
    const Weights fitted = read_weights_file(bench.output);
    const Results held_out = read_results({unseen});
    for (const std::string model : {"kernel", "relay", "trips"}) {
      INFO(model);
      const Rankings& rankings = held_out.by_model.at(model);
      const double before = regret(rankings, shipped_weights(90));
      CHECK(before > 0.005);
      CHECK(regret(rankings, fitted) < before / 3);
    }
  }

  TEST_CASE("weights that rank well already are left as they are (slow)") {
    const Workbench bench;
    const Weights truth = perturbed_weights();
    json results = results_of(std::span(drawn_choices()).first(12), truth);
    // A kernel's time follows its own model, so that of its radices may well rank it wrongly.
    for (json& entry : results["cases"]) {
      for (json& candidate : entry["candidates"]) candidate["features"].erase(RadixFeatures::kModel);
    }
    refit_files({bench.write("results.json", results.dump())}, truth, bench.output);
    CHECK(key_of(read_weights_file(bench.output)) == key_of(truth));
  }

  TEST_CASE("a bad file is refused by name, and nothing is written") {
    const Workbench bench;
    const json good = results_of(draw_choices(1, 1), shipped_weights(90));
    const std::string first = bench.write("good.json", good.dump());
    const auto with = [&](const std::string& pointer, const json& value) {
      json changed = good;
      changed[json::json_pointer(pointer)] = value;
      return changed.dump();
    };
    for (const auto& bad : std::vector<std::pair<std::string, std::string>>{
             {"{", "parse error"},
             {std::string(100000, '['), "nested too deeply"},
             {with("/device", "Another GPU"), "'Made-up GPU'"},
             {with("/cases/0/failure", "wrong"), "--tune"},
             {with("/cases/0/candidates/0/ms", 0), "cases[0]"},
             {with("/cases/0/candidates/0/features/weather", 1), "weather"},
             {with("/cases/0/candidates/0/features/trips", json::object()), "'trips' not found"},
             {with("/cases/0/candidates/0/features/trips/trips/0/tiles", json::array()), "no cost"},
         }) {
      const std::string path = bench.write("bad.json", bad.first);
      for (const std::string& part : {path, bad.second})
        CHECK_REFUSED(invalid_argument, refit_files({first, path}, std::nullopt, bench.output), part);
    }
    CHECK_REFUSED(invalid_argument, refit_files({bench.folder / "absent.json"}, std::nullopt, bench.output),
                  "absent.json");
    CHECK_REFUSED(invalid_argument, refit_files({first}, std::nullopt, first), "would replace");
    CHECK_REFUSED(invalid_argument, read_weights_file(first), first);
    CHECK(cache::read_file(first) == good.dump());
    CHECK(!cache::read_file_if_present(bench.output));
  }
}

}  // namespace heddle::refit
