// The reference on graphs, against results worked out by hand.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "generator/spec/parse.hpp"
#include "runtime/launch/checks.hpp"
#include "runtime/reference/compare.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::reference {
namespace {

using Reals = std::vector<Real>;

spec::Pipeline graph_of(const std::string& text) { return std::get<spec::Pipeline>(spec::parse(text).body); }

/// The real parts of each output, where the input holds 0, 1, 2, ... and the first operand 100, 101, 102, ...
std::vector<Reals> outputs_of(std::string_view shape, std::string_view ops, std::string_view more = "") {
  const spec::Pipeline pipeline = graph_of(test::pipeline_of(shape, "int32", ops, more));
  const auto counting = [](int64_t first) -> Source {
    return [=](int64_t i) { return encode(DType::int32, first + i); };
  };
  const Inputs inputs{.input = counting(0), .operands = std::vector(pipeline.operands.size(), counting(100))};
  std::vector<Reals> outputs;
  for (const Expected& expected : expect_outputs(pipeline, inputs)) {
    Reals& values = outputs.emplace_back();
    for (const Estimate& element : expected.elements) values.push_back(element.value.real());
  }
  return outputs;
}

Inputs random_inputs(const spec::Pipeline& pipeline, const SizeValues& sizes) {
  const auto source = [](DType dtype, uint64_t seed) -> Source {
    return [pattern = BitPattern::of(dtype), dtype, seed](int64_t i) {
      return Bits{pattern(random_word(seed, 2 * i)),
                  is_complex(dtype) ? pattern(random_word(seed, 2 * i + 1)) : 0};
    };
  };
  Inputs inputs{.input = source(pipeline.input.dtype, 0), .sizes = sizes};
  for (const spec::Array& operand : pipeline.operands)
    inputs.operands.push_back(source(operand.dtype, 1 + inputs.operands.size()));
  inputs.scalars.resize(pipeline.scalars.size(), 3);
  return inputs;
}

TEST_SUITE("reference") {
  TEST_CASE("values are read by name, and each output is its own") {
    CHECK(
        outputs_of(
            "3", R"({"op": "flip", "from": "b", "axes": [0], "as": "back"},
        {"op": "map", "from": "input", "expr": "x * back", "as": "product"}, {"op": "map", "expr": "x + input - b", "as": "sum"})",
            R"("operands": {"b": {"shape": [3], "dtype": "int32"}}, "outputs": {"sum": {}, "b": {}, "product": {"dtype": "int8"}})") ==
        std::vector<Reals>{{100, 101, 102}, {0, 101, 127}, {-100, 1, 100}});
  }

  TEST_CASE("a list of expressions is stacked") {
    CHECK(outputs_of("2, 2", R"({"op": "map", "expr": ["x", "10 * i0 + i1", "n1 / 4"]})")[0] ==
          Reals{0, 0, 0.5, 1, 1, 0.5, 2, 10, 0.5, 3, 11, 0.5});
    CHECK(outputs_of("2, 2", R"({"op": "map", "expr": ["x", "10 * i0 + i1"], "axis": 0})")[0] ==
          Reals{0, 1, 2, 3, 0, 1, 10, 11});
    CHECK(outputs_of("2, 1", R"({"op": "map", "expr": ["x", "b"], "axis": 1})",
                     R"("operands": {"b": {"shape": [2], "dtype": "int32"}})")[0] ==
          Reals{0, 0, 100, 101, 1, 1, 100, 101});
  }

  TEST_CASE("unstack, concatenate and repeat move elements as numpy and einops do") {
    CHECK(outputs_of("2, 3", R"({"op": "unstack", "axis": 1, "as": ["a", "b", "c"]})")[0] == Reals{0, 3});
    CHECK(
        outputs_of(
            "2, 3",
            R"({"op": "unstack", "axis": 1, "as": ["a", "b", "c"]}, {"op": "concatenate", "from": "c", "axis": 0, "with": ["a", "c"]})")
            [0] == Reals{2, 5, 0, 3, 2, 5});
    CHECK(outputs_of("2, 2", R"({"op": "concatenate", "axis": 1, "with": "b"})",
                     R"("operands": {"b": {"shape": [2, 1], "dtype": "int32"}})")[0] ==
          Reals{0, 1, 100, 2, 3, 101});
    CHECK(outputs_of("3", R"j({"op": "repeat", "pattern": "a -> (a 2)"})j")[0] == Reals{0, 0, 1, 1, 2, 2});
    CHECK(outputs_of("3", R"j({"op": "repeat", "pattern": "a -> (r a)", "sizes": {"r": 2}})j")[0] ==
          Reals{0, 1, 2, 0, 1, 2});
    CHECK(outputs_of("4", R"({"op": "repeat", "pattern": "(a b) -> b 2 a", "sizes": {"a": 2}})")[0] ==
          Reals{0, 2, 0, 2, 1, 3, 1, 3});
  }

  TEST_CASE("two spectra give the circular correlation") {
    const Reals found =
        outputs_of("4", R"j({"op": "fft", "from": "b", "as": "fb"}, {"op": "fft", "from": "input"},
        {"op": "map", "expr": "x * conj(fb)"}, {"op": "ifft"})j",
                   R"("operands": {"b": {"shape": [4], "dtype": "int32"}})")[0];
    for (int lag = 0; lag < 4; ++lag) {
      int sum = 0;
      for (int i = 0; i < 4; ++i) sum += (i + lag) % 4 * (100 + i);
      CHECK(std::abs(found[lag] - sum) < 1e-12L);
    }
  }

  TEST_CASE("a value that is used twice is computed once") {
    // Followed path by path, these 128 diamonds would never end.
    std::string ops = R"({"op": "map", "expr": "x", "as": "v0"})";
    for (int k = 0; k < 127; ++k) {
      ops += fmt::format(
          R"(, {{"op": "flip", "axes": [0]}}, {{"op": "map", "expr": "max(x, v{}) + 1", "as": "v{}"}})", k,
          k + 1);
    }
    CHECK(outputs_of("4", ops)[0] == Reals{130, 129, 129, 130});
  }

  TEST_CASE("a sample agrees with the whole") {
    std::vector<test::Trial> trials = test::random_graphs(
        150, {.most_ops = 8, .arithmetic_percent = 33, .transforms = 8, .most_elements = 128});
    std::ranges::move(test::random_jobs(30), std::back_inserter(trials));
    for (const test::Trial& trial : trials) {
      INFO(trial.spec);
      const spec::Pipeline pipeline = graph_of(trial.spec);
      const Inputs inputs = random_inputs(pipeline, trial.sizes);
      const std::vector<Expected> whole = expect_outputs(pipeline, inputs);
      std::vector<Positions> samples;
      for (const Expected& output : whole) samples.push_back(sample_positions(count_of(output.shape), 5, 1));
      const std::vector<Expected> sampled = expect_outputs(pipeline, inputs, samples);
      for (size_t k = 0; k < whole.size(); ++k) {
        const Comparison comparison = compare(sampled[k], whole[k].to_array());
        CHECK_MESSAGE(comparison.passed(), comparison.summary());
      }
    }
  }

  TEST_CASE("random graphs are valid, and have every form") {
    std::vector<test::Trial> trials = test::random_graphs(
        200, {.most_ops = 8, .arithmetic_percent = 33, .transforms = 8, .most_elements = 512});
    std::ranges::move(test::random_jobs(400), std::back_inserter(trials));
    std::map<std::string, int> seen;
    for (const test::Trial& trial : trials) {
      INFO(trial.spec);
      const spec::Spec parsed = spec::parse(trial.spec);
      CHECK(spec::parse(parsed.canonical).canonical == parsed.canonical);
      const auto& pipeline = std::get<spec::Pipeline>(parsed.body);
      seen["empty"] += runtime::check_sizes(pipeline, trial.sizes).writes_nothing() ? 1 : 0;
      seen["several outputs"] += pipeline.outputs.size() > 1 ? 1 : 0;
      for (const spec::Op& op : pipeline.ops) ++seen[op.name];
      for (const spec::Output& output : pipeline.outputs) {
        seen["overwrites"] += output.overwrites ? 1 : 0;
        seen["array as output"] += pipeline.is_array(output.value) ? 1 : 0;
      }
    }
    for (const char* form :
         {"empty", "several outputs", "overwrites", "array as output", "unstack", "concatenate", "repeat"})
      CHECK_MESSAGE(seen[form] >= 3, std::string(form));
  }
}

}  // namespace
}  // namespace heddle::reference
