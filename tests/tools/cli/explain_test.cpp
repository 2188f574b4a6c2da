#include <nlohmann/json.hpp>
#include <set>

#include "generator/spec/parse.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/random_trial.hpp"
#include "tests/tools/cli/tool.hpp"
#include "tools/cli/explain/digit_formula.hpp"
#include "tools/cli/explain/formula.hpp"
#include "tools/cli/explain/report.hpp"

namespace heddle::test {
namespace {

using nlohmann::json;

json explained(const Tool& tool, const std::string& arguments, const std::string& spec = "") {
  const Tool::Result result = tool("explain --json " + arguments, spec);
  REQUIRE_MESSAGE(result.status == 0, result.err);
  return json::parse(result.out);
}

/// With no compiler, which takes most of the time.
explain::Report report_of(const Trial& trial) {
  return explain::report_pipeline(spec::parse(trial.spec), trial.sizes, target_named(trial.target), {},
                                  nullptr);
}

/// Evaluates a map's formula for one cell, with the parser of `--index`.
int64_t position_by_formula(const explain::StageMap& map, int thread, int slot) {
  SizeValues names{{"thread", thread}, {"slot", slot}};
  const auto evaluate = [&](const std::string& text) {
    return explain::Formula(text, {1, 1, 1}, {1, 1, 1}, names)({});
  };
  const std::string& formula = map.formula;
  if (const size_t equals = formula.find('='); equals != formula.npos)
    names["n"] = evaluate(formula.substr(equals + 1));
  const size_t open = formula.find('[') + 1;
  std::istringstream list(formula.substr(open, formula.find(']') - open));
  if (formula.find(".flat") != formula.npos) return evaluate(list.str());
  int64_t position = 0;
  for (const int64_t extent : map.array.shape) {
    std::string coordinate;
    std::getline(list, coordinate, ',');
    position = position * extent + evaluate(coordinate);
  }
  return position;
}

/// Whatever a thread reads from shared memory, the stage before has written to that byte.
void check_shared_memory(const explain::StageMap& before, const explain::StageMap& map) {
  const auto& [writes, reads] = map.shared;
  if (map.kind != Stage::Kind::shared_memory || writes.slots != before.elements.slots) return;
  std::set<std::pair<int64_t, int64_t>> written;
  for (size_t cell = 0; cell < writes.cells.size(); ++cell)
    written.emplace(writes.cells[cell], before.elements.cells[cell]);
  int strays = 0;
  for (size_t cell = 0; cell < reads.cells.size(); ++cell) {
    const int64_t element = map.elements.cells[cell];
    strays += element != explain::kEmpty && !written.contains({reads.cells[cell], element}) ? 1 : 0;
  }
  CHECK(strays == 0);
}

int64_t value_of(const std::string& text) {
  return explain::Formula(text, {8, 4, 2}, {5, 6, 7}, {{"width", 100}})({{1, 2, 0}, {3, 4, 5}});
}

}  // namespace

TEST_SUITE("explain") {
  TEST_CASE("in the maps of random views, each element goes where the reference sends it") {
    int followed = 0;
    for (const Trial& trial :
         random_trials(trial_count(Backend::simulator, 150, 0) + 30, {.arithmetic_percent = 0})) {
      INFO(trial.to_json());
      const spec::Spec spec = spec::parse(trial.spec);
      const auto& pipeline = std::get<spec::Pipeline>(spec.body);
      const explain::Report report = report_of(trial);
      const auto keeps_type = [&](const spec::Op& op) { return op.dtype == pipeline.input.dtype; };
      if (report.kernels.size() != 1 || !std::ranges::all_of(pipeline.ops, keeps_type)) continue;
      const reference::HostArray input =
          reference::random_array(pipeline.input.dtype, report.input->shape, 1);
      const reference::HostArray output =
          reference::expect(pipeline, {.input = reference::source_of(input), .sizes = trial.sizes})
              .to_array();
      const explain::SlotTable* loaded = nullptr;
      int wrong = 0;
      for (const explain::StageMap& map : report.kernels[0].stages) {
        if (map.kind == Stage::Kind::load) loaded = &map.positions;
        for (size_t cell = 0; map.kind == Stage::Kind::store && cell < map.positions.cells.size(); ++cell) {
          if (map.positions.cells[cell] == explain::kEmpty) continue;
          const int64_t source = loaded->cells.at(map.elements.cells[cell]);
          if (source == explain::kEmpty) continue;
          wrong += input.bits(source) == output.bits(map.positions.cells[cell]) ? 0 : 1;
          ++followed;
        }
      }
      CHECK(wrong == 0);
    }
    CHECK(followed > 100);
  }

  TEST_CASE("the report of a random pipeline agrees with itself") {
    for (const Trial& trial : random_trials(trial_count(Backend::simulator, 50, 0) + 5, {.transforms = 2})) {
      INFO(trial.to_json());
      const explain::Report report = report_of(trial);
      std::set<int> ops;
      for (const explain::KernelReport& kernel : report.kernels) {
        ops.insert(kernel.ops.begin(), kernel.ops.end());
        CHECK(kernel.cut.empty() == (&kernel == report.kernels.data()));
        int64_t blocks = kernel.team.blocks;
        for (const explain::DimensionReport& dimension : kernel.dimensions) blocks *= dimension.tiles;
        CHECK(blocks == kernel.counters.grid_blocks);
        REQUIRE(kernel.stages.size() >= 2);
        CHECK((kernel.stages.front().kind == Stage::Kind::load &&
               kernel.stages.back().kind == Stage::Kind::store));
        for (const explain::StageMap& map : kernel.stages) {
          if (kernel.transforms.empty() && &map != kernel.stages.data()) check_shared_memory((&map)[-1], map);
          const int thread = map.positions.threads / 3;
          const int slot = map.positions.slots - 1;
          if (!map.formula.empty() && map.positions.at(thread, slot) != explain::kEmpty)
            CHECK(position_by_formula(map, thread, slot) == map.positions.at(thread, slot));
        }
      }
      CHECK((report.kernels.empty() || ops.size() == report.ops.size()));
      CHECK(json::parse(to_json(report))["kernels"].size() == report.kernels.size());
      CHECK(to_text(report).starts_with(explain::overview_text(report)));
    }
  }

  TEST_CASE("a huge transpose is explained from a sample") {
    const Tool tool;
    const std::string spec =
        pipeline_of(R"("n", 65536, 65536)", "float32", R"({"op": "transpose", "axes": [0, 2, 1]})");
    const json report = explained(tool, "- --set n=16 --arch sm_90", spec);
    CHECK(report["ops"] ==
          json::parse(R"([{"op": "transpose", "shape": [16, 65536, 65536], "dtype": "float32",
                           "position": 0, "as": null, "reads": ["input"]}])"));
    REQUIRE(report["kernels"].size() == 1);
    const json& kernel = report["kernels"][0];
    CHECK(kernel["registers"] > 0);
    CHECK((kernel["sample"]["blocks"] <= 64 && kernel["blocks"] > 1000000));
    CHECK((kernel["sample"]["loads"]["efficiency"] == 1 && kernel["sample"]["stores"]["efficiency"] == 1));
    const Tool::Result text = tool("explain - --arch sm_90", spec);
    check_prints(text.err, "taking n to be 256");
    for (const char* part : {"[256, 65536, 65536] float32", "blockIdx.x", "registers",
                             "100% sector efficiency", "holds input[0, ", "stores output[0, "})
      check_prints(text.out, part);
  }

  TEST_CASE("loading every other element uses half of each sector at best") {
    const explain::Report report =
        report_of({pipeline_of("65536", "float64", R"({"op": "slice", "axis": 0, "step": 2})")});
    CHECK(report.kernels.at(0).counters.loads.efficiency() <= 0.5);
  }

  TEST_CASE("a transform that takes several trips says why, and its radices make up its length") {
    const explain::Report report = report_of({pipeline_of("16777216", "complex64", R"({"op": "fft"})")});
    REQUIRE(report.kernels.size() > 1);
    int64_t length = 1;
    for (const explain::KernelReport& kernel : report.kernels) {
      CHECK(kernel.ops == std::vector{0});
      for (const explain::TransformReport& transform : kernel.transforms) {
        for (const int64_t radix : transform.radices) length *= radix;
      }
    }
    CHECK(length == 16777216);
    check_prints(to_text(report), "from the one before, since " + report.kernels[1].cut);
  }

  TEST_CASE("a reduction shows its loop, and who combines what") {
    const std::string text =
        to_text(report_of({pipeline_of("4, 1000000", "float32", R"({"op": "sum", "axis": 1})")}));
    check_prints(text, "lanes by shuffles");
    check_prints(text, "the parts of a reduction meet in memory");
  }

  TEST_CASE("a relay is shown by its kernels, at the sizes that use it") {
    const std::string spec = pipeline_of(R"("n", 512, 512)", "complex64", R"({"op": "fft2"})");
    const auto report_for = [&](int64_t count) { return report_of({spec, {{"n", count}}}); };
    const bool relays = program_of(spec).recipe.launches.back().entry == "pipeline_relay";
    const explain::Report large = report_for(4096);
    CHECK(large.is_relay == relays);
    CHECK_FALSE(report_for(1).is_relay);
    for (const explain::KernelReport& kernel : large.kernels) {
      CHECK((kernel.name == "pipeline_relay") == relays);
      CHECK(kernel.counters.stores.requests > 0);
    }
  }

  TEST_CASE("formulas are found for rounds that end within a row, and for no table without one") {
    explain::SlotTable table(4, 6);
    for (int cell = 0; cell < 24; ++cell)
      table.at(cell / 2 % 4, cell / 8 * 2 + cell % 2) = cell / 6 * 10 + cell % 6;
    CHECK(explain::element_formula({"a", {4, 10}}, table) ==
          "a[n / 3, n % 3 * 2 + slot % 2] with n = thread + slot / 2 * 4");
    table.at(2, 3) = 9;
    CHECK(explain::element_formula({"a", {4, 10}}, table).empty());
  }

  TEST_CASE("a large program is compiled only on request, or found in the cache (slow)") {
    const Tool tool;
    // It grows until it is above the tool's 4,000 instructions, whatever the schedules.
    std::string spec;
    std::string ops = R"({"op": "fft"})";
    for (size_t instructions = 0; instructions <= 4000; ops += R"(, {"op": "transpose"}, {"op": "fft"})") {
      spec = pipeline_of("1000, 1001", "complex64", ops);
      instructions = 0;
      for (const ir::Function& kernel : program_of(spec, "sm_80").kernels) instructions += kernel.body.size();
    }
    CHECK(explained(tool, "- --arch sm_80", spec)["kernels"][0]["registers"].is_null());
    const json counted = explained(tool, "- --arch sm_80 --registers", spec)["kernels"][0];
    CHECK((counted["registers"] > 0 && counted["registers"] <= counted["register_limit"]));
    CHECK(explained(tool, "- --arch sm_80", spec)["kernels"][0]["registers"] == counted["registers"]);
  }

  TEST_CASE("an exchange's maps are its two layouts") {
    const Tool tool;
    const std::string spec =
        R"({"kind": "exchange", "dtype": "int32", "threads": 4, "items": 2, "from": "striped",
                                 "to": [[3, 0], [7, 1], [2, 6], [5, 4]]})";
    const json kernel = explained(tool, "-", spec)["kernels"][0];
    CHECK(kernel["stages"][0]["positions"] == json::parse("[[0, 4], [1, 5], [2, 6], [3, 7]]"));
    CHECK(kernel["stages"][1]["elements"] == json::parse("[[6, 0], [7, 2], [4, 5], [3, 1]]"));
    CHECK(kernel["sample"]["shuffles"] == 2);
    check_prints(tool("explain -", spec).out,
                 "Exchange by shuffles\n    holds these of value\n      thread 0:  3  0\n");
    // This one takes several rounds.
    check_prints(tool("explain -", R"({"kind": "exchange", "dtype": "float64", "threads": 512, "items": 16,
                                      "from": "striped", "to": "blocked"})")
                     .out,
                 "holds value[thread * 16 + slot]");
  }

  TEST_CASE("a block FFT's helpers are counted with either stride") {
    const json kernels = explained(Tool(), "-", R"({"kind": "block_fft", "dtype": "complex64", "length": 64,
                                                   "items": 8, "ffts_per_block": 8})")["kernels"];
    REQUIRE(kernels.size() == 5);
    CHECK(kernels[0]["stages"].back()["formula"] == "bin[thread / 8, thread % 8 + slot * 8]");
    CHECK(kernels[2]["stages"][0]["formula"] == "point[thread % 8, thread / 8 + slot * 8]");
    CHECK(kernels[2]["stages"][1]["formula"] == "point[thread / 8, thread % 8 + slot * 8]");
    for (int k = 1; k < 5; ++k) {
      const json& traffic = kernels[k]["sample"][k < 3 ? "loads" : "stores"];
      CHECK((traffic["sectors"] == 128 && traffic["efficiency"] == 1));
    }
  }

  TEST_CASE("the page holds all that it needs, and no text can escape its data") {
    explain::Report report = report_of({pipeline_of("8, 8", "int8", R"({"op": "transpose"})")});
    report.notes.emplace_back("</script><!--");
    const std::string page = to_html(report);
    for (const char* reference : {"src=", "href=", "url(", "http", "<!--"})
      CHECK(page.find(reference) == page.npos);
    const size_t start = page.find('{', page.find("id=\"report\""));
    CHECK(json::parse(page.substr(start, page.find("</script>") - start))["notes"].back() == "</script><!--");
  }

  TEST_CASE("a formula that collides names the two threads") {
    const Tool tool;
    check_prints(
        tool("explain --index y*blockDim.x+x --block 2,2 --grid 2,2").out,
        "6; the first: thread (0, 1) of block (0, 0) and thread (0, 0) of block (1, 0) both take element 2");
    const json cured = explained(tool, "--index y*width+x --block 2,2 --grid 2x2 --set width=4");
    CHECK((cured["collisions"] == 0 && cured["first_collision"].is_null() && cured["gaps"] == 0));
  }

  TEST_CASE("a formula's gaps, sectors and banks are counted") {
    const Tool tool;
    const json half = explained(tool, "--index 2*x --block 64 --grid 3 --bytes 8");
    CHECK((half["efficiency"] == 0.5 && half["gaps"] == 191 && half["first_gap"] == 1));
    CHECK(explained(tool, "--index x-9")["sectors"] == 5);
    CHECK(explained(tool, "--index 32*x")["bank_conflicts"] == 31);
    CHECK(explained(tool, "--index 33*x")["bank_conflicts"] == 0);
    CHECK(explained(tool, "--index x --bytes 12")["sectors"] == 3 * 12);
    check_prints(tool("explain --index x<<30").out, "an int is too small");
  }

  TEST_CASE("of a huge grid, a corner is examined (slow)") {
    const json report = explained(Tool(), "--index x --block 1024 --grid 2147483647,65535,65535");
    CHECK((report["threads"] == 1 << 24 && report["gaps"].is_null() && report["collisions"] > 0));
  }

  TEST_CASE("a formula means what it does in C") {
    // NOLINTBEGIN
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wparentheses"
#define CHECK_AS_IN_C(expression) CHECK(value_of(#expression) == (expression))
    const int64_t x = 25, y = 18, z = 10, width = 100;
    CHECK_AS_IN_C(x + y * width - z / 3 % 2);
    CHECK_AS_IN_C(x - y - z);
    CHECK_AS_IN_C(-x / 7 + -x % 7);
    CHECK_AS_IN_C(x << 2 + 1 | y >> 1 ^ z & 6);
    CHECK_AS_IN_C(x > y == z <= 3 || y != 18 && x >= 0);
    CHECK_AS_IN_C(x < y ? 1 : y < z ? 2 : ~x + !y);
    CHECK_AS_IN_C((long long)x * 0x10L + 010 + +2);
#pragma GCC diagnostic pop
    // NOLINTEND
    CHECK(value_of("threadIdx.y + 10 * blockIdx.z + 100 * blockDim.x + 1000 * gridDim.y") == 6852);
    CHECK(value_of("const int x = min(x, warpSize) + 1; y = max(x, y); x * y;") == 676);
    CHECK(value_of("int i = 7;") == 7);
    CHECK(value_of("threadIdx.z && 1 / threadIdx.z") == 0);
  }

  TEST_CASE("wrong arguments to explain are refused") {
    const Tool tool;
    tool.write("s.json", R"({"input": {"shape": [4], "strides": ["step"], "dtype": "int8"}, "ops": []})");
    const std::vector<std::pair<std::string, std::string>> refusals{
        {"", "give a SPEC, or a formula"},
        {"s.json", "size 'step' is missing"},
        {"s.json --block 4", "are for --index"},
        {"s.json --index x", "not both"},
        {"s.json --set step=1 --html none/page.html", "none/page.html"},
        {"--index x --html page.html", "are for a SPEC"},
        {"--index threadidx.x", "did you mean \"threadIdx.x\"?"},
        {"--index y*w+x", "at character 3, unknown name \"w\"; give it a value with --set"},
        {"--index w --set w=0.5", "takes integers"},
        {"--index (x", "expected \")\", found the end"},
        {"--index x+", "expected a value"},
        {"--index x$", "expected an operator"},
        {"--index 1.5*x", "expected an integer"},
        {"--index 8/(x-33) --grid 2", "divides by 0 in thread (1) of block (1)"},
        {"--index x<<62<<1", "overflows 64 bits in thread (1)"},
        {"--index 1<<-x", "shifts by -1"},
        {"--index " + std::string(65, '(') + "x", "nesting is limited to 64"},
        {"--index " + std::string(4097, '1'), "limited to 4096 characters"},
        {"--index x --block 0", "0 is not from 1 to 1024"},
        {"--index x --block 64,32", "at most 1024 threads"},
        {"--index x --grid 1,70000", "70000 is not from 1 to 65535"},
        {"--index x --grid 1,1,1,1", "expected X, X,Y or X,Y,Z"},
        {"--index x --bytes four", "expected an integer"}};
    check_exits(tool("explain -", pipeline_of("16777216, 16777216", "float32", R"({"op": "transpose"})")), 2,
                "a grid has at most 2147483647");
    for (const auto& [arguments, message] : refusals) check_exits(tool("explain " + arguments), 2, message);
  }
}

}  // namespace heddle::test
