#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "generator/choice/answer_json.hpp"
#include "generator/generate.hpp"
#include "generator/spec/parse.hpp"
#include "runtime/measure/suite.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/scratch.hpp"

namespace heddle {
namespace {

const std::string kClusterLine =
    "tile 1x64x512, 256 threads in each of 4 blocks, radices 8x2 / 8x4 1x64 then 4 / 16, twiddles from a "
    "table, "
    "staged store, prefetch 19 ahead, 3 resident in 74 KiB";

Answer answer_in(const std::string& json) { return nlohmann::ordered_json::parse(json).get<Answer>(); }

}  // namespace

TEST_SUITE("answers") {
  TEST_CASE("a line and its value say the same") {
    const Answer answer = answer_in(R"({
      "kind": "transform", "tile": [1, 64, 512], "threads": 256, "blocks": 4,
      "radices": [[[8, 2], [8, 4], [1, 64]], [[4], [16]]], "crossings": [1, 4],
      "twiddles": "table", "staged": ["store"], "prefetch": true,
      "figures": {"prefetch_tiles": 19, "resident": 3, "shared_kib": 74}})");
    CHECK(to_string(answer) == kClusterLine);
    CHECK(answer_from_line(kClusterLine) == answer);
    CHECK(answer_from_line("6 | 101 by Bluestein in 200") ==
          answer_in(R"({"kind": "trips", "digits": [[6], [101]], "bluestein": 200})"));
  }

  TEST_CASE("every candidate is found again by its JSON, and by its line") {
    std::set<std::string> kinds;
    for (const std::string& spec : {
             test::pipeline_of("512, 96", "float32", R"({"op": "transpose"})"),
             test::pipeline_of("511, 257", "uint8", R"({"op": "transpose"})"),
             test::pipeline_of("", "float32", ""),
             std::string(R"({"input": {"shape": [4096, 512], "dtype": "complex64"},
                             "operands": {"w": {"shape": [4096, 512], "dtype": "complex64"}},
                             "ops": [{"op": "fft"}, {"op": "map", "expr": "x * w"}]})"),
             test::pipeline_of("64, 606", "complex64", R"({"op": "fft"})"),
             test::pipeline_of("512, 262144", "complex64", R"({"op": "fft"})"),
         }) {
      for (const Choice& choice : generate(spec::parse(spec), Target::for_arch(90)).choices) {
        for (size_t i = 0; i < choice.candidates.size(); ++i) {
          const Answer& candidate = choice.candidates[i];
          INFO(to_string(candidate));
          kinds.insert(candidate.kind);
          CHECK(answer_in(nlohmann::ordered_json(candidate).dump()) == candidate);
          CHECK(find_answer(candidate, choice.candidates) == i);
          CHECK(find_answer(answer_from_line(to_string(candidate)), choice.candidates) == i);
        }
      }
    }
    CHECK(kinds == std::set<std::string>{"apart", "patch", "relay", "rows", "transform", "trips"});
  }

  TEST_CASE("figures only tell apart candidates that decide alike") {
    const auto with = [](int64_t threads, int64_t shared_kib) {
      Answer answer = answer_from_line(kClusterLine);
      answer.fields["threads"] = {threads};
      answer.figures["shared_kib"] = shared_kib;
      return answer;
    };
    const std::vector<Answer> candidates{with(128, 74), with(256, 112), with(256, 40)};
    CHECK(find_answer(with(256, 100), candidates) == 1);
    CHECK(find_answer(with(256, 44), candidates) == 2);
    CHECK(find_answer(with(128, 1), candidates) == 0);
    CHECK(!find_answer(with(512, 74), candidates));

    const auto relay = [](const Answer& kernel) { return Answer{.kind = "relay", .parts = {kernel}}; };
    const std::vector<Answer> relays{relay(with(256, 112)), relay(with(256, 40))};
    CHECK(find_answer(relay(with(256, 44)), relays) == 1);
    CHECK(!find_answer(relay(with(128, 40)), relays));
  }

  TEST_CASE("a line in other words is kept, and asks for the candidate that prints so") {
    Answer novel = answer_from_line(kClusterLine);
    novel.fields["loops"] = {3};
    const std::vector<Answer> candidates{answer_from_line(kClusterLine), novel};
    CHECK(find_answer(answer_from_line(to_string(novel)), candidates) == 1);
    for (size_t length = 0; length < kClusterLine.size(); ++length) {
      const std::string cut = kClusterLine.substr(0, length);
      const Answer kept = answer_in(nlohmann::ordered_json(answer_from_line(cut)).dump());
      CHECK(to_string(kept) == cut);
      CHECK(!find_answer(kept, candidates));
    }
  }

  TEST_CASE("a suite gives answers as lines or as values, and a bad one is refused by its place") {
    const auto answers_of = [](const std::string& answers) {
      return measure::parse_suite(R"({"cases": [{"name": "a", "spec": {}, "answers": [)" + answers + "]}]}")
          .cases.at(0)
          .answers;
    };
    CHECK(answers_of(R"("512 x 4 | 128")") ==
          answers_of(R"({"kind": "trips", "digits": [[512, 4], [128]]})"));
    CHECK_REFUSED(invalid_argument, answers_of(R"({"digits": [[4]]})"), "cases[0]");
    CHECK_REFUSED(invalid_argument, answers_of(R"({"kind": "trips", "digits": [[null]]})"), "'digits'");
  }
}

}  // namespace heddle
