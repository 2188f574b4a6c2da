// The commands on specs with named values and outputs.
#include <nlohmann/json.hpp>

#include "tests/tools/cli/tool.hpp"
#include "tools/cli/npy.hpp"

namespace heddle::test {
namespace {

constexpr const char* kSpectrumSpec = R"j({"input": {"shape": ["batch", 20], "dtype": "float32"},
  "operands": {"total": {"shape": ["batch", 11], "dtype": "float32"}, "unused": {"shape": [2], "dtype": "int8"}},
  "ops": [{"op": "rfft", "as": "f"}, {"op": "flip", "axes": [0]}, {"op": "map", "from": "f", "expr": "abs2(x)"},
          {"op": "map", "expr": "x + total", "as": "power"}, {"op": "map", "from": "f", "expr": "real(x)", "as": "even"}],
  "outputs": {"power": {"overwrites": "total"}, "even": {"dtype": "float16"}}})j";

TEST_SUITE("cli") {
  TEST_CASE("check names each output") {
    CHECK(Tool()("check -", kSpectrumSpec).out ==
          "standard input: even [batch, 11] float16, power [batch, 11] float32\n");
  }

  TEST_CASE("gradient writes a spec that runs, and never over the one that it reads") {
    const Tool tool;
    tool.write("spec.json", kSpectrumSpec);
    CHECK(tool("gradient spec.json --of input --of total --through power -o back.json").status == 0);
    CHECK(tool("check back.json").out ==
          "back.json: grad_input [batch, 20] float32, grad_total [batch, 11] float32\n");
    CHECK(tool("run back.json --set batch=3 --backend sim --verify").status == 0);
    check_exits(tool("gradient spec.json --of unused"), 2,
                R"("unused" is int8, and integers have no gradient)");
    CHECK(tool("gradient spec.json -o spec.json").status == 2);
    CHECK(tool.read("spec.json") == kSpectrumSpec);
  }

  TEST_CASE("split writes the tasks of each rank, or the spec of one") {
    const Tool tool;
    tool.write("spec.json", R"({"input": {"shape": ["n", 6, 8], "dtype": "f32"}, "ops": [{"op": "rfftn"}]})");
    const auto split = [&](const std::string& options) {
      return tool("split spec.json --set n=4 " + options);
    };
    const auto pencils = nlohmann::json::parse(split("--ranks 2,3 --axis 0,-2").out);
    CHECK(pencils["tasks"].size() == 5);
    CHECK(pencils["outputs"]["output"]["share"] == nlohmann::json{4, 3, 2});
    CHECK(nlohmann::json::parse(split("--ranks 2 --axis 0 --result output=0").out)["tasks"].size() == 5);
    CHECK(tool("run - --backend sim --verify", split("--ranks 2 --axis 0 --task 2").out).status == 0);
    check_exits(split("--ranks 2 --axis 0 --task 1"), 2, "task 1 is a collective");
    check_exits(split("--ranks 2, --axis 0"), 2, "--ranks takes small integers");
    check_exits(split("--ranks 2,2 --axis 0"), 2,
                "input: it needs an axis for each of the mesh's 2 dimensions");
    CHECK(split("--ranks 2 --axis 0 -o spec.json").status == 2);
  }

  TEST_CASE("explain shows a spec after each pass, if it is asked to") {
    const Tool tool;
    const auto explain = [&](const std::string& options) {
      return tool("explain - --arch sm_90 --set batch=3 " + options, kSpectrumSpec).out;
    };
    const std::string text = explain("--passes");
    const auto report = nlohmann::json::parse(explain("--passes --json"));
    std::string passes;
    std::string before;
    for (const auto& entry : report.at("passes")) {
      const std::string pass = entry.at("pass");
      const std::string after = entry.at("text");
      check_prints(text, fmt::format("After {}\n{}", pass, after == before ? "Nothing has changed." : after));
      before = after;
      passes += pass + " ";
    }
    CHECK(passes == "lower precompute assign fuse overwrite allocate assume schedule ");
    for (const char* part : {"rfft of 20 along 1", "power, in place <-", "store     port"})
      check_prints(text, part);
    CHECK(explain("").find("After lower") == std::string::npos);
  }

  TEST_CASE("run writes the outputs that are named, and verifies all") {
    const Tool tool;
    tool.write("spec.json", kSpectrumSpec);
    const Tool::Result both =
        tool("run spec.json --backend reference --set batch=3 --verify -o power=p.npy -o even=a=b.npy");
    CHECK_MESSAGE(both.status == 0, both.err);
    for (const char* line :
         {"output even: [3, 11] float16\n", "verified even: 33 elements", "verified power: 33 elements"})
      check_prints(both.out, line);
    CHECK(cli::parse_npy(tool.read("a=b.npy")).dtype == DType::float16);
    CHECK(tool("run spec.json --backend reference --set batch=3 -o power=-").out == tool.read("p.npy"));
  }

  TEST_CASE("run refuses destinations that do not tell the outputs apart") {
    const Tool tool;
    tool.write("spec.json", kSpectrumSpec);
    const std::pair<const char*, const char*> rows[] = {
        {"-o y.npy", "has the outputs 'even' and 'power'"},
        {"-o f=y.npy", "has no output 'f'"},
        {"-o even=", "the file's name is missing"},
        {"-o even=y.npy -o even=z.npy", "gives 'even' twice"},
        {"-o even=y.npy -o power=./y.npy", "cannot both be written"},
        {"-o even=- -o power=-", "cannot both be written"},
        {"-o even=y.npy -o power=spec.json", "which this command reads"}};
    for (const auto& [options, cause] : rows)
      check_exits(tool(std::string("run spec.json --backend reference --set batch=3 ") + options), 2, cause);
    CHECK(!std::filesystem::exists("y.npy"));
  }

  TEST_CASE("only a spec with outputs takes NAME= before a destination") {
    const Tool tool;
    const std::string input = R"({"input": {"shape": [4], "dtype": "int8"})";
    CHECK(tool("run - --backend sim -o output=y.npy", input + "}").status == 0);
    CHECK(tool("run - --backend sim -o y.npy", input + R"(, "outputs": {"input": {}}})").status == 0);
    CHECK(tool.read("output=y.npy") == tool.read("y.npy"));
  }

  TEST_CASE("explain shows what each op of a graph reads") {
    const Tool tool;
    const std::string text = tool("explain - --set batch=0", kSpectrumSpec).out;
    check_prints(text, "The outputs are empty");
    check_prints(text, "3  map      2, total  power   [0, 11] float32");
    check_prints(text, "[0, 11] float32, over total");
    const auto report = nlohmann::json::parse(tool("explain - --set batch=0 --json", kSpectrumSpec).out);
    CHECK(report["ops"].size() == 5);
    CHECK(report["ops"][1]["position"] == 2);
    CHECK(report["ops"][4]["reads"] == nlohmann::json::array({"even"}));
    CHECK(report["operands"]["unused"]["dtype"] == "int8");
    CHECK(report["outputs"][1]["overwrites"] == "total");
  }

  TEST_CASE("a graph has no index function") {
    const std::string start =
        R"({"input": {"shape": [4], "dtype": "int8"}, "operands": {"b": {"shape": [4], "dtype": "int8"}}, )";
    check_exits(
        Tool()("emit - --format index", start + R"("ops": [{"op": "flip", "from": "b", "axes": [0]}]})"), 2,
        "a view of the input");
    check_exits(
        Tool()("emit - --format index", start + R"("ops": [{"op": "concatenate", "axis": 0, "with": "b"}]})"),
        2, "ops[0] (concatenate) joins arrays");
  }
}

}  // namespace
}  // namespace heddle::test
