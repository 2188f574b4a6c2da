// The types, operators and functions that need more than float arithmetic.
#include <fmt/core.h>

#include <algorithm>

#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

using reference::HostArray;

/// `x` is [rows, 64], and the operand `y` has one row.
Trial binary_map(std::string_view dtype, std::string_view y_dtype, std::string_view expression,
                 int rows = 8) {
  return {pipeline_of(fmt::format("{}, 64", rows), dtype,
                      fmt::format(R"({{"op": "map", "expr": "{}"}})", expression),
                      fmt::format(R"("operands": {{"y": {{"shape": [64], "dtype": "{}"}}}})", y_dtype))};
}

/// Puts the type's limits, and the numbers around those of 32 bits, at the start of every row.
void add_limits(HostArray& array) {
  const std::array limits{-0x1p63L,    -0x1p31L - 1, -0x1p31L,    -1.0L,   0.0L,       1.0L,
                          0x1p31L - 1, 0x1p31L,      0x1p32L - 1, 0x1p32L, 0x1p63L - 1};
  for (int64_t i = 0; i < array.count(); ++i) {
    if (i % 64 < 32) array.set_value(i, limits[(i + i / 64) % limits.size()]);
  }
}

/// Its constants lie around the edges of 8 and 32 bits, where a range that is off by one would show.
std::string random_integer_expression(reference::Dice& dice, int depth) {
  if (depth == 0) {
    return dice.percent(55)
               ? dice.one_of({"x", "x", "x", "y", "y", "i0", "i1", "n1"})
               : dice.one_of({"0",          "1",         "-1",         "3",          "7",
                              "8",          "23",        "24",         "31",         "32",
                              "-33",        "63",        "64",         "255",        "1000",
                              "65536",      "16777216",  "2147483647", "2147483648", "-2147483648",
                              "4294967295", "4294967296"});
  }
  const std::string a = random_integer_expression(dice, depth - 1);
  const std::string b = random_integer_expression(dice, static_cast<int>(dice.between(0, depth - 1)));
  const std::string c = random_integer_expression(dice, 0);
  const char* form = dice.one_of({"({0} + {1})",
                                  "({0} - {1})",
                                  "({1} - {0})",
                                  "({0} * {1})",
                                  "({0} // {1})",
                                  "({0} % {1})",
                                  "({0} & {1})",
                                  "({0} | {1})",
                                  "({0} ^ {1})",
                                  "({0} << {1})",
                                  "({0} >> {1})",
                                  "({1} << ({0} & 31))",
                                  "({1} >> ({0} % 40))",
                                  "(-{0})",
                                  "(~({0} + 0))",
                                  "abs({0})",
                                  "sign({0})",
                                  "min({0}, {1})",
                                  "max({0}, {1})",
                                  "clip({0}, {1}, {2})",
                                  "({0} < {1})",
                                  "({0} == {1})",
                                  "where({2} & 1, {0}, {1})"});
  return fmt::format(fmt::runtime(form), a, b, c);
}

int count_wide_arithmetic(const Program& program) {
  const auto is_wide = [](const ir::Instruction& in) { return in.type == ir::Type::i64; };
  return static_cast<int>(std::ranges::count_if(program.kernels.at(0).body, is_wide));
}

END_TO_END_TEST("the expression cases") { check_all(case_trials("expressions", backend), backend); }

END_TO_END_TEST("integer expressions are exact, in whatever width they are computed") {
  reference::Dice dice(test_seed());
  const auto any_integer = [&] {
    return dice.one_of(
        {"bool", "int8", "uint8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"});
  };
  std::vector<Trial> trials(trial_count(backend, 600, 150));
  for (Trial& trial : trials) {
    const std::string expression = random_integer_expression(dice, static_cast<int>(dice.between(1, 4)));
    const char* dtype = any_integer();
    const char* y_dtype = any_integer();
    trial = binary_map(dtype, y_dtype, expression);
    if (dice.percent(40)) {
      const char* stored =
          dice.percent(50) ? any_integer() : dice.one_of({"float32", "bfloat16", "float8_e5m2"});
      trial.spec.insert(1, fmt::format(R"("output": {{"dtype": "{}"}}, )", stored));
    }
    trial.seed = dice.word() >> 40;
    trial.as_cpp = dice.percent(50);
    trial.edit_input = add_limits;
  }
  check_all(trials, backend);
}

END_TO_END_TEST("shifts by any count") {
  std::vector<Trial> trials;
  for (const char* dtype : {"int8", "int32", "uint32", "int64"}) {
    for (const char* expression :
         {"x << (i0 - 3)", "x >> (i0 - 3)", "x << y", "x >> y", "x >> ((i0 << 32) + 1)"}) {
      trials.push_back(binary_map(dtype, "int8", expression, 72));
      trials.back().edit_input = add_limits;
    }
  }
  check_all(trials, backend);
}

TEST_CASE("bit fields of narrow data are unpacked in 32 bits" * doctest::test_suite("end_to_end")) {
  const auto wide_in = [](const char* dtype, const char* expression, const char* stored) {
    return count_wide_arithmetic(
        program_of(pipeline_of("4096, 4", dtype, fmt::format(R"({{"op": "map", "expr": "{}"}})", expression),
                               fmt::format(R"("output": {{"dtype": "{}"}})", stored))));
  };
  CHECK(wide_in("uint8", "complex((((x >> 4) + 8) & 15) - 8, ((x + 8) & 15) - 8)", "complex64") == 0);
  CHECK(wide_in("uint8", "((((x * 256 + x) >> (6 - 2 * i1)) + 512) & 1023) - 512", "float16") == 0);
  CHECK(wide_in("uint32", "(x >> (4 * i1)) & 15", "uint8") == 0);
  CHECK(wide_in("int16", "where(x % 10 > 4, x // 10, -abs(x))", "int8") == 0);
  CHECK(wide_in("int32", "x * x", "float32") > 0);
}

END_TO_END_TEST("real functions, on any bits") {
  std::vector<Trial> trials;
  for (const char* expression :
       {"tan(x)", "tanh(x)", "atan2(x, y)", "log2(x)", "log1p(x)", "expm1(x)", "erf(x)", "erfc(x)", "ceil(x)",
        "round(x)", "round(floor(x * 8) / 2)", "sign(x)", "isnan(x)"}) {
    for (const char* dtype : {"float16", "float32", "float64"}) {
      for (const bool any_bits : {false, true}) {
        trials.push_back(binary_map(dtype, dtype, expression));
        trials.back().any_bits = any_bits;
      }
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("complex functions, on their cuts and at every size") {
  const auto add_edges = [](HostArray& array) {
    const std::array parts{0.0L, -0.0L, 1.0L, -1.0L, -4.0L, 1e-5L, -1e-44L, -3e38L};
    for (int64_t i = 0; i < 64; ++i) array.set_value(i, {parts[i / 8], parts[i % 8]});
  };
  std::vector<Trial> trials;
  for (const char* dtype : {"complex64", "complex128"}) {
    for (const char* expression : {"sqrt(x)", "log(x)", "abs(x)", "angle(x)", "x ** 0.5", "isnan(x)",
                                   "x ** y", "x ** 0", "x ** 5", "x ** -2", "2 ** x", "x ** (i1 % 5 - 1)"}) {
      trials.push_back(binary_map(dtype, dtype, expression));
      trials.back().edit_input = add_edges;
    }
    for (const char* expression : {"sqrt(x)", "log(x)", "abs(x)", "angle(x)"}) {
      trials.push_back(binary_map(dtype, dtype, expression));
      trials.back().any_bits = true;
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("a complex exponential overflows only where its parts do") {
  const auto add_large = [](HostArray& array) {
    const long double largest = array.dtype == DType::complex64 ? 88 : 709;
    for (int64_t i = 0; i < 64; ++i) array.set_value(i, {largest + 0.15L * (i / 4), 0.5L * (i % 4)});
  };
  std::vector<Trial> trials;
  for (const char* dtype : {"complex64", "complex128"}) {
    trials.push_back(binary_map(dtype, dtype, "exp(x)"));
    trials.back().edit_input = add_large;
  }
  check_all(trials, backend);
}

END_TO_END_TEST("the narrow types move, pad and transform as the others do") {
  std::vector<Trial> trials;
  for (const char* dtype : {"bool", "float8_e4m3fn", "float8_e5m2", "complex32"}) {
    for (const char* ops :
         {R"({"op": "transpose"})", R"({"op": "roll", "axis": 1, "shift": 3})",
          R"({"op": "pad", "axis": 1, "before": 3, "value": 1})", R"({"op": "fft"})", R"({"op": "irfft"})"}) {
      for (const char* shape : {"64, 128", "67, 131"}) trials.push_back({pipeline_of(shape, dtype, ops)});
    }
  }
  for (const char* ops :
       {R"({"op": "as_real"})", R"({"op": "as_real"}, {"op": "transpose"})", R"({"op": "transpose"})"})
    trials.push_back({pipeline_of("64, 96", "complex32", ops)});
  trials.push_back({pipeline_of("64, 96", "complex32", R"({"op": "fft"})",
                                R"("output": {"dtype": "complex32", "planar": true})")});
  check_all(trials, backend);
}

END_TO_END_TEST("any byte but 0 is a true bool") {
  const auto fill_with_bytes = [](HostArray& array) {
    for (int64_t i = 0; i < array.count(); ++i) array.set_bits(i, {static_cast<uint64_t>(i % 256)});
  };
  std::vector<Trial> trials;
  for (const char* op : {R"({"op": "map", "expr": "x + x"})", R"({"op": "cast", "dtype": "float16"})",
                         R"({"op": "cast", "dtype": "uint8"})"})
    trials.push_back({.spec = pipeline_of("512", "bool", op), .edit_input = fill_with_bytes});
  check_all(trials, backend);
}

}  // namespace
}  // namespace heddle::test
