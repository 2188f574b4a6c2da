#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "generator/spec/parse.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/gradient_judge.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

struct Tally {
  size_t judged = 0;
  size_t linear = 0;
  std::vector<Trial> gradients;
};

Tally check_gradients(const std::vector<Trial>& trials) {
  Tally tally;
  for (const Trial& any : trials) {
    const Trial trial = in_float64(any);
    const Verdict verdict = judge_gradient(trial);
    if (!verdict.failure.empty()) FAIL_CHECK(trial.to_json() << "\n  " << verdict.failure);
    tally.judged += verdict.is_judged ? 1 : 0;
    tally.linear += verdict.is_linear ? 1 : 0;
    if (verdict.is_judged) tally.gradients.push_back(verdict.gradient);
  }
  return tally;
}

void check_adjoints(const std::vector<Trial>& trials) {
  CHECK(check_gradients(trials).linear == trials.size());
}

std::string gradient_text(const std::string& spec, const rewrite::GradientRequest& request = {}) {
  return rewrite::differentiate(spec::parse(spec), request).text;
}

}  // namespace

END_TO_END_TEST("the kernels of gradients give right results") {
  std::vector<Trial> trials;
  for (const Trial& trial : graphs_of_every_op(std::max(8, trial_count(backend, 80, 80)))) {
    if (const Verdict verdict = judge_gradient(in_float64(trial)); verdict.is_judged)
      trials.push_back(verdict.gradient);
  }
  check_all(trials, backend);
}

END_TO_END_TEST("the kernels of a scalar loss's gradient give right results") {
  std::vector<Trial> trials;
  for (Trial trial : graphs_of_every_op(std::max(8, trial_count(backend, 40, 40)))) {
    auto spec = nlohmann::ordered_json::parse(trial.spec);
    for (const char* key : {"output", "outputs", "in_place"}) spec.erase(key);
    spec["ops"].push_back({{"op", "sum"}});
    trial.spec = spec.dump();
    const std::vector<std::string> names =
        std::get<spec::Pipeline>(spec::parse(trial.spec).body).launch_sizes;
    std::erase_if(trial.sizes, [&](const auto& size) { return std::ranges::count(names, size.first) == 0; });
    if (const Verdict verdict = judge_gradient(in_float64(trial)); verdict.is_judged)
      trials.push_back(verdict.gradient);
  }
  check_all(trials, backend);
}

TEST_SUITE("rewrite") {
  TEST_CASE("gradients of random graphs, and their own gradients, agree with differences") {
    const std::vector<Trial> trials = graphs_of_every_op(trial_count(Backend::simulator, 400, 0));
    const Tally first = check_gradients(trials);
    CHECK(4 * first.judged >= trials.size());
    CHECK(4 * check_gradients(first.gradients).judged >= 3 * first.judged - 4);
  }

  TEST_CASE(
      "gradients of random views at any sizes, and of the shapes of real jobs, agree with differences") {
    const int count = trial_count(Backend::simulator, 100, 0);
    const Mix views{.most_ops = 4, .arithmetic_percent = 0, .most_elements = 1 << 7, .launch_percent = 60};
    CHECK(check_gradients(at_other_sizes(random_graphs(count, views))).linear >= count / 4);
    CHECK(check_gradients(random_reducing_jobs(count / 8)).judged >= count / 50);
  }

  TEST_CASE("every transform has its adjoint, at odd and even lengths, cropped and padded") {
    std::vector<Trial> trials;
    for (const std::string name :
         {"fft", "ifft", "rfft", "irfft", "hfft", "ihfft", "dct", "idct", "dst", "idst"}) {
      const bool is_cosine = !name.ends_with("fft");
      for (int k = 0; k < (is_cosine ? 48 : 12); ++k) {
        const std::string op = fmt::format("{{'op': '{}', 'axes': [1, 0], 'n': {}, 'norm': '{}'{}}}", name,
                                           std::array{"[6, 5]", "[3, 4]", "[5, 9]", "[2, 2]"}[k % 4],
                                           std::array{"backward", "ortho", "forward"}[k / 4 % 3],
                                           is_cosine ? fmt::format(", 'type': {}", 1 + k / 12) : "");
        const bool is_real = name == "rfft" || name == "ihfft" || k % 5 == 0;
        trials.push_back({quoted_spec("4, 5", is_real ? "float64" : "complex128", op)});
      }
    }
    check_adjoints(trials);
  }

  TEST_CASE("every pad has its adjoint, with margins within the axis and far beyond it") {
    std::vector<Trial> trials;
    for (const char* mode : {"constant", "reflect", "edge", "wrap"}) {
      const auto padded = [&](const std::string& extent, const std::string& before) {
        return quoted_spec(
            "2, " + extent, "float64",
            fmt::format("{{'op': 'pad', 'axis': 1, 'before': {}, 'after': 2, 'mode': '{}'}}", before, mode));
      };
      for (const int extent : {1, 2, 3, 7}) {
        for (const int before : {0, 1, 6, 15}) {
          trials.push_back({padded(std::to_string(extent), std::to_string(before))});
          trials.push_back({padded(std::to_string(extent), "'m'"), {{"m", before}}});
          trials.push_back({padded("'n'", std::to_string(before)), {{"n", extent}}});
        }
      }
    }
    check_adjoints(trials);
  }

  TEST_CASE("a take of a list has its adjoint, whether it repeats elements or not") {
    std::string many = "-1";
    for (int k = 0; k < 150; ++k) many += fmt::format(", {}", k * k);
    std::vector<Trial> trials;
    for (const std::string& list :
         std::vector<std::string>{"-2", "[3]", "[4, 0, 2, 1, -2]", "[1, 3]", "[1, 1, 6]", "[" + many + "]"}) {
      const std::string op = fmt::format("{{'op': 'take', 'axis': 0, 'indices': {}}}", list);
      trials.push_back({quoted_spec("5, 3", "complex128", op)});
      trials.push_back({quoted_spec("'n', 3", "float64", op), {{"n", 5}}});
    }
    check_adjoints(trials);
  }

  TEST_CASE("the adjoint of a take does not grow with its list") {
    const auto ops_for = [](int count) {
      std::string indices = "0";
      for (int i = 1; i < count; ++i) indices += fmt::format(", {}", i * 7 % 100);
      const std::string take = fmt::format("{{'op': 'take', 'axis': 0, 'indices': [{}]}}", indices);
      return occurrences(gradient_text(quoted_spec("100", "float64", take)), "\"op\"");
    };
    CHECK(ops_for(9000) == ops_for(200));
  }

  TEST_CASE("every operator and function has its rule, for real and complex arguments") {
    std::vector<Trial> trials;
    std::string deep = "x";
    for (int k = 0; k < 30; ++k) deep = fmt::format("sin({} * h + s) / (2 + abs2(x))", deep);
    for (const char* expr : {"-x",
                             "x + h",
                             "x - h",
                             "x * h",
                             "x / h",
                             "x % h",
                             "x // h * x",
                             "abs(x) ** h",
                             "x ** 2",
                             "x ** 3 * h ** 0",
                             "x ** (h * 1j)",
                             "2 ** x",
                             "real(x)",
                             "imag(x) + h",
                             "conj(x)",
                             "abs(x)",
                             "abs2(x)",
                             "angle(x) + h",
                             "complex(x, h)",
                             "atan2(x, h)",
                             "cis(x)",
                             "sqrt(x + 3)",
                             "exp(x)",
                             "expm1(x)",
                             "log(x + 3)",
                             "log2(x + 3)",
                             "log10(x + 3)",
                             "log1p(x + 2)",
                             "tan(x / 2)",
                             "tanh(x)",
                             "erf(x)",
                             "erfc(x)",
                             "sin(x)",
                             "cos(x)",
                             "x * (floor(x) + ceil(h) + round(x) + sign(h))",
                             "min(x, h)",
                             "max(x, h)",
                             "clip(x, h, s)",
                             "where(real(h), x, s) * where(i1 % 2, h, x)",
                             "x * cis(s * i1)",
                             deep.c_str()}) {
      for (const int complex_ones : {0, 1, 2, 3}) {
        const std::string spec = quoted_spec(
            "6, 5", complex_ones % 2 == 0 ? "float64" : "complex128",
            fmt::format("{{'op': 'map', 'expr': '{}'}}", expr),
            fmt::format("'operands': {{'h': {{'shape': [5], 'dtype': '{}'}}}}, 'scalars': {{'s': 'float64'}}",
                        complex_ones < 2 ? "float64" : "complex128"));
        if (complex_ones == 0 || is_valid(spec)) trials.push_back({spec});
      }
    }
    CHECK(check_gradients(trials).judged == trials.size());
  }

  TEST_CASE("the judge fails a gradient that is a little wrong") {
    const Trial trial{quoted_spec("3, 64", "float64", "{'op': 'rfft'}")};
    CHECK(judge_gradient(trial).is_linear);
    const auto forget_last_bin = [](std::string& text) { text.replace(text.find("== 32"), 5, "== 33"); };
    CHECK(occurrences(judge_gradient(trial, forget_last_bin).failure, "and differences give") == 1);
  }

  TEST_CASE("a linear spec's adjoint needs none of its values, and takes as many kernels") {
    const std::string text = gradient_text(
        quoted_spec("'batch', 1000", "float32",
                    "{'op': 'rfft', 'n': 2048}, {'op': 'map', 'expr': 'x * h + 1'}, {'op': 'irfft'}",
                    "'operands': {'h': {'shape': [1025], 'dtype': 'complex64'}}, 'in_place': true"));
    CHECK(occurrences(text, "primal") == 0);
    CHECK(Planned(text).kernel_count() == 1);
  }

  TEST_CASE("what has no gradient is refused by name") {
    const std::string spec = quoted_spec(
        "8", "float32", "{'op': 'map', 'expr': 'x * k * h', 'as': 'y'}, {'op': 'argmax', 'as': 'at'}",
        "'operands': {'k': {'shape': [8], 'dtype': 'int32'}, 'h': {'shape': [8], 'dtype': 'float32'}}, "
        "'outputs': {'y': {'overwrites': 'input'}, 'at': {}}");
    const auto refuses = [&](const rewrite::GradientRequest& request, const char* message) {
      CHECK_THROWS_WITH_AS(gradient_text(spec, request), doctest::Contains(message), Error);
    };
    CHECK_NOTHROW(gradient_text(spec));
    refuses({.of = {"k"}}, R"("k" is int32, and integers have no gradient)");
    refuses({.through = {"at"}}, R"("at" is int64, and integers have no gradient)");
    refuses({.of = {"h"}}, R"(the gradient needs "input", which the output "y" overwrites)");
    refuses({.of = {"inptu"}}, R"(no input, operand or scalar "inptu"; did you mean "input"?)");
    refuses({.of = {"h", "h"}}, R"("h" is listed twice)");
  }
}

}  // namespace heddle::test
