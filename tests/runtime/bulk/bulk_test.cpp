// The quick check of large results: that it agrees with the reference, passes right results and fails wrong
// ones.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "generator/spec/parse.hpp"
#include "runtime/bulk/shortcut.hpp"
#include "runtime/measure/problem.hpp"
#include "runtime/measure/sample.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::bulk {
namespace {

using reference::Complex;
using reference::Expected;
using reference::HostArray;
using test::Trial;

int scaled_count(int count) { return test::trial_count(test::Backend::simulator, count, 0); }

std::vector<Trial> joined_trials(std::vector<Trial> a, const std::vector<Trial>& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

measure::Problem problem_of(const Trial& trial) { return {spec::parse(trial.spec), trial.sizes}; }

HostArray simulated_result(const measure::Problem& problem) {
  const reference::Inputs inputs = problem.inputs();
  reference::Memory memory(problem.pipeline(), problem.sizes());
  for (spec::ValueId value = 0; value < problem.pipeline().array_count(); ++value) {
    const reference::Memory::Placed& placed = memory.arrays()[value];
    HostArray array = HostArray::zeros(placed.placement.dtype, placed.placement.shape);
    for (int64_t i = 0; i < array.count(); ++i) array.set_bits(i, inputs.array(value)(i));
    memory.write(placed, array);
  }
  const Program program = generate(problem.spec(), Target::for_arch(90), {.variant = Variant::generic});
  const test::Launch launch{problem.spec(), program, problem.sizes(), inputs.scalars, ir::Notation::ptx};
  test::load(launch, test::Backend::simulator)(memory);
  return memory.read(memory.outputs().front());
}

/// Whether the check fails a result that is right, but for being 1% too large where `is_faulty`.
bool catches(const Expected& sample, const std::function<bool(const Extents&)>& is_faulty) {
  Extents at;
  const auto result = [&](int64_t position) {
    const Complex right =
        sample.elements[std::ranges::lower_bound(sample.positions, position) - sample.positions.begin()]
            .value;
    reference::unravel(position, sample.shape, at);
    return reference::encode(sample.dtype, is_faulty(at) ? right * 1.01L : right);
  };
  return !reference::compare(sample, result).passed();
}

Expected sample_of_convolution(const char* shape, const char* axes, int64_t effort = 1) {
  const std::string ops =
      fmt::format(R"json({{"op": "rfft", "axes": {0}}}, {{"op": "map", "expr": "x * cis(i1)"}},
                                             {{"op": "irfft", "axes": {0}}})json",
                  axes);
  const measure::Problem problem = problem_of({test::pipeline_of(shape, "float32", ops)});
  return measure::expect_samples(problem.pipeline(), problem.inputs(), effort).front();
}

std::vector<Trial> mixing_trials(int count) {
  const test::Mix mix{.most_ops = 6,
                      .arithmetic_percent = 36,
                      .transforms = 2,
                      .most_elements = 1 << 10,
                      .reduction_percent = 30,
                      .cosine_percent = 60};
  return joined_trials(test::random_graphs(scaled_count(4 * count), mix),
                       test::random_reducing_jobs(scaled_count(count)));
}

TEST_SUITE("reference") {
  TEST_CASE("the float64 FFT agrees with the reference's") {
    for (const int64_t length : {1, 2, 3, 4, 8, 30, 49, 64, 406, 1031, 3000}) {
      const HostArray data = reference::random_array(DType::complex128, {length, 3}, length);
      for (const bool inverse : {false, true}) {
        Lines lines{.count = 3};
        for (int64_t i = 0; i < data.count(); ++i) {
          lines.re.push_back(static_cast<double>(data.value(i).real()));
          lines.im.push_back(static_cast<double>(data.value(i).imag()));
        }
        LineFft(length).transform(lines, inverse);
        std::vector<Complex> last;
        for (int64_t k = 0; k < length; ++k) last.push_back(data.value(3 * k + 2));
        reference::Fft(length).transform(last, inverse);
        reference::Real squares = 0;
        for (int64_t k = 0; k < length; ++k)
          squares += std::norm(last[k] - Complex(lines.re[3 * k + 2], lines.im[3 * k + 2]));
        CHECK_MESSAGE(std::sqrt(squares) / length < 1e-15, length);
      }
    }
  }

  TEST_CASE("bulk values are right by the reference") {
    const test::Mix mix{.most_ops = 6, .arithmetic_percent = 50, .transforms = 2, .most_elements = 1 << 9};
    const test::Mix pointwise{.most_ops = 4, .arithmetic_percent = 80, .most_elements = 1 << 8};
    for (const Trial& trial :
         joined_trials(joined_trials(test::random_graphs(scaled_count(150), mix),
                                     test::random_trials(scaled_count(400), pointwise)),
                       joined_trials(test::random_jobs(scaled_count(20)), mixing_trials(25)))) {
      const measure::Problem problem = problem_of(trial);
      const reference::Inputs inputs = problem.inputs();
      Values values(problem.pipeline(), inputs);
      std::vector<Expected> expected = reference::expect_outputs(problem.pipeline(), inputs);
      for (size_t k = 0; k < expected.size(); ++k) {
        const DType dtype = expected[k].dtype;
        const Cells cells = values.at(problem.pipeline().outputs[k].value, expected[k].positions);
        const reference::Comparison comparison = reference::compare(expected[k], [&](int64_t position) {
          return reference::encode(dtype, value_of(dtype, cells[position]));
        });
        CHECK_MESSAGE(comparison.passed(), trial.spec, "\n", comparison.summary());
      }
    }
  }

  TEST_CASE("samples pass what the simulator gives") {
    const test::Mix mix{.most_ops = 5, .arithmetic_percent = 40, .transforms = 3, .most_elements = 1 << 11};
    const std::vector<Trial> trials =
        joined_trials(test::random_trials(scaled_count(60), mix), test::random_filters(scaled_count(20)));
    size_t mostly_unchecked = 0;
    for (const Trial& trial : trials) {
      const measure::Problem problem = problem_of(trial);
      const reference::Comparison comparison = reference::compare(
          measure::expect_samples(problem.pipeline(), problem.inputs()).front(), simulated_result(problem));
      CHECK_MESSAGE(comparison.passed(), trial.spec, "\n", comparison.summary());
      mostly_unchecked += comparison.unchecked > comparison.checked ? 1 : 0;
    }
    CHECK(mostly_unchecked <= trials.size() / 5);
  }

  TEST_CASE("samples of every output of a job pass the reference's result") {
    for (const Trial& trial : joined_trials(test::random_jobs(scaled_count(30)), mixing_trials(20))) {
      const measure::Problem problem = problem_of(trial);
      const std::vector<Expected> whole = reference::expect_outputs(problem.pipeline(), problem.inputs());
      const std::vector<Expected> samples = measure::expect_samples(problem.pipeline(), problem.inputs());
      for (size_t k = 0; k < whole.size(); ++k) {
        const reference::Comparison comparison = reference::compare(samples.at(k), whole[k].to_array());
        CHECK((comparison.checked + comparison.unchecked > 0 || whole[k].positions.empty()));
        CHECK_MESSAGE(comparison.passed(), trial.spec, "\n", comparison.summary());
      }
    }
  }

  TEST_CASE("samples of a long batch catch a wrong element, entry or stretch") {
    const Expected sample = sample_of_convolution("20000, 64", "[1]");
    CHECK(sample.positions.size() < 50000);
    CHECK(!catches(sample, [](const Extents&) { return false; }));
    CHECK(catches(sample, [](const Extents& at) { return at == Extents{0, 17}; }));
    CHECK(catches(sample, [](const Extents& at) { return at == Extents{19999, 63}; }));
    CHECK(catches(sample, [](const Extents& at) { return at[0] % 32 == 31 && at[1] >= 56; }));
    for (const int64_t start : {1, 7777, 19900})
      CHECK(catches(sample, [&](const Extents& at) { return at[0] >= start && at[0] < start + 80; }));
  }

  TEST_CASE("samples of volumes catch a wrong tile, entry or edge") {
    const Expected sample = sample_of_convolution("3, 36, 56, 64", "[1, 2, 3]");
    CHECK(sample.positions.size() < 50000);
    CHECK(!catches(sample, [](const Extents&) { return false; }));
    CHECK(catches(sample, [](const Extents& at) { return at[0] == 1; }));
    CHECK(catches(sample, [](const Extents& at) {
      return at[0] == 1 && at[1] == 7 && at[2] / 16 == 2 && at[3] / 16 == 1;
    }));
    CHECK(catches(sample, [](const Extents& at) { return at[1] == 18 && at[2] == 0 && at[3] == 63; }));
  }

  TEST_CASE("samples of long reductions catch a lost frame and a wrong place") {
    const auto sample_of = [](std::string_view last_ops) {
      const std::string ops =
          fmt::format(R"json({{"op": "rfft"}}, {{"op": "map", "expr": "abs2(x)"}}, {})json", last_ops);
      const measure::Problem problem = problem_of({test::pipeline_of("3000, 64", "float32", ops)});
      return measure::expect_samples(problem.pipeline(), problem.inputs()).front();
    };
    const Expected sums = sample_of(R"({"op": "sum", "axis": 0})");
    CHECK(reference::compare(sums, sums.to_array()).checked == 33);
    CHECK(!reference::compare(
               sums,
               sample_of(R"({"op": "slice", "axis": 0, "start": 1}, {"op": "sum", "axis": 0})").to_array())
               .passed());
    CHECK(sample_of(R"({"op": "argmax"})").elements.front().radius == 0);
  }

  TEST_CASE("with enough effort every element is checked") {
    CHECK(sample_of_convolution("700, 64", "[1]", 3).positions.size() == 700 * 64);
  }
}

}  // namespace
}  // namespace heddle::bulk
