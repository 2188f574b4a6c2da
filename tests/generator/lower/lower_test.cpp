// From ops to steps, and from steps that no launch changes to tables.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/support/planned.hpp"

namespace heddle::test {
namespace {

std::string lowered(std::string_view shape, std::string_view dtype, std::string_view ops,
                    std::string_view more = "") {
  return Planned(quoted_spec(shape, dtype, ops, more)).after("lower");
}

/// Of rows that are weighed by the expression.
size_t setup_kernels_for(std::string_view weights, std::string_view more = "") {
  const std::string op = fmt::format("{{'op': 'map', 'expr': 'x * {}'}}", weights);
  return Planned(quoted_spec("'batch', 256", "float32", op, more)).plan().setup.size();
}

}  // namespace

TEST_SUITE("passes") {
  TEST_CASE("lowering gives a step for each primitive, and none for an op that no output needs") {
    CHECK(lowered("8, 64", "complex64", R"({'op': 'fft', 'as': 'f'}, {'op': 'flip', 'axis': 0},
              {'op': 'map', 'from': 'input', 'expr': 'x * conj(f)'}, {'op': 'ifft', 'norm': 'ortho'})") ==
          "%0 = input : complex64[8, 64]\n"
          "%1 = %0 fft of 64 along 1 : complex64[8, 64]\n"
          "%2 = map %0 * conj(%1) : complex64[8, 64]\n"
          "%3 = %2 ifft of 64 along 1, times 0.125 : complex64[8, 64]\n"
          "output <- %3\n");
  }

  TEST_CASE("long spectra meet in a map with their digits out of order") {
    const char* operand = "'operands': {'b': {'shape': [4, 1048576], 'dtype': 'complex64'}}";
    const auto permutations = [&](const char* ops) {
      return occurrences(lowered("4, 1048576", "complex64", ops, operand), "permute");
    };
    CHECK(permutations("{'op': 'fft'}") == 1);
    CHECK(permutations(R"({'op': 'fft', 'from': 'b', 'as': 'fb'}, {'op': 'fft', 'from': 'input'},
                          {'op': 'map', 'expr': 'x * conj(fb)'}, {'op': 'ifft'})") == 0);
    // An array that is in order takes the spectrum's.
    CHECK(permutations("{'op': 'fft'}, {'op': 'map', 'expr': 'x * b'}, {'op': 'ifft'}") == 1);
  }

  TEST_CASE("transposes between two transforms are put off until they cancel") {
    CHECK(occurrences(lowered("32, 64", "complex64", R"({'op': 'fft'}, {'op': 'transpose'}, {'op': 'fft'},
                              {'op': 'map', 'expr': 'x * i0'}, {'op': 'transpose'})"),
                      "permute") == 0);
  }

  TEST_CASE("joined spectra are written piece by piece, unless their rows are short") {
    const auto sinks = [](const char* axis) {
      const std::string ops = fmt::format(
          "{{'op': 'ifft', 'axis': 1, 'as': 'g'}}, {{'op': 'fft', 'axis': 1, 'from': 'input'}}, "
          "{{'op': 'concatenate', 'axis': {}, 'with': ['g']}}",
          axis);
      return occurrences(lowered("8, 64, 1", "complex64", ops), "<-");
    };
    CHECK(sinks("0") == 2);
    CHECK(sinks("1") == 2);
    CHECK(sinks("2") == 1);
  }

  TEST_CASE("a costly part of a map becomes a step of the shape that it varies in") {
    const auto graph_of = [](const char* expression) {
      return lowered("8, 64", "float32", fmt::format("{{'op': 'map', 'expr': '{}'}}", expression));
    };
    CHECK(occurrences(graph_of("x * sqrt(i1) + tanh(i0)"), "= map sqrt(i1) : float32[1, 64]") == 1);
    CHECK(occurrences(graph_of("x * sqrt(i1) + tanh(i0)"), "= map tanh(i0) : float32[8, 1]") == 1);
    CHECK(occurrences(graph_of("x * (i1 + 0.5)"), "= map") == 1);
    // Rounded to the working precision, a part of a phase would lose digits.
    CHECK(occurrences(graph_of("x * cos(i0 * sqrt(i1))"), "= map") == 1);
  }

  TEST_CASE("a window of coordinates and its spectrum are worked out once, when the plan is made") {
    const Planned planned(quoted_spec("'batch', 256", "complex64", R"(
        {'op': 'map', 'from': 'taps', 'expr': 'exp(-i0 / n0)'}, {'op': 'fft', 'as': 'h'},
        {'op': 'map', 'from': 'input', 'expr': 'x * cos(pi * i1 / n1)'}, {'op': 'fft'},
        {'op': 'map', 'expr': 'x * h'})",
                                      "'operands': {'taps': {'shape': [256], 'dtype': 'float32'}}"));
    const std::string& graph = planned.after("precompute");
    CHECK(occurrences(graph, "= table") == 2);
    CHECK(occurrences(graph, "fft of") == 1);
    CHECK(occurrences(graph, "cos") + occurrences(graph, "exp") == 0);
    CHECK(planned.plan().setup.size() == 2);
    CHECK(planned.kernel_count() == 1);
  }

  TEST_CASE("a costly mask of integers becomes a table of the reals that it stands for") {
    const auto graph_for = [](const char* expression) {
      return Planned(quoted_spec("'batch', 400", "float32",
                                 fmt::format("{{'op': 'map', 'expr': '{}'}}", expression)))
          .after("precompute");
    };
    CHECK(occurrences(graph_for("x * ((i1 == 0) + (i1 == 200) + 2 * (i1 > 0) * (i1 < 200))"),
                      "= table : float32[1, 400]") == 1);
    CHECK(occurrences(graph_for("x * (i1 < 200)"), "= table") == 0);
  }

  TEST_CASE("nothing that a launch can change becomes a table") {
    CHECK(setup_kernels_for("cos(i1 / n1)") == 1);
    CHECK(setup_kernels_for("cos(i1 / n0)") == 0);
    CHECK(setup_kernels_for("cos(i0 / n1)") == 0);
    CHECK(setup_kernels_for("cos(i1 * g)", "'scalars': {'g': 'float32'}") == 0);
    CHECK(setup_kernels_for("cos(h)", "'operands': {'h': {'shape': [256], 'dtype': 'float32'}}") == 0);
  }

  TEST_CASE("nor does what is cheap, used once, or too large for L2") {
    CHECK(setup_kernels_for("(i1 + 0.5)") == 0);
    const char* window = "{'op': 'map', 'expr': 'x * cos(i1 / n1)'}";
    CHECK(Planned(quoted_spec("1, 256", "float32", window)).plan().setup.empty());
    CHECK(Planned(quoted_spec("8, 16777216", "float32", window)).plan().setup.empty());
  }
}

}  // namespace heddle::test
