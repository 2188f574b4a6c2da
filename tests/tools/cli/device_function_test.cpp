// Device functions through the tool.
#include "tests/support/cases.hpp"
#include "tests/support/device_specs.hpp"
#include "tests/tools/cli/tool.hpp"

namespace heddle::test {

TEST_SUITE("device functions") {
  TEST_CASE("run wraps each case in a kernel, and verifies it (slow)") {
    const Tool tool;
    for (const spec::Spec& spec : device_cases()) {
      const Tool::Result result = tool("run - --verify", spec.canonical);
      CHECK_MESSAGE(result.status == 0, result.err);
      check_prints(result.out, "verified: ");
    }
  }

  TEST_CASE("every command takes a real block FFT (slow)") {
    const Tool tool;
    const std::string forward = block_fft_spec(DType::float32, 64, 2, 8, false, "rfft").canonical;
    const std::string inverse = block_fft_spec(DType::float64, 67, 1, 1, true, "irfft").canonical;
    check_prints(tool("check -", forward).out, "[transforms, 33] complex64");
    check_prints(tool("check -", inverse).out, "[transforms, 67] float64");
    check_prints(tool("emit -", forward).out, "float2 (&bins)[rfft_bin_items]");
    check_prints(tool("emit -", forward).out, "int rfft_bin_items = 5;");
    for (const std::string& spec : {forward, inverse}) {
      check_prints(tool("run - --verify", spec).out, "verified: ");
      check_prints(tool("explain -", spec).out, "sample[");
    }
  }

  TEST_CASE("emit writes headers, and PTX with a kernel that calls them") {
    const Tool tool;
    const std::string exchange = exchange_spec(DType::int16, 8, 3, kStriped, kBlocked, "turn").canonical;
    const std::string views = pipeline_of(R"("n", 3)", "int8", R"({"op": "transpose"})", R"("name": "turn")");
    check_prints(tool("emit -", exchange).out, "__device__ void turn(short (&v)[3])");
    check_prints(tool("emit - --format ptx", exchange).out, "shfl.sync");
    check_prints(tool("emit - --format index", views).out,
                 "long long turn_index(long long position, long long n)");
    check_prints(tool("emit - --format index --set n=5", views).out, "turn_index(long long position)");
    check_exits(tool("emit - --format index", exchange), 2, "is for a pipeline of views");
    check_exits(tool("emit - --format index", pipeline_of("4", "float32", R"({"op": "rfft"})")), 2,
                "ops[0] (rfft) changes values");
  }

  TEST_CASE("every command says what is wrong with a device function") {
    const Tool tool;
    const auto exchange_to = [](const std::string& table) {
      return R"({"kind": "exchange", "dtype": "f32", "threads": 2, "items": 2, "from": "blocked", "to": )" +
             table + "}";
    };
    for (const std::string command : {"check", "emit", "run", "explain"}) {
      check_exits(tool(command + " -", exchange_to("[[0, 1], [1, 3]]")), 2, "1 is repeated and 2 is missing");
      check_exits(tool(command + " -", exchange_to("[[0, 1], [2]]")), 2, "row 1 has 1 value");
      check_exits(tool(command + " - --arch sm_90", block_fft_spec(DType::complex64, 4096, 16).canonical), 2,
                  "It fits with ffts_per_block 4");
    }
  }
}

}  // namespace heddle::test
