// What `heddle run --verify` accepts.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/tools/cli/tool.hpp"

namespace heddle::cli {
namespace {

/// Of a map after the ops in `before`. `keys` are further keys of the spec.
test::Tool::Result verify_map(std::string_view dtype, std::string_view expression, std::string_view keys = "",
                              std::string_view before = "") {
  const std::string spec = fmt::format(
      R"({{"input": {{"shape": [64, 8, 16], "dtype": "{}"}}, {} "ops": [{} {{"op": "map", "expr": "{}"}}]}})",
      dtype, keys, before, expression);
  return test::Tool()("run - --backend sim --verify", spec);
}

constexpr std::string_view kInFloat64 = R"("precision": "float64",)";

TEST_SUITE("cli") {
  TEST_CASE("verify fails a result that rounding has left meaningless, and its remedy works") {
    for (const auto& [dtype, expression] : {std::pair{"uint32", "x // 2 ** (4 * i1) % 16"},
                                            {"float32", "x + 1e7 - 1e7"},
                                            {"float32", "x + 1e9 > 1e9"},
                                            {"float32", "sin(x * 1e7 / 3)"},
                                            {"float32", "log(exp(100 * abs(x)))"}}) {
      const std::string job = fmt::format("{} of {}", expression, dtype);
      INFO(job);
      const test::Tool::Result result = verify_map(dtype, expression);
      CHECK(result.status == 1);
      CHECK(result.out.find("verified") == std::string::npos);
      test::check_prints(result.err, "meaningless");
      test::check_prints(result.err, R"("precision": "float64")");
      CHECK(verify_map(dtype, expression, kInFloat64).status == 0);
    }
    const test::Tool::Result beyond = verify_map("uint64", "x // 2 ** (4 * i1) % 16", kInFloat64);
    CHECK(beyond.status == 1);
    test::check_prints(beyond.err, "integer arithmetic");
    CHECK(beyond.err.find("float64") == std::string::npos);
  }

  TEST_CASE("verify passes steps, poles and differences that touch few elements") {
    for (const char* expression : {"angle(x)", "floor(1000 * real(x))", "real(x) > imag(x)", "abs2(x) - 16",
                                   "1 / x", "10 * log10(abs2(x))", "sqrt(real(x))", "real(x) % 0.1"}) {
      const test::Tool::Result result = verify_map("complex64", expression, "", R"({"op": "fft"},)");
      CHECK_MESSAGE(result.status == 0, std::string(expression), ": ", result.err);
    }
    CHECK(verify_map("int8", "floor(x * 0.1)").status == 0);
    CHECK(verify_map("uint8", "x * 0.1", R"("output": {"dtype": "uint8"},)").status == 0);
    for (const char* dtype : {"int8", "int32", "bfloat16", "float16"}) {
      const std::string output = fmt::format(R"("output": {{"dtype": "{}"}},)", dtype);
      const test::Tool::Result result = verify_map("float32", "x * 33333.3", output);
      CHECK_MESSAGE(result.status == 0, result.err);
    }
  }
}

}  // namespace
}  // namespace heddle::cli
