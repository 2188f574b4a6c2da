// Compiling through the cache. None of it needs a driver.
#include <fmt/core.h>

#include <clocale>
#include <locale>
#include <set>

#include "cache/disk_store.hpp"
#include "cache/finally.hpp"
#include "generator/spec/parse.hpp"
#include "runtime/compile/encoding.hpp"
#include "runtime/compile/nvrtc_file.hpp"
#include "runtime/parallel.hpp"
#include "tests/runtime/fixtures.hpp"

namespace heddle::runtime {
namespace {

using test::ScratchFolder;

const char* const kStoreCode = R"(extern "C" __global__ void store(float* p) { *p = 0.5f; })";

spec::Spec rows_of(int64_t n) { return spec::parse(test::kRowsText, {{"n", n}}); }

std::string encoded(const CompiledProgram& program) {
  cache::Writer out;
  write_program(out, program);
  return out.bytes();
}

template <class Value, class Change>
Value changed(Value value, Change change) {
  change(value);
  return value;
}

/// Builds a locale whose numbers read 1.234,5, since a machine need not have one.
void make_comma_locale(const ScratchFolder& folder) {
  cache::write_file_atomically(
      folder / "map", "<code_set_name> TINY\n<escape_char> /\nCHARMAP\n<U0000>..<U007F> /x00\nEND CHARMAP\n");
  cache::write_file_atomically(
      folder / "source",
      "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
  // It warns of the categories that are missing, so its status says nothing.
  const std::string command =
      fmt::format("cd '{}' && localedef -c --quiet -f ./map -i ./source ./comma", folder.path());
  REQUIRE(std::system(command.c_str()) != -1);
}

struct CommaNumbers : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

TEST_SUITE("cache") {
  TEST_CASE("each field of a binary's key changes it") {
    const Source source{kStoreCode};
    const std::vector<cache::Digest> keys{
        binary_key(source, 90, "a"),
        binary_key(source, 86, "a"),
        binary_key(source, 90, "b"),
        binary_key(changed(source, [](Source& s) { s.code += ' '; }), 90, "a"),
        binary_key(changed(source,
                           [](Source& s) {
                             s.options = {"-DA", "-DB"};
                           }),
                   90, "a"),
        binary_key(changed(source,
                           [](Source& s) {
                             s.options = {"-DB", "-DA"};
                           }),
                   90, "a"),
        binary_key(changed(source, [](Source& s) { s.options = {"-DA-DB"}; }), 90, "a"),
        binary_key(changed(source, [](Source& s) { s.file_name = "other.cu"; }), 90, "a"),
        binary_key(changed(source, [](Source& s) { s.entry = "store"; }), 90, "a"),
        binary_key(source, 90, "a", kEncodingVersion + 1)};
    CHECK(std::set(keys.begin(), keys.end()).size() == keys.size());
    CHECK(binary_key({kStoreCode}, 90, "a") == keys[0]);
  }

  TEST_CASE("each field of a program's key changes it") {
    const spec::Spec spec = rows_of(16);
    const Target target = Target::for_arch(90);
    std::vector<cache::Digest> keys{program_key(spec, target, {}, "a", "a"),
                                    program_key(spec, target, {}, "b", "a"),
                                    program_key(spec, target, {}, "a", "b"),
                                    program_key(spec, target, {}, "a", "a", kEncodingVersion + 1),
                                    program_key(rows_of(32), target, {}, "a", "a"),
                                    program_key(spec, target, {.variant = Variant::generic}, "a", "a"),
                                    program_key(spec, target, {.answers = {Answer{"apart"}}}, "a", "a")};
    // Each word up to `cache_bytes` is a field, so one that is added among them is changed here too.
    static_assert(sizeof(Target) == offsetof(Target, trial_weights) + sizeof(void*));
    for (size_t at = 0; at <= offsetof(Target, cache_bytes); at += sizeof(int)) {
      const Target other = changed(target, [&](Target& t) { reinterpret_cast<char*>(&t)[at] ^= 1; });
      keys.push_back(program_key(spec, other, {}, "a", "a"));
    }
    CHECK(std::set(keys.begin(), keys.end()).size() == keys.size());
    const spec::Spec respelt = spec::parse(
        R"({"ops": [{"op": "FFT"}], "input": {"dtype": "c64", "shape": ["batch", 16]}, "name": "rows"})");
    CHECK(program_key(respelt, target, {}, "a", "a") == keys[0]);
  }

  TEST_CASE("a library is identified without being loaded") {
    const ScratchFolder scratch;
    const std::string program = cache::read_file("/proc/self/exe", 1 << 16);
    cache::write_file_atomically(scratch / "a", program);
    cache::write_file_atomically(scratch / "b", program + "x");
    CHECK(identify_library(scratch / "a") == identify_library(scratch / "a"));
    CHECK(identify_library(scratch / "a") != identify_library(scratch / "b"));
    CHECK(identify_library(scratch / "missing").empty());
    CHECK(identify_library(scratch.path()).empty());
  }

  TEST_CASE("a second process neither generates nor loads NVRTC") {
    if (const char* folder = test::fresh_process_note()) {
      Compiler warm({.cache_dir = folder});
      CHECK(!warm.build(rows_of(16), Target::for_arch(90)).kernels.at(0)->cubin.empty());
      CHECK(!warm.compile({kStoreCode}, 90)->ptx.empty());
      CHECK(warm.statistics().programs_generated + warm.statistics().kernels_compiled == 0);
      CHECK(!test::is_loaded("libnvrtc"));
      return;
    }
    const ScratchFolder scratch;
    Compiler cold({.cache_dir = scratch.path()});
    cold.build(rows_of(16), Target::for_arch(90));
    cold.compile({kStoreCode}, 90);
    CHECK((cold.statistics().programs_generated == 1 && cold.statistics().kernels_compiled == 2));
    CHECK(test::is_loaded("libnvrtc"));
    CHECK(test::rerun_in_fresh_process(scratch.path()) == 0);
  }

  TEST_CASE("a program whose entries are truncated, emptied or flipped is rebuilt") {
    const ScratchFolder scratch;
    const auto build = [&](int64_t compiles) {
      Compiler compiler({.cache_dir = scratch.path()});
      const CompiledProgram program = compiler.build(rows_of(4), Target::for_arch(90));
      CHECK(compiler.statistics().kernels_compiled == compiles);
      return encoded(program);
    };
    const std::string right = build(1);
    for (const auto damage : {+[](std::string& bytes) { bytes.resize(bytes.size() / 2); },
                              +[](std::string& bytes) { bytes.clear(); },
                              +[](std::string& bytes) { bytes[bytes.size() / 2] ^= 4; }}) {
      for (const cache::FileInfo& file : cache::list_files(scratch.path())) {
        cache::write_file_atomically(scratch / file.name,
                                     changed(cache::read_file(scratch / file.name), damage));
      }
      CHECK(build(1) == right);
      CHECK(build(0) == right);
    }
  }

  TEST_CASE("a full disk fails no build, and reaches the log") {
    const ScratchFolder scratch;
    std::string log;
    Compiler compiler({.cache_dir = scratch.path(), .log = [&](std::string_view text) { log += text; }});
    cache::inject_faults([](std::string_view call) { return call == "write" ? ENOSPC : 0; });
    const Finally restore([] { cache::inject_faults(nullptr); });
    CHECK(!compiler.build(rows_of(4), Target::for_arch(90)).kernels.empty());
    CHECK(log.find("No space left") != std::string::npos);
    CHECK(cache::list_files(scratch.path()).empty());
  }

  TEST_CASE("memory-only mode writes nothing, and no-compile mode reads what is there") {
    const ScratchFolder scratch;
    Compiler({.cache_dir = scratch.path(), .memory_only = true}).compile({kStoreCode}, 90);
    CHECK(cache::list_files(scratch.path()).empty());
    Compiler reader({.shared_cache_dirs = {scratch.path()}, .memory_only = true, .compile = false});
    CHECK_REFUSED(no_compiler, reader.compile({kStoreCode}, 90), "compiling is switched off");
    Compiler({.cache_dir = scratch.path()}).compile({kStoreCode}, 90);
    CHECK(reader.compile({kStoreCode}, 90)->resources.registers > 0);
  }

  TEST_CASE("a failure to compile gives NVRTC's log, and is not kept") {
    const ScratchFolder scratch;
    CHECK_REFUSED(compile_failed, Compiler({.cache_dir = scratch.path()}).compile({"\nint a = nothing;"}, 90),
                  "heddle.cu(2): error: identifier \"nothing\" is undefined");
    CHECK(cache::list_files(scratch.path()).empty());
  }

  TEST_CASE("a GPU that is newer than NVRTC gets PTX") {
    const auto binary = Compiler({.memory_only = true}).compile({kStoreCode}, 990);
    CHECK(binary->cubin.empty());
    CHECK(binary->ptx.find(".entry store") != std::string::npos);
  }

  TEST_CASE("a locale with a decimal comma changes nothing") {
    const auto build = [] {
      const Spec spec = Pipeline({1000, 12}, DType::float32)
                            .op("pad", {{"axis", 1}, {"after", 1}, {"value", 1234.5}})
                            .op("map", {{"expr", "x * 0.125 + 1500.25"}})
                            .op("rfft", {{"norm", "ortho"}});
      const spec::Spec parsed = parse(spec);
      return parsed.canonical + encoded(Compiler({.memory_only = true}).build(parsed, Target::portable()));
    };
    if (const char* folder = test::fresh_process_note()) {
      std::locale::global(std::locale(std::locale::classic(), new CommaNumbers));
      REQUIRE(std::setlocale(LC_NUMERIC, "comma") != nullptr);
      REQUIRE(std::to_string(1.5) == "1,500000");
      CHECK((build() == cache::read_file(folder + std::string("/expected"))));
      CHECK(std::to_string(1.5) == "1,500000");
      return;
    }
    const ScratchFolder scratch;
    make_comma_locale(scratch);
    cache::write_file_atomically(scratch / "expected", build());
    const test::ScopedVariable locales("LOCPATH", scratch.path().c_str());
    CHECK(test::rerun_in_fresh_process(scratch.path()) == 0);
  }

  TEST_CASE("abbreviations that build on each other are stored once, and worked out once") {
    Size doubled = Size::named("n");
    for (int level = 0; level < 50; ++level)
      doubled =
          Size::abbreviation(fmt::format("level {}", level), max(doubled, 1) + min(doubled, doubled + 1));
    CompiledProgram program = test::hand_program(Variant::fast);
    program.recipe.launches.at(0).blocks = doubled;
    program.recipe.launches.at(0).arguments.emplace_back(SizeArgument{doubled + 1});
    const std::string bytes = encoded(program);
    cache::Reader in(bytes);
    const KernelLaunch again = read_program(in).recipe.launches.at(0);
    CHECK(again.blocks.names() == std::set<std::string>{"n"});
    CHECK(again.blocks.evaluate({{"n", 3}}) == int64_t{3} << 50);
    CHECK(std::get<SizeArgument>(again.arguments.back()).value.evaluate({{"n", 1}}) ==
          (int64_t{1} << 50) + 1);
  }

  TEST_CASE("a program survives its encoding") {
    CompiledProgram program = test::hand_program(Variant::fast);
    const Size n = Size::named("n");
    program.recipe.workspace_bytes = max(floor_mod(n * n - 3, Size(7)), min(n, Size(5))) *
                                         Size::call(Size::Function::divider_shift, n, 32) +
                                     Size::call(Size::Function::divider_multiplier, n, 32);
    const std::string bytes = encoded(program);
    cache::Reader in(bytes);
    const CompiledProgram again = read_program(in);
    CHECK(again.recipe.workspace_bytes == program.recipe.workspace_bytes);
    CHECK(again.recipe.launches.at(1).blocks == program.recipe.launches[1].blocks);
    CHECK(again.recipe.tables.at(0).data == program.recipe.tables[0].data);
    CHECK((encoded(again) == bytes));

    program.kernels.pop_back();
    const std::string dangling = encoded(program);
    cache::Reader short_of_a_kernel(dangling);
    CHECK_REFUSED(invalid_argument, read_program(short_of_a_kernel), "a kernel that it lacks");
  }
}

TEST_SUITE("threads") {
  TEST_CASE("threads that want one program generate and compile it once") {
    const ScratchFolder scratch;
    Compiler compiler({.cache_dir = scratch.path()});
    parallel_for(
        8, [&](size_t i) { compiler.build(rows_of(i % 2 == 0 ? 4 : 8), Target::for_arch(90)); }, 8);
    CHECK(compiler.statistics().programs_generated == 2);
    CHECK(compiler.statistics().kernels_compiled == 2);
  }
}

}  // namespace
}  // namespace heddle::runtime
