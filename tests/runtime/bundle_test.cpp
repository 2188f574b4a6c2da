// Bundles, against the mock driver.
#include <fmt/core.h>

#include "cache/bytes.hpp"
#include "cache/files.hpp"
#include "heddle/heddle.h"
#include "runtime/api/access.hpp"
#include "runtime/bundle/catalog.hpp"
#include "runtime/compile/encoding.hpp"
#include "tests/runtime/fixtures.hpp"
#include "tests/support/files.hpp"

namespace heddle::runtime {
namespace {

using test::context_with;
using test::Mocked;
using test::plan_rows;

/// Launches both variants of the rows and then the kernel, and returns whether they ran from PTX.
bool launch_all(const Context& context, test::MockCuda& cuda) {
  const Plan plan = plan_rows(context);
  const size_t before = cuda.launches.size();
  for (const CUdeviceptr input : {1 << 20, (1 << 20) + 8}) {
    plan.launch(Arguments().input(pointer_to(input)).output(pointer_to(1 << 30)).size("batch", 3));
  }
  context.kernel(test::gather_source()).launch({1, 32}, pointer_to(16), pointer_to(32), 2.0F);
  CHECK(cuda.launches.size() >= before + 3);
  CHECK(context.statistics().programs_generated + context.statistics().kernels_compiled == 0);
  CHECK(cuda.launches[before].from_ptx == cuda.launches.back().from_ptx);
  return cuda.launches.back().from_ptx;
}

std::string bundle_of(const PrecompileRequest& request) {
  Compiler compiler({.memory_only = true});
  return write_bundle(precompile(compiler, request));
}

TEST_SUITE("bundle") {
  TEST_CASE("a bundle depends on neither the order of the request nor the number of threads") {
    const Spec flip = Pipeline({5}, DType::int8).op("flip", {{"axis", 0}});
    const Target old = Target::for_arch(80);
    const Target recent = Target::for_arch(90);
    std::vector<size_t> progress;
    const std::string first =
        bundle_of({.pipelines = {test::rows_spec(), flip},
                   .sizes = {{"n", {2, 4}}},
                   .targets = {old, recent},
                   .threads = 4,
                   .progress = [&](size_t done, size_t total) { progress.push_back(total - done); }});
    CHECK(progress == std::vector<size_t>{8, 7, 6, 5, 4, 3, 2, 1, 0});
    CHECK((first == bundle_of({.pipelines = {flip, test::rows_spec(), flip},
                               .sizes = {{"n", {4, 2, 4}}},
                               .targets = {recent, old, recent},
                               .threads = 1})));
  }

  TEST_CASE("the portable build has no cluster, and at most 48 KiB of shared memory") {
    Compiler compiler({.memory_only = true});
    const Bundle bundle = precompile(compiler, {.pipelines = {test::rows_spec()}, .sizes = {{"n", {8192}}}});
    const BundledPipeline::Build& build = bundle.pipelines.at(0).builds.at(0);
    CHECK(build.platform.portable);
    for (const CompiledProgram* program : {&build.fast, &build.generic}) {
      REQUIRE(!program->recipe.launches.empty());
      for (const KernelLaunch& launch : program->recipe.launches) {
        CHECK((launch.cluster_blocks == 1 && launch.shared_bytes <= 48 << 10));
        CHECK(program->kernels[launch.kernel]->ptx.find(".target sm_75") != std::string::npos);
      }
    }
  }

  TEST_CASE_FIXTURE(Mocked, "a GPU gets a cubin that runs on it, and otherwise the PTX") {
    const std::string bundle = test::small_bundle(86);
    for (const auto& [arch, from_ptx] :
         {std::pair{86, false}, {89, false}, {87, true}, {80, true}, {75, true}, {120, true}}) {
      cuda.arch = arch;
      driver().cuDevicePrimaryCtxReset(0);
      std::string log;
      CHECK(launch_all(context_with(bundle, {.log = [&](std::string_view text) { log += text; }}), cuda) ==
            from_ptx);
      CHECK((log.find("portable PTX") != std::string::npos) == from_ptx);
    }
  }

  TEST_CASE_FIXTURE(Mocked, "one entry serves a signal of any length, with one kernel at each launch") {
    const Spec frames =
        Pipeline({3, "n"}, DType::float32).op("frame", {{"axis", 1}, {"length", 64}, {"hop", 16}});
    const Context bundled =
        context_with(bundle_of({.pipelines = {frames}, .targets = {Target::for_arch(90)}}));
    for (const Context& context : {bundled, Context({.memory_only = true})}) {
      const Plan plan = context.plan(frames);
      const auto compiled = context.statistics().kernels_compiled;
      const auto launch = [&](int64_t n) {
        plan.launch(Arguments().input(pointer_to(1 << 20)).output(pointer_to(1 << 30)).size("n", n));
      };
      cuda.launches.clear();
      CHECK_REFUSED(invalid_argument, launch(63),
                    "the length 64 is above the extent n of axis 1, where n is 63");
      for (const int64_t n : {64, 65, 1000, 48001}) launch(n);
      REQUIRE(cuda.launches.size() == 4);
      CHECK(cuda.launches[0].entry == cuda.launches[2].entry);
      CHECK(cuda.launches[0].entry != cuda.launches[1].entry);
      CHECK(plan.output_shape({{"n", 1000}}) == std::vector<int64_t>{3, 59, 64});
      CHECK(context.statistics().kernels_compiled == compiled);
    }
  }

  TEST_CASE("a Tegra GPU shares cubins with no other") {
    for (const int tegra : {87, 88, 101, 110}) {
      for (const int other : {80, 86, 87, 88, 89, 100, 101, 103, 110}) {
        CHECK(cubin_runs_on(tegra, other) == (tegra == other));
        CHECK(cubin_runs_on(other, tegra) == (tegra == other));
      }
    }
    CHECK((cubin_runs_on(100, 103) && cubin_runs_on(120, 121)));

    Catalog catalog({});
    catalog.add({.pipelines = {{test::rows_spec(), {{"n", 16}}, {{{86}}, {{87}}}}}});
    const spec::Spec rows = parse(test::rows_spec(), {{"n", 16}});
    for (const auto& [gpu, cubin] : {std::pair{86, 86}, {87, 87}, {89, 86}}) {
      const auto builds = catalog.find(rows, Target::for_arch(gpu));
      REQUIRE(builds.size() == 1);
      CHECK(builds[0]->platform.arch == cubin);
    }
  }

  TEST_CASE_FIXTURE(Mocked, "code that the driver refuses gives way to the next source") {
    const std::string bundle = test::small_bundle(90);
    std::string log;
    const auto refusing = [&](size_t loads, bool compile, CUresult failure = CUDA_ERROR_INVALID_IMAGE) {
      log.clear();
      Context context(
          {.memory_only = true, .compile = compile, .log = [&](std::string_view text) { log += text; }});
      context.load_bundle(std::as_bytes(std::span(bundle)));
      cuda.load_failures.assign(loads, failure);
      return context;
    };
    const auto plan_is_ptx = [&](const Context& context) {
      plan_rows(context).launch(
          Arguments().input(pointer_to(1 << 20)).output(pointer_to(1 << 30)).size("batch", 3));
      return cuda.launches.back().from_ptx;
    };
    const auto kernel_is_ptx = [&](const Context& context) {
      context.kernel(test::gather_source()).launch({1, 32}, pointer_to(16), pointer_to(32), 2.0F);
      return cuda.launches.back().from_ptx;
    };
    // A plan has its cubin, the portable PTX, and then the compiler.
    CHECK(plan_is_ptx(refusing(1, false)));
    CHECK(log.find("while loading rows") != std::string::npos);
    CHECK(log.find("portable PTX") != std::string::npos);
    CHECK(!plan_is_ptx(refusing(2, true)));
    CHECK_REFUSED(no_compiler, plan_rows(refusing(2, false)), "while loading rows");
    CHECK_REFUSED(driver, plan_rows(refusing(99, true)), "HEDDLE_NVRTC");
    CHECK_REFUSED(out_of_memory, plan_rows(refusing(1, true, CUDA_ERROR_OUT_OF_MEMORY)), "while loading");

    // A kernel also has PTX beside its cubin.
    CHECK(kernel_is_ptx(refusing(1, false)));
    CHECK(log.empty());
    CHECK(kernel_is_ptx(refusing(2, false)));
    CHECK(log.find("portable PTX") != std::string::npos);
    CHECK(!kernel_is_ptx(refusing(3, true)));
    CHECK_REFUSED(no_compiler, kernel_is_ptx(refusing(3, false)), "while loading");
  }

  TEST_CASE_FIXTURE(Mocked, "an entry is found by what its spec means") {
    const Context context = context_with(test::small_bundle(90));
    const Spec respelt =
        Pipeline({"batch", 16}, DType::complex64).set("name", "rows").op("FFT", {{"axis", -1}});
    CHECK(context.plan(respelt).kernel_count() == 1);
    CHECK_REFUSED(no_compiler, plan_rows(context, 32), "--set n=32");

    KernelSource source = test::gather_source();
    source.file_name = "elsewhere.cu";
    CHECK_NOTHROW((void)context.kernel(source));
    source.specs = {Spec::from_text(R"({"kind": "exchange", "name": "to_blocked", "dtype": "float32",
                                        "threads": 16, "items": 4, "from": "striped", "to": "blocked"})")};
    CHECK_REFUSED(no_compiler, context.kernel(source), "--kernel");
  }

  TEST_CASE_FIXTURE(Mocked, "an entry runs by its own recipe, whatever today's generator would make") {
    const BundledPipeline::Build by_hand{
        {90}, test::hand_program(Variant::fast), test::hand_program(Variant::generic)};
    const Spec spec = Spec::from_text(test::hand_spec().canonical);
    std::string log;
    const Context context =
        context_with(write_bundle({{{Spec::from_text("{}"), {}, {by_hand}}, {spec, {}, {by_hand}}}}),
                     {.log = [&](std::string_view text) { log += text; }});
    CHECK(log.find("an entry is left out") != std::string::npos);
    CHECK(context.plan(spec).workspace_bytes({{"n", 8}}) == 48);
    CHECK(cuda.launches.at(0).entry == "fill");
  }

  TEST_CASE("a bundle that is truncated, emptied or flipped is refused by name") {
    const test::ScratchFolder scratch;
    const std::string whole = test::read_repository_file("tests/data/bundles/v1.bundle");
    Context context({.memory_only = true});
    const auto load = [&](const std::string& bytes) {
      cache::write_file_atomically(scratch / "app.bundle", bytes);
      context.load_bundle(scratch / "app.bundle");
    };
    for (size_t at = 0; at < whole.size(); at += at < 40 || at + 1000 > whole.size() ? 3 : 997) {
      std::string flipped = whole;
      flipped[at] ^= static_cast<char>(1 << at % 8);
      CHECK_REFUSED(invalid_argument, load(flipped), "app.bundle cannot be loaded as a bundle");
      CHECK_REFUSED(invalid_argument, load(whole.substr(0, at)), "app.bundle cannot be loaded as a bundle");
    }
    CHECK_REFUSED(invalid_argument, load(""), "it is empty");
    CHECK_REFUSED(invalid_argument, load(cache::seal({"HEDDLE BUNDLE\n", 99}, "")),
                  "its format is version 99");
    CHECK_REFUSED(invalid_argument, context.load_bundle(scratch / "missing"), "missing: No such file");
    load(whole);
  }

  TEST_CASE_FIXTURE(Mocked, "the bundle of each format version still runs") {
    for (int version = 1; version <= kEncodingVersion; ++version) {
      const std::string bundle =
          test::read_repository_file(fmt::format("tests/data/bundles/v{}.bundle", version));
      for (const int arch : {90, 120}) {
        cuda.arch = arch;
        driver().cuDevicePrimaryCtxReset(0);
        CHECK(launch_all(context_with(bundle), cuda) == (arch == 120));
      }
    }
  }

  TEST_CASE_FIXTURE(Mocked, "an embedded bundle serves every context with NVRTC hidden") {
    if (const char* path = test::fresh_process_note()) {
      const Context context;
      CHECK_REFUSED(no_compiler, plan_rows(context), "no NVRTC: HEDDLE_NVRTC names");
      const std::string bundle = cache::read_file(path);
      REQUIRE(heddle_embed_bundle(bundle.data(), bundle.size()) == HEDDLE_OK);
      CHECK(!launch_all(context, cuda));
      CHECK(!launch_all(Context(), cuda));
      CHECK(!test::is_loaded("libnvrtc"));
      return;
    }
    const test::ScratchFolder scratch;
    cache::write_file_atomically(scratch / "app.bundle", test::small_bundle(90));
    const test::ScopedVariable folder("HEDDLE_CACHE_DIR", scratch.path().c_str());
    const test::ScopedVariable hidden("HEDDLE_NVRTC", (scratch / "hidden").c_str());
    CHECK(test::rerun_in_fresh_process(scratch / "app.bundle") == 0);
  }
}

}  // namespace
}  // namespace heddle::runtime
