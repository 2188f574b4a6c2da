// Phases that run to many turns keep the accuracy of float64.
#include <fmt/core.h>

#include <algorithm>

#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

constexpr double kPhaseError = 2e-7;

std::string phase_spec(std::string_view shape, std::string_view expression) {
  return pipeline_of(shape, "complex64", fmt::format(R"({{"op": "map", "expr": "{}"}})", expression),
                     R"("scalars": {"f": "float32", "g": "float64"}, "precision": "float32")");
}

const std::vector<const char*> kPolynomialPhases{
    "x * cis(-2 * pi * 0.2371 * i1)",
    "x * cis(2 * pi * i1 * 777777 / n1)",
    "x * exp(-2j * pi * 4321 * i0 * i1 / n1)",
    "x * exp(complex(-1e-4 * i1, 1234.5 * i1))",
    "exp(real(x) + 1j * 987.6 * i1)",
    "x * cis(pi * 0.73 * (i1 - n1 / 2) ** 2 + 1e5 * i0)",
    "x * cis(1e4 * f * i1 + g)",
    "x * cos(1e6 * g * (i1 % 97) / n0) + sin(355 * i1 - 1e6)",
    "sin(1e-25 * i1)",
    "sin(1e-25 * g * i1)",
};

int64_t count_in_float64(const Program& program) {
  const std::vector<ir::Instruction>& body = program.kernels.front().body;
  return std::ranges::count_if(body, [&](const ir::Instruction& in) {
    return std::ranges::any_of(in.operands,
                               [&](ir::Id operand) { return body[operand].type == ir::Type::f64; });
  });
}

}  // namespace

END_TO_END_TEST("a mixer, a time shift and an outer twiddle of a million elements (slow)") {
  std::vector<Trial> trials;
  for (const measure::Case& entry : cases_of("phases"))
    trials.push_back({.spec = entry.spec, .error_bound = kPhaseError});
  check_all(trials, backend);
}

END_TO_END_TEST("phases that are polynomials, and phases that are not") {
  std::vector<const char*> expressions = kPolynomialPhases;
  expressions.insert(expressions.end(), {"x * cis(3000 * sqrt(i0 * i0 + i1 * i1 + g * g))",
                                         "x * exp(1e6j / (1 + i1) - i0)", "x * cos(1e5 * sin(0.01 * i1))",
                                         "x * cis(1e30)", "x * cis(1e5 * (1e-3 * i1) ** 7 / 1e4)"});
  std::vector<Trial> trials;
  for (const char* expression : expressions) {
    trials.push_back({.spec = phase_spec("3, 3001", expression), .error_bound = kPhaseError});
    trials.push_back({.spec = phase_spec(R"("a", "b")", expression),
                      .sizes = {{"a", 3}, {"b", 3000}},
                      .as_cpp = true,
                      .error_bound = kPhaseError});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("random phases") {
  std::vector<Trial> trials;
  for (int i = 0; i < trial_count(backend, 300, 100); ++i) {
    reference::Dice dice(reference::random_word(test_seed(), i));
    const std::string phase = random_expression(dice, {"i0", "i1", "i1", "n1", "f", "g", "777.7"},
                                                static_cast<int>(dice.between(1, 3)));
    const char* form =
        dice.one_of({"cis({})", "cis(pi * {} / 7)", "sin({})", "cos(1e3 * {})", "exp(1j * {})"});
    const std::string spec = phase_spec("5, 301", fmt::format(fmt::runtime(form), phase));
    if (is_valid(spec)) trials.push_back({.spec = spec, .seed = dice.word() >> 40});
  }
  check_all(trials, backend);
}

// With more rows, a phase would become a table.
TEST_CASE("a polynomial phase takes no float64 for each element" * doctest::test_suite("end_to_end")) {
  for (const std::string_view expression : kPolynomialPhases) {
    CAPTURE(expression);
    const bool has_scalars = expression.find_first_of("fg") != std::string::npos;
    CHECK(count_in_float64(program_of(phase_spec("2, 65536", expression))) <= (has_scalars ? 24 : 0));
  }
  CHECK(count_in_float64(program_of(phase_spec("2, 65536", "x * cis(sqrt(i1))"))) > 0);
}

}  // namespace heddle::test
