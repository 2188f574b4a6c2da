// The C API, against the mock driver. tests/packaging builds a program against it in C.
#include <bit>
#include <thread>

#include "cache/files.hpp"
#include "heddle/heddle.h"
#include "tests/runtime/fixtures.hpp"

namespace heddle::runtime {
namespace {

struct Handles : test::Mocked {
  Handles() {
    REQUIRE(heddle_options_create(&options) == HEDDLE_OK);
    REQUIRE(heddle_arguments_create(&arguments) == HEDDLE_OK);
  }
  ~Handles() {
    heddle_context_destroy(context);
    heddle_plan_destroy(plan);
    heddle_arguments_destroy(arguments);
    heddle_options_destroy(options);
  }

  heddle_options* options = nullptr;
  heddle_context* context = nullptr;
  heddle_plan* plan = nullptr;
  heddle_arguments* arguments = nullptr;
};

#define CHECK_STATUS(call, status, part)                               \
  do {                                                                 \
    CHECK((call) == (status));                                         \
    const std::string message_ = heddle_last_error();                  \
    CHECK_MESSAGE(message_.find(part) != std::string::npos, message_); \
  } while (false)

TEST_SUITE("runtime") {
  TEST_CASE_FIXTURE(Handles, "the C API plans from a bundle, and launches") {
    const test::ScratchFolder scratch;
    const std::string text = test::hand_spec().canonical;
    const BundledPipeline::Build build{
        {90}, test::hand_program(Variant::fast), test::hand_program(Variant::generic)};
    cache::write_file_atomically(scratch / "app.bundle",
                                 write_bundle({{{Spec::from_text(text), {}, {build}}}}));
    cache::write_file_atomically(scratch / "spec.json", text);
    for (const char* name : {"memory_only", "prepare_generic", "device"}) {
      REQUIRE(heddle_options_set(options, name, "1") == HEDDLE_OK);
    }
    REQUIRE(heddle_context_create(options, &context) == HEDDLE_OK);
    REQUIRE(heddle_context_load_bundle(context, (scratch / "app.bundle").c_str()) == HEDDLE_OK);
    REQUIRE(heddle_plan_from_file(context, (scratch / "spec.json").c_str(), options, &plan) == HEDDLE_OK);
    CHECK(cuda.modules == 6);

    int rank = 0;
    int64_t extents[HEDDLE_MAX_RANK] = {};
    size_t bytes = 0;
    const char* dtype = nullptr;
    CHECK_STATUS(heddle_plan_workspace_bytes(plan, nullptr, &bytes), HEDDLE_INVALID_ARGUMENT,
                 "'n' is missing");
    heddle_arguments_set_size(arguments, "n", 8);
    heddle_plan_output_shape(plan, arguments, &rank, extents);
    heddle_plan_workspace_bytes(plan, arguments, &bytes);
    heddle_plan_output_dtype(plan, &dtype);
    CHECK((rank == 1 && extents[0] == 8 && bytes == 48 && std::string(dtype) == "float32"));

    heddle_arguments_set_input(arguments, pointer_to(1024), nullptr);
    heddle_arguments_set_operand(arguments, "h", pointer_to(2048), nullptr);
    heddle_arguments_set_output(arguments, pointer_to(3072), nullptr);
    heddle_arguments_set_workspace(arguments, pointer_to(4096), bytes);
    CHECK_STATUS(heddle_plan_launch(plan, arguments, nullptr), HEDDLE_INVALID_ARGUMENT, "'gain' is missing");
    heddle_arguments_set_scalar(arguments, "gain", 2, 0);
    cuda.launches.clear();
    REQUIRE(heddle_plan_launch(plan, arguments, pointer_to(64)) == HEDDLE_OK);
    CHECK(cuda.launches.at(0).arguments ==
          std::vector<uint64_t>{1024, 2048, 4112, 8, std::bit_cast<uint32_t>(2.0F)});
    CHECK((cuda.launches.at(1).arguments.at(3) == 3072 && cuda.launches[1].device == 1));
    CHECK(cuda.launches[1].stream == pointer_to(64));
  }

  TEST_CASE_FIXTURE(Handles, "an int64 scalar reaches a bundled kernel exactly") {
    const std::string text = R"({"input": {"shape": [8], "dtype": "int32"}, "scalars": {"k": "int64"},
                                 "ops": [{"op": "map", "expr": "x + k"}]})";
    Compiler compiler({.memory_only = true});
    const Context bundled = test::context_with(write_bundle(
        precompile(compiler, {.pipelines = {Spec::from_text(text)}, .targets = {Target::for_arch(90)}})));
    const Plan adder = bundled.plan(Spec::from_text(text));
    cuda.parameter_bytes["pipeline_kernel"] = {8, 8, 8};
    const auto passes = [&](int64_t wanted) {
      return std::ranges::count(cuda.launches.back().arguments, static_cast<uint64_t>(wanted)) == 1;
    };
    Arguments given;
    given.input(pointer_to(1024)).output(pointer_to(2048));
    adder.launch(given.scalar("k", INT64_MAX));
    CHECK(passes(INT64_MAX));
    adder.launch(given.scalar("k", -3.0));
    CHECK(passes(-3));
    CHECK_THROWS_WITH(adder.launch(given.scalar("k", 0.5)), "scalar 'k' is int64, and cannot take 0.5");
    CHECK_THROWS_AS(adder.launch(given.scalar("k", UINT64_MAX)), Error);

    heddle_options_set(options, "memory_only", "1");
    REQUIRE(heddle_context_create(options, &context) == HEDDLE_OK);
    REQUIRE(heddle_plan_from_text(context, text.c_str(), nullptr, &plan) == HEDDLE_OK);
    heddle_arguments_set_input(arguments, pointer_to(1024), nullptr);
    heddle_arguments_set_output(arguments, pointer_to(2048), nullptr);
    heddle_arguments_set_integer_scalar(arguments, "k", INT64_MIN + 1);
    REQUIRE(heddle_plan_launch(plan, arguments, nullptr) == HEDDLE_OK);
    CHECK(passes(INT64_MIN + 1));
  }

  TEST_CASE_FIXTURE(Handles, "the C API writes gradients") {
    const char* text = nullptr;
    heddle_options_set_size(options, "n", 16);
    REQUIRE(heddle_gradient(test::kRowsText, options, &text) == HEDDLE_OK);
    CHECK(text == Spec::from_text(test::kRowsText).gradient({.sizes = {{"n", 16}}}).text());
    CHECK(std::string(text).find(R"("op": "ifft")") != std::string::npos);
    heddle_options_set(options, "of", "h");
    CHECK_STATUS(heddle_gradient(test::kRowsText, options, &text), HEDDLE_INVALID_ARGUMENT,
                 "no input, operand or");
  }

  TEST_CASE_FIXTURE(Handles, "the C API turns each failure into a status and a message") {
    const test::ScratchFolder scratch;
    cache::write_file_atomically(scratch / "file", "");
    std::string log;
    heddle_options_set_log(
        options, [](const char* text, void* user) { *static_cast<std::string*>(user) += text; }, &log);
    CHECK_STATUS(heddle_options_set(options, "colour", "1"), HEDDLE_INVALID_ARGUMENT, "no option 'colour'");
    CHECK_STATUS(heddle_options_set(options, "compile", "yes"), HEDDLE_INVALID_ARGUMENT, "not 'yes'");
    CHECK_STATUS(heddle_options_set(options, "disk_limit_bytes", "-1"), HEDDLE_INVALID_ARGUMENT, "not '-1'");
    CHECK_STATUS(heddle_options_set(options, nullptr, "1"), HEDDLE_INVALID_ARGUMENT, "`name` is null");
    CHECK_STATUS(heddle_context_create(options, nullptr), HEDDLE_INVALID_ARGUMENT, "is null");
    CHECK_STATUS(heddle_plan_launch(nullptr, arguments, nullptr), HEDDLE_INVALID_ARGUMENT, "`plan` is null");

    heddle_options_set(options, "compile", "0");
    heddle_options_set(options, "cache_dir", (scratch / std::string(300, 'x')).c_str());
    heddle_options_set_size(options, "n", 16);
    REQUIRE(heddle_context_create(options, &context) == HEDDLE_OK);
    CHECK_STATUS(heddle_context_load_bundle(context, (scratch / "file").c_str()), HEDDLE_INVALID_ARGUMENT,
                 "empty");
    CHECK_STATUS(heddle_plan_from_text(context, "{", nullptr, &plan), HEDDLE_INVALID_SPEC, "line 1");
    CHECK_STATUS(heddle_plan_from_text(context, test::kRowsText, options, &plan), HEDDLE_NO_COMPILER, "n=16");
    CHECK(plan == nullptr);
    CHECK(log.find("cache: cannot read") != std::string::npos);
    std::thread([] { CHECK(std::string(heddle_last_error()).empty()); }).join();
  }
}

}  // namespace
}  // namespace heddle::runtime
