// At the limits of the spec format, plans stay in proportion to their specs.
#include "generator/spec/limits.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>

#include "tests/support/planned.hpp"

namespace heddle::test {
namespace {

/// The pattern for 0, 1, ..., with that number as {0} and the next as {1}.
std::string series(const std::string& pattern, int count, const char* separator = ", ") {
  std::vector<std::string> items(count);
  for (int i = 0; i < count; ++i) items[i] = fmt::format(fmt::runtime(pattern), i, i + 1);
  return fmt::format("{}", fmt::join(items, separator));
}

/// Up to `ops` ops, in links that each lead from the value v{0} to v{1}.
std::string links_of(const std::string& link, int ops) {
  return "{'op': 'map', 'expr': 'x + 1', 'as': 'v0'}, " + series(link, (ops - 1) / occurrences(link, "'op'"));
}

/// A link that adds a value to a view of itself.
std::string used_twice(const std::string& view) {
  return view + ", {{'op': 'map', 'expr': '0.5 * (x + v{0})', 'as': 'v{1}'}}";
}

struct PlanSize {
  size_t kernels = 0;
  size_t steps = 0;
  size_t instructions = 0;
  size_t longest_kernel = 0;  ///< In instructions.
  size_t most_arguments = 0;
};

/// Plans on a thread of its own, as the library's workers do.
PlanSize size_of_plan(const std::string& spec) {
  const auto measure = [&] {
    const Planned planned(spec);
    const Program program = planned.program();
    PlanSize size{program.kernels.size()};
    for (size_t k = 0; k < planned.kernel_count(); ++k) size.steps += planned.kernel(k).steps.size();
    for (const ir::Function& kernel : program.kernels) {
      size.instructions += kernel.body.size();
      size.longest_kernel = std::max(size.longest_kernel, kernel.body.size());
    }
    for (const KernelLaunch& launch : program.recipe.launches)
      size.most_arguments = std::max(size.most_arguments, launch.arguments.size());
    return size;
  };
  const PlanSize size = std::async(std::launch::async, measure).get();
  CHECK(size.longest_kernel < 100'000);
  // CUDA passes a kernel 4 KiB.
  CHECK(size.most_arguments <= 512);
  return size;
}

struct Family {
  const char* shape;
  const char* dtype;
  std::string link;
};

std::vector<Family> families() {
  const std::string shuffle = "{{'op': 'transpose'}}, {{'op': 'reshape', 'shape': [6, 10]}}";
  return {
      {"6, 10", "float32", used_twice("{{'op': 'map', 'expr': 'x * 0.5'}}")},
      {"6, 10", "float32", used_twice("{{'op': 'roll', 'axes': [0, 1], 'shift': {1}}}")},
      {"6, 10", "float32",
       used_twice("{{'op': 'slice', 'axis': 1, 'start': 1}}, "
                  "{{'op': 'pad', 'axis': 1, 'after': 1, 'mode': 'reflect'}}")},
      {"6, 10", "float32", used_twice(shuffle)},
      {"6, 10", "float32", shuffle},
      {"6, 10", "float32",
       "{{'op': 'concatenate', 'axis': 1, 'with': ['v{0}']}}, "
       "{{'op': 'slice', 'axis': 1, 'step': 2, 'as': 'v{1}'}}"},
      {"6, 2", "float32",
       "{{'op': 'unstack', 'axis': 1, 'as': ['a{0}', 'b{0}']}}, "
       "{{'op': 'map', 'axis': 1, 'expr': ['a{0} + b{0}', 'a{0} - b{0}']}}"},
      {"2, 8", "complex64", used_twice("{{'op': 'fft', 'norm': 'ortho'}}")},
      {"4, 4", "complex64", used_twice("{{'op': 'fft', 'norm': 'ortho'}}, {{'op': 'transpose'}}")},
      {"10, 10", "complex64",
       "{{'op': 'as_real'}}, {{'op': 'roll', 'axes': [1, 2], 'shift': 1}}, {{'op': 'transpose'}}, "
       "{{'op': 'reshape', 'shape': [10, 10, 2]}}, {{'op': 'as_complex'}}"},
      {"6, 10", "complex64",
       used_twice("{{'op': 'as_real'}}, {{'op': 'flip', 'axis': 2}}, {{'op': 'as_complex'}}")},
  };
}

}  // namespace

TEST_SUITE("passes") {
  TEST_CASE("plans grow like their specs, though every value is used twice (slow)") {
    for (const Family& family : families()) {
      INFO(family.link);
      const auto size_with = [&](int ops) {
        return size_of_plan(quoted_spec(family.shape, family.dtype, links_of(family.link, ops)));
      };
      const PlanSize quarter = size_with(spec::kMaxOps / 4);
      const PlanSize all = size_with(spec::kMaxOps);
      CHECK(all.kernels <= spec::kMaxOps / 4);
      CHECK(all.steps <= 6 * quarter.steps);
      CHECK(all.instructions <= 250 * spec::kMaxOps);
    }
  }

  TEST_CASE("strides that views compound do not overflow") {
    const std::string shuffle = "{{'op': 'transpose'}}, {{'op': 'reshape', 'shape': [6000, 7001]}}";
    CHECK(size_of_plan(quoted_spec("6000, 7001", "complex128", series(shuffle, 12))).kernels == 1);
    const std::string thinning =
        "{{'op': 'slice', 'axis': 0, 'step': 1000}}, {{'op': 'pad', 'axis': 0, 'after': 1998, 'mode': "
        "'wrap'}}";
    const std::string framing =
        "{{'op': 'frame', 'axis': 0, 'length': 1000, 'hop': 1000}}, {{'op': 'transpose'}}, "
        "{{'op': 'reshape', 'shape': [2000]}}";
    check_all({{quoted_spec("2000", "float32", series(thinning, 12))},
               {quoted_spec("2000", "float32", series(framing, 12))}},
              Backend::simulator);
  }

  TEST_CASE("such graphs give the right results") {
    std::vector<Trial> trials;
    for (const Family& family : families())
      trials.push_back({quoted_spec(family.shape, family.dtype, links_of(family.link, 26))});
    check_all(trials, Backend::simulator);
  }

  TEST_CASE("the most operands, outputs and entries of a list") {
    const std::string operands = series(
        "'h{0}': {{'shape': [64, 48], 'dtype': 'float32', 'strides': [{1}, 1024]}}", spec::kMaxOperands);
    const std::string sum = series("h{0}", spec::kMaxOperands, " + ");
    const std::string outputs = fmt::format("'outputs': {{{}}}", series("'y{0}': {{}}", spec::kMaxOutputs));
    const std::string wide =
        quoted_spec("64, 48", "float32",
                    "{'op': 'map', 'expr': 'x + " + sum + "', 'as': 'all'}, " +
                        series("{{'op': 'roll', 'from': 'all', 'axis': 1, 'shift': {0}, 'as': 'y{0}'}}",
                               spec::kMaxOutputs),
                    "'operands': {" + operands + "}, " + outputs);
    CHECK(size_of_plan(wide).kernels <= 2);

    const std::string names = series("'a{0}'", spec::kMaxListLength);
    const std::string lists = quoted_spec(
        "3, 64", "float32",
        "{'op': 'unstack', 'axis': 1, 'as': [" + names + "]}, {'op': 'map', 'axis': 1, 'expr': [" +
            series("'a{0} + a0'", spec::kMaxListLength) + "], 'as': 'mixed'}, " +
            "{'op': 'concatenate', 'axis': 1, 'with': [" + series("'mixed'", spec::kMaxListLength) + "]}");
    CHECK(size_of_plan(lists).steps < 2000);
    check_all({{wide}, {lists}}, Backend::simulator);
  }

  TEST_CASE("thousands of views in a row overflow no stack (slow)") {
    const std::string axes = series("{0}", spec::kMaxRank);
    const std::string link =
        "{{'op': 'flip', 'axes': [" + axes + "]}}, {{'op': 'roll', 'axes': [" + axes + "], 'shift': 1}}";
    const std::string shape = series("1", spec::kMaxRank - 3) + ", 2, 3, 5";
    const PlanSize size = size_of_plan(quoted_spec(shape, "float32", series(link, 48)));
    CHECK(size.steps <= 600 * size.kernels);
    check_all({{quoted_spec(shape, "float32", series(link, 9))}}, Backend::simulator);
  }

  TEST_CASE("long expressions are shared among kernels") {
    const auto maps_of = [](const std::string& expression, int count) {
      return quoted_spec("64", "float32", series("{{'op': 'map', 'expr': '" + expression + "'}}", count));
    };
    const std::string deep = "(" + series("x", spec::kMaxExpressionLength / 2 - 8, "+") + ") / 2000";
    CHECK(size_of_plan(maps_of(deep, 1)).kernels == 1);
    const PlanSize size = size_of_plan(maps_of(deep, 12));
    CHECK(size.kernels > 1);
    CHECK(size.longest_kernel < 20'000);
    check_all({{maps_of(series("sin(x + {0}) / 200", 200, "+"), 3)}}, Backend::simulator);
  }

  TEST_CASE("a few of a great many windows become tables") {
    const std::string map = "{{'op': 'map', 'expr': '" + series("x * sqrt(i1 + {0})", 150, " + ") + "'}}";
    CHECK(size_of_plan(quoted_spec("8, 8", "float32", series(map, 4))).kernels < 80);
  }
}

}  // namespace heddle::test
