// The choice of NVRTC, among empty files that have its name.
#include "runtime/compile/nvrtc_file.hpp"

#include <fmt/core.h>

#include "cache/files.hpp"
#include "tests/runtime/fixtures.hpp"

namespace heddle::runtime {
namespace {

using test::Mocked;

TEST_SUITE("compiler") {
  TEST_CASE("the first folder whose NVRTC suits the driver is taken, whatever Heddle was built with") {
    const test::ScratchFolder scratch;
    const auto install = [&](const std::string& folder, int major) {
      cache::make_folder(scratch / folder);
      std::string path = scratch / fmt::format("{}/libnvrtc.so.{}", folder, major);
      cache::write_file_atomically(path, "");
      return path;
    };
    const std::string older = install("older", 12);
    const std::string newer = install("newer", 13);
    const std::string home = install("home/lib64", 12);
    const test::ScopedVariable unnamed("HEDDLE_NVRTC", nullptr);
    const test::ScopedVariable toolkit("CUDA_HOME", (scratch / "home").c_str());
    const auto found = [&](const std::string& first, const std::string& second, int driver_version) {
      const test::ScopedVariable path("LD_LIBRARY_PATH", (scratch / first + ":" + scratch / second).c_str());
      return find_nvrtc(driver_version).path;
    };
    for (const int driver_version : {0, 13000, 14010}) {
      CHECK(found("older", "newer", driver_version) == older);
      CHECK(found("newer", "older", driver_version) == newer);
      CHECK(found("none", "none", driver_version) == home);
    }
    CHECK(found("newer", "older", 12090) == older);
    CHECK(found("newer", "none", 12000) == home);

    const test::ScopedVariable named("HEDDLE_NVRTC", newer.c_str());
    CHECK(found("older", "none", 12000) == newer);
    CHECK(find_nvrtc(12000).failure.empty());
  }

  TEST_CASE_FIXTURE(Mocked,
                    "with every NVRTC too new for the driver, a plan is refused, and HEDDLE_NVRTC named") {
    const test::ScopedVariable unnamed("HEDDLE_NVRTC", nullptr);
    cuda.driver_version = 11080;
    const Context context({.memory_only = true});
    CHECK_REFUSED(no_compiler, test::plan_rows(context), "the driver supports CUDA 11.8");
    CHECK_REFUSED(no_compiler, context.kernel(test::gather_source()), "HEDDLE_NVRTC");
    CHECK(context.statistics().kernels_compiled == 0);
    // Code for another machine can still be made.
    CHECK(!Compiler({.memory_only = true}).compile({"__global__ void f() {}"}, 90)->cubin.empty());
  }
}

}  // namespace
}  // namespace heddle::runtime
