#include "generator/rewrite/split.hpp"

#include <doctest/doctest.h>

#include "generator/spec/parse.hpp"
#include "tests/support/gradient_judge.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"
#include "tests/support/ranks.hpp"

namespace heddle::test {
namespace {

using reference::HostArray;
using rewrite::Json;
using rewrite::SplitRequest;

constexpr const char* kPoisson =
    "{'op': 'rfftn'}, {'op': 'map', 'expr': 'x / (1 + i0 * n1 + i1 * n0 + i2)'}, {'op': 'irfftn'}";

Json split_of(const std::string& spec, const SplitRequest& request) {
  return rewrite::split(spec::parse(spec), request);
}
SplitRequest slabs(int64_t ranks, int axis = 0) { return {{ranks}, {{"input", {axis}}}}; }
SplitRequest pencils(int64_t rows, int64_t columns) { return {{rows, columns}, {{"input", {0, 1}}}}; }

int count_of(const Json& split, const std::string& collective) {
  return static_cast<int>(std::ranges::count(split["tasks"], collective,
                                             [](const Json& task) { return task.value("collective", ""); }));
}

/// Wherever the reference has an opinion.
bool matches_one_rank(const spec::Spec& spec, const Json& split, const SizeValues& sizes = {},
                      uint64_t seed = 1) {
  const auto& pipeline = std::get<spec::Pipeline>(spec.body);
  reference::Dice dice(seed);
  const NamedArrays given = random_arrays(pipeline, sizes, dice);
  const NamedArrays found = results_on_ranks(split, given, sizes);
  const std::vector<reference::Expected> expected = expectations_of(pipeline, given, sizes);
  for (size_t k = 0; k < expected.size(); ++k) {
    const HostArray& own = found.at(pipeline.outputs[k].name);
    if (own.dtype != pipeline.outputs[k].dtype || !reference::compare(expected[k], own).passed())
      return false;
  }
  return true;
}

Json checked_split(const std::string& text, const SplitRequest& request) {
  INFO(text);
  Json split = split_of(text, request);
  CHECK(matches_one_rank(spec::parse(text), split));
  return split;
}

rewrite::Sharding random_sharding(const Shape& shape, size_t dimensions, reference::Dice& dice) {
  rewrite::Sharding sharding(dimensions);
  for (std::optional<int>& axis : sharding) {
    if (shape.empty() || dice.percent(10)) continue;
    const auto drawn = static_cast<int>(dice.between(0, std::ssize(shape) - 1));
    if (shape[drawn].is_constant() && std::ranges::count(sharding, std::optional(drawn)) == 0) axis = drawn;
  }
  return sharding;
}

SplitRequest random_request(const spec::Pipeline& pipeline, reference::Dice& dice) {
  const std::vector<std::vector<int64_t>> meshes{{1}, {2}, {2}, {3}, {4}, {8}, {2, 2}, {3, 2}};
  SplitRequest request{meshes[dice.between(0, std::ssize(meshes) - 1)], {}};
  for (spec::ValueId id = 0; id < pipeline.array_count(); ++id) {
    if (id == spec::kInput || dice.percent(50))
      request.arrays[pipeline.array(id).name] =
          random_sharding(pipeline.array(id).shape, request.mesh.size(), dice);
  }
  for (const spec::Output& output : pipeline.outputs) {
    if (dice.percent(20))
      request.outputs[output.name] = random_sharding(output.shape, request.mesh.size(), dice);
  }
  return request;
}

}  // namespace

TEST_SUITE("rewrite") {
  TEST_CASE("a sharded batch needs no collective") {
    const Json split = checked_split(
        quoted_spec("7, 12", "float64", "{'op': 'rfft'}, {'op': 'map', 'expr': 'x * i0'}"), slabs(3));
    CHECK(split["tasks"].size() == 1);
    CHECK(split["outputs"]["output"]["share"] == Json{3, 7});
  }

  TEST_CASE("a value of which only the shape is used needs no collective") {
    for (const char* ops :
         {"{'op': 'slice', 'axis': 0, 'stop': 1}, {'op': 'map', 'expr': 'i1', 'as': 'ramp'},"
          "{'op': 'map', 'from': 'input', 'expr': 'x * ramp'}",
          "{'op': 'sum'}, {'op': 'map', 'expr': '3', 'as': 'three'}, {'op': 'map', 'from': 'input', 'expr': "
          "'x * three'}",
          "{'op': 'fft', 'axis': 0}, {'op': 'map', 'expr': 'i0 + n0 * i1'}"}) {
      const Json split = checked_split(quoted_spec("7, 12", "float64", ops), slabs(3));
      CHECK(split["tasks"].size() == 1);
      CHECK(split["outputs"]["output"]["share"] == Json{3, 12});
    }
  }

  TEST_CASE("slabs take one all-to-all and pencils two, and an inverse undoes them") {
    const auto exchanges = [](const char* ops, const SplitRequest& request) {
      const Json split = checked_split(quoted_spec("8, 9, 10", "float64", ops), request);
      if (ops == kPoisson) CHECK(split["outputs"]["output"]["axes"] == split["arrays"]["input"]["axes"]);
      return count_of(split, "all_to_all");
    };
    for (const char* ops :
         {"{'op': 'rfftn'}", "{'op': 'ifftn', 'norm': 'ortho'}", "{'op': 'dctn'}", "{'op': 'ihfftn'}"}) {
      for (const int64_t ranks : {1, 2, 3, 4, 8}) CHECK(exchanges(ops, slabs(ranks)) == 1);
      CHECK(exchanges(ops, pencils(2, 4)) == 2);
    }
    CHECK(exchanges(kPoisson, slabs(4)) == 2);
    CHECK(exchanges(kPoisson, pencils(2, 3)) == 4);
  }

  TEST_CASE("a sum over a sharded axis ends in an all-reduce, which leaves out the padding") {
    for (const char* ops : {"{'op': 'sum', 'axis': 0}", "{'op': 'mean'}"}) {
      for (const char* dtype : {"complex128", "int16"}) {
        const Json split = checked_split(quoted_spec("9, 5", dtype, ops, "'precision': 'float64'"), slabs(4));
        CHECK(count_of(split, "all_reduce") == 1);
        CHECK(count_of(split, "all_to_all") == 0);
      }
    }
  }

  TEST_CASE(
      "no kernel of a large real transform only packs, and a task needs no more than a third share (slow)") {
    for (const SplitRequest& request : {slabs(8), pencils(2, 4)}) {
      size_t kernels = 0;
      const Json split = split_of(quoted_spec("2048, 2048, 2048", "float32", "{'op': 'rfftn'}"), request);
      for (const Json& task : split["tasks"]) {
        if (!task.contains("spec")) continue;
        const Planned planned(task["spec"].dump());
        CHECK(planned.workspace_bytes() <= 2048LL * 256 * 1025 * 8);
        for (size_t k = 0; k < planned.kernel_count(); ++k) CHECK(planned.kernel(k).has_transforms());
        kernels += planned.kernel_count();
      }
      CHECK(kernels == 3);
    }
  }

  TEST_CASE("a sharding that cannot be kept is refused with its op and its axis") {
    const auto refusal = [](const std::string& spec, const SplitRequest& request) -> std::string {
      try {
        return split_of(spec, request).dump();
      } catch (const Error& error) {
        return error.what();
      }
    };
    const std::string row =
        quoted_spec("1, 64", "complex64", "{'op': 'map', 'expr': '2 * x'}, {'op': 'fft'}");
    CHECK(refusal(row, slabs(2, 1)).starts_with("ops[1] (fft): it needs the whole of axis 1"));
    CHECK(refusal(row, slabs(2, 2)) == "input: its shape [1, 64] has no axis 2");
    CHECK(refusal(row, slabs(0)).starts_with("a mesh has from 1"));
    CHECK(refusal(row, {{2, 2}, {{"input", {1, -1}}}})
              .starts_with("input: two dimensions of the mesh shard its axis 1"));
    CHECK(refusal(row, {{2}, {{"input", {0}}}, {{"output", {std::nullopt}}}}) ==
          "output: axis 0 is sharded, and Heddle gathers nothing");
    CHECK(refusal(row, {{2}, {{"inpt", {0}}}}).starts_with(R"(the spec has no array "inpt")"));
    CHECK(refusal(quoted_spec("'b', 8", "int8", ""), slabs(2))
              .starts_with("input: axis 0 is sharded, so its extent b must be fixed"));
    CHECK(refusal(quoted_spec("8, 8", "int8", "", "'in_place': true"), slabs(2))
              .starts_with("output: shares lie apart"));
  }

  TEST_CASE("the check of a split notices ranks that take each other's blocks") {
    const spec::Spec spec = spec::parse(quoted_spec("4, 4, 4", "float64", kPoisson));
    Json split = rewrite::split(spec, pencils(2, 2));
    REQUIRE(matches_one_rank(spec, split));
    split["tasks"][1]["dimension"] = 0;
    CHECK_FALSE(matches_one_rank(spec, split));
  }

  TEST_CASE("random graphs and jobs give on any ranks what they give on one") {
    const int count = trial_count(Backend::simulator, 600, 0);
    std::vector<Trial> trials = graphs_of_every_op(count);
    for (const auto& jobs : {random_jobs(count / 30), random_reducing_jobs(count / 30)})
      trials.insert(trials.end(), jobs.begin(), jobs.end());
    int exchanging = 0;
    int summing = 0;
    for (const Trial& drawn : trials) {
      const Trial trial = in_float64(drawn);
      reference::Dice dice(trial.seed);
      const spec::Spec spec = spec::parse(trial.spec, dice.percent(50) ? trial.sizes : SizeValues());
      const SplitRequest request = random_request(std::get<spec::Pipeline>(spec.body), dice);
      INFO(trial.to_json());
      Json split;
      try {
        split = rewrite::split(spec, request);
      } catch (const Error& error) {
        CHECK_MESSAGE(std::string_view(error.what()).ends_with("Heddle gathers nothing"), error.what());
        continue;
      }
      INFO(split.dump());
      CHECK_NOTHROW(CHECK(matches_one_rank(spec, split, trial.sizes, trial.seed)));
      exchanging += count_of(split, "all_to_all") > 0 ? 1 : 0;
      summing += count_of(split, "all_reduce") > 0 ? 1 : 0;
    }
    CHECK(exchanging >= count / 20);
    CHECK(summing >= count / 50);
  }
}

}  // namespace heddle::test
