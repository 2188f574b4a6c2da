// The public API's contexts and specs, against the mock driver.
#include <malloc.h>

#include "cache/files.hpp"
#include "runtime/parallel.hpp"
#include "tests/runtime/fixtures.hpp"

namespace heddle::runtime {
namespace {

using test::Mocked;
using test::plan_rows;

bool same_plan(const Plan& a, const Plan& b) { return &Access::state(a) == &Access::state(b); }

Arguments rows_at(CUdeviceptr input) {
  return Arguments().input(pointer_to(input)).output(pointer_to(1 << 30)).size("batch", 3);
}

TEST_SUITE("runtime") {
  TEST_CASE("a spec built in code is the spec written as text") {
    const Spec built =
        Pipeline({"batch", 8, 4}, DType::complex64, {{"strides", {64, 4, 1}}, {"planar", true}})
            .set("name", "built")
            .operand("h", {8, 4}, DType::float32)
            .scalar("gain", DType::float32)
            .op("fft", {{"axes", {-2, -1}}})
            .op("flip", {{"axes", {1}}})
            .op("pad", {{"axis", 2}, {"after", 1}, {"value", 0.25}})
            .op("slice", {{"axis", 2}, {"start", 1}})
            .op("map", {{"expr", "x * h\t* gain"}})
            .op("rearrange", {{"pattern", "b (p q) c -> b p q c"}, {"sizes", SpecValue::object({{"p", 2}})}})
            .output({{"dtype", DType::complex128}});
    const Spec written = Spec::from_text(R"({"name": "built",
      "input": {"shape": ["batch", 8, 4], "dtype": "complex64", "strides": [64, 4, 1], "planar": true},
      "operands": {"h": {"shape": [8, 4], "dtype": "float32"}}, "scalars": {"gain": "float32"},
      "ops": [{"op": "fft", "axes": [-2, -1]}, {"op": "flip", "axes": [1]},
              {"op": "pad", "axis": 2, "after": 1, "value": 0.25}, {"op": "slice", "axis": 2, "start": 1},
              {"op": "map", "expr": "x * h\t* gain"},
              {"op": "rearrange", "pattern": "b (p q) c -> b p q c", "sizes": {"p": 2}}],
      "output": {"dtype": "complex128"}})");
    CHECK(parse(built).canonical == parse(written).canonical);
    CHECK_REFUSED(invalid_spec, parse(Pipeline({4}, DType::float32).op("flip\", \"axes\": \"0")), "ops[0]");
  }

  TEST_CASE_FIXTURE(Mocked, "what is wrong with a request is named") {
    const test::ScratchFolder scratch;
    const Context context({.memory_only = true});
    cache::write_file_atomically(scratch / "wrong.json",
                                 R"({"input": {"shape": [4], "dtype": "f32"}, "opps": []})");
    CHECK_REFUSED(invalid_argument, Spec::from_file(scratch / "missing.json"), "missing.json: No such file");
    CHECK_REFUSED(invalid_spec, context.plan(Spec::from_file(scratch / "wrong.json")), "wrong.json: ");
    CHECK_REFUSED(invalid_spec, context.plan(test::rows_spec()), "n is not known until launch");
    CHECK_REFUSED(invalid_spec, context.plan(test::gather_source().specs[0]), "is a device function");
    CHECK_REFUSED(invalid_argument, context.plan(test::rows_spec(), {.sizes = {{"n", 4}, {"m", 4}}}),
                  "no size 'm'");
    CHECK_REFUSED(invalid_argument, plan_rows(context, 4).output_shape({{"batch", 1}, {"n", 8}}),
                  "'n' was fixed at 4");
  }

  TEST_CASE_FIXTURE(Mocked, "a plan is remembered by its text, its sizes and its CUDA context") {
    const Context context({.memory_only = true});
    const Plan plan = plan_rows(context);
    CHECK(plan.output_shape({{"batch", 3}}) == std::vector<int64_t>{3, 16});
    CHECK(same_plan(plan, plan_rows(context)));
    CHECK(!same_plan(plan, plan_rows(context, 16, 1)));
    CHECK(!same_plan(plan, context.plan(test::rows_spec(), {.sizes = {{"n", 16}}, .device = 1})));
    driver().cuDevicePrimaryCtxReset(0);
    plan_rows(context).launch(rows_at(1 << 20));
    CHECK(context.statistics().programs_generated == 1);
    CHECK(!same_plan(plan_rows(context), plan_rows(context, 4)));
  }

  TEST_CASE_FIXTURE(Mocked,
                    "a launch compiles nothing and never blocks, once the generic variant is prepared") {
    const Context context({.memory_only = true});
    const Plan plan =
        context.plan(Pipeline({"batch", 64}, DType::float32).op("transpose"), {.prepare_generic = true});
    const int64_t compiled = context.statistics().kernels_compiled;
    const int blocking_calls = cuda.blocking_calls;
    cuda.launches.clear();
    plan.launch(rows_at(1 << 20).size("batch", 64));
    plan.launch(rows_at((1 << 20) + 4));
    CHECK(cuda.launches.size() == 2);
    CHECK(cuda.blocking_calls == blocking_calls);
    CHECK(context.statistics().kernels_compiled == compiled);
  }

  TEST_CASE_FIXTURE(Mocked, "a plan outlives its context, and can still make its generic variant") {
    const Plan plan = plan_rows(Context({.memory_only = true}));
    cuda.launches.clear();
    plan.launch(rows_at((1 << 20) + 8));
    CHECK(cuda.launches.size() == 1);
  }

  TEST_CASE_FIXTURE(Mocked, "a bundle serves a spec that was planned before it was loaded") {
    Context context({.memory_only = true});
    (void)plan_rows(context);
    const std::string bundle = test::small_bundle(90);
    context.load_bundle(std::as_bytes(std::span(bundle)));
    plan_rows(context).launch(rows_at((1 << 20) + 8));
    CHECK(context.statistics().programs_generated == 1);
  }

  TEST_CASE_FIXTURE(Mocked, "with compiling switched off, a miss says what to precompile") {
    const test::ScratchFolder scratch;
    cache::write_file_atomically(scratch / "rows.json", test::kRowsText);
    const Context context({.memory_only = true, .compile = false});
    CHECK_REFUSED(no_compiler, context.plan(Spec::from_file(scratch / "rows.json"), {.sizes = {{"n", 16}}}),
                  "heddle precompile " + scratch / "rows.json --set n=16 --arch sm_90 -o FILE");
    CHECK_REFUSED(no_compiler, context.kernel(test::gather_source()),
                  "precompile --kernel 'kernel.cu=gather'");
  }

  TEST_CASE_FIXTURE(Mocked, "making and dropping 10000 plans leaves memory flat (slow)") {
    const Context context({.memory_only = true, .memory_limit_bytes = 16 << 20});
    const auto make = [&](int first, int end) {
      for (int remark = first; remark < end; ++remark) {
        plan_rows(context, 16, remark).launch(rows_at(1 << 20));
        cuda.launches.clear();
      }
      return std::pair(mallinfo2().uordblks, cuda.modules + cuda.allocations + cuda.pools);
    };
    const auto before = make(0, 100);
    const auto after = make(100, 10100);
    CHECK(after.first <= before.first + 10000);  // Not a byte for each plan.
    CHECK(after.second == before.second);
  }
}

TEST_SUITE("threads") {
  TEST_CASE_FIXTURE(Mocked, "threads make, launch and drop plans of one context that keeps evicting") {
    const Context context({.memory_only = true, .memory_limit_bytes = 4 << 20});
    const auto use = [&](size_t i) {
      plan_rows(context, 4, static_cast<int>(i % 7)).launch(rows_at(1 << 20));
    };
    parallel_for(200, use, 8);
    CHECK(cuda.launches.size() >= 200);
    CHECK(context.statistics().programs_generated == 1);
  }
}

}  // namespace
}  // namespace heddle::runtime
