#include "tools/cli/explain/forecast.hpp"

#include <nlohmann/json.hpp>

#include "generator/spec/parse.hpp"
#include "tests/support/planned.hpp"
#include "tests/tools/cli/tool.hpp"

namespace heddle::test {
namespace {

explain::Report report_on(std::string_view shape, std::string_view dtype, std::string_view ops) {
  return explain::report_pipeline(spec::parse(quoted_spec(shape, dtype, ops)), {}, Target::for_arch(90),
                                  nullptr, {});
}

bool warns_of(const std::vector<std::string>& warnings, std::string_view cause) {
  return warnings.size() == 1 && occurrences(warnings.front(), cause) == 1;
}

}  // namespace

TEST_SUITE("explain") {
  TEST_CASE("a kernel moves each element that it touches once, however often it asks for it") {
    constexpr int64_t kBytes = 4096 * 4096 * 4;
    struct Row {
      const char* ops;
      int64_t loaded;
      int64_t stored;
    };
    for (const Row& row : {
             Row{"{'op': 'transpose'}", kBytes, kBytes},
             {"{'op': 'slice', 'axis': 0, 'start': 0, 'stop': 1024}", kBytes / 4, kBytes / 4},
             {"{'op': 'repeat', 'pattern': 'a b -> 2 a b'}", kBytes, kBytes * 2},
             {"{'op': 'reduce', 'fn': 'sum', 'axis': 1}", kBytes, kBytes / 4096},
         }) {
      INFO(std::string(row.ops));
      const explain::Report report = report_on("4096, 4096", "float32", row.ops);
      CHECK(report.kernels.at(0).forecast.loaded_bytes == row.loaded);
      CHECK(report.kernels.at(0).forecast.stored_bytes == row.stored);
      CHECK(report.warnings.empty());
    }
  }

  TEST_CASE("a poor plan gets a warning with its cause, and a small one gets none") {
    CHECK(warns_of(report_on("8192, 4093", "complex64", "{'op': 'fft'}").warnings, "prime factor 4093"));
    CHECK(report_on("2, 4093", "complex64", "{'op': 'fft'}").warnings.empty());
    const char* const sparse = "{'op': 'slice', 'axis': 1, 'start': 0, 'step': 8}";
    CHECK(warns_of(report_on("16384, 16384", "float32", sparse).warnings, "sectors that it loads"));

    explain::Report report = report_on("8192, 4096", "complex64", "{'op': 'fft'}");
    CHECK(report.warnings.empty());
    report.kernels.at(0).resources = {.registers = 255, .local_bytes = 512};
    CHECK(warns_of(explain::warnings_on(report), "spills 512 bytes"));
  }

  TEST_CASE("a summary has all but the maps") {
    const Tool tool;
    const std::string spec = quoted_spec("64, 256", "complex64", "{'op': 'fft'}");
    auto whole = nlohmann::json::parse(tool("explain - --json", spec).out);
    CHECK(!whole["kernels"][0]["stages"].empty());
    whole["kernels"][0]["stages"].clear();
    CHECK(nlohmann::json::parse(tool("explain - --json --summary", spec).out) == whole);
    CHECK(occurrences(tool("explain - --summary", spec).out, "thread 0:") == 0);
  }
}

}  // namespace heddle::test
