#include "generator/choice/weights.hpp"

#include <doctest/doctest.h>

#include <set>

#include "generator/generate.hpp"
#include "generator/spec/parse.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scratch.hpp"

namespace heddle {
namespace {

std::string weights_file_with(const std::string& entries) {
  return R"({"format": "heddle-weights", "version": 1, "weights": {)" + entries + "}}";
}

}  // namespace

TEST_SUITE("weights") {
  TEST_CASE("the default file is what its weights print as, and every architecture's weights load") {
    const std::string text = test::read_repository_file("generator/choice/weights/default.json");
    CHECK(print_weights(parse_weights(text), "NVIDIA H200") == text);
    for (int arch = 75; arch < 130; ++arch) CHECK(shipped_weights(arch).trips.block > 0);
  }

  TEST_CASE("a file sets the weights that it names, and each weight changes a target's key") {
    const Weights defaults = parse_weights(weights_file_with(""));
    const Weights read = parse_weights(weights_file_with(R"("relay.lag": {"value": 7})"));
    CHECK(read.relay.lag == 7);
    CHECK(read.relay.lag_power == defaults.relay.lag_power);

    Weights weights = defaults;
    Target target = Target::for_arch(90);
    std::set<std::string> keys{target.key()};
    target.trial_weights = &weights;
    const std::vector<NamedWeight> all = named_weights(weights);
    CHECK(all.size() * sizeof(double) == sizeof(Weights));
    for (const NamedWeight& weight : all) {
      *weight.value += 1e-6;
      CHECK_MESSAGE(keys.insert(target.key()).second, weight.name);
    }
  }

  TEST_CASE("a bad file is refused with its cause") {
    CHECK_REFUSED(invalid_argument, parse_weights("{"), "damaged");
    CHECK_REFUSED(invalid_argument, parse_weights("[]"), "no weights file");
    CHECK_REFUSED(invalid_argument, parse_weights(R"({"format": "heddle-weights", "version": 2})"),
                  "version 2");
    CHECK_REFUSED(invalid_argument, parse_weights(weights_file_with(R"("relay.lags": {"value": 1})")),
                  "relay.lags");
    for (const std::string entry : {"1", "{}", R"({"value": "1"})", R"({"value": -1})"})
      CHECK_REFUSED(invalid_argument, parse_weights(weights_file_with(R"("relay.lag": )" + entry)),
                    "'relay.lag'");
  }

  TEST_CASE("the planner follows the target's weights") {
    const spec::Spec spec = spec::parse(test::pipeline_of("64, 97", "complex64", R"({"op": "fft"})"));
    Weights weights = shipped_weights(90);
    Target target = Target::for_arch(90);
    target.trial_weights = &weights;
    const auto method = [&] { return generate(spec, target).choices.front().chosen.fields; };
    CHECK(method().contains("rader"));
    weights.primes.rader = 1000;
    CHECK(method().contains("bluestein"));
  }
}

}  // namespace heddle
