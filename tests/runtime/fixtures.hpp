// What the runtime's tests share.
#pragma once

#include <doctest/doctest.h>

#include "heddle/heddle.hpp"
#include "runtime/bundle/precompile.hpp"
#include "tests/support/hand_program.hpp"
#include "tests/support/scratch.hpp"

namespace heddle::test {

/// Every test ends with nothing leaked and no rule of the driver broken.
struct Mocked {
  Mocked() { declare_hand_kernels(cuda); }
  ~Mocked() {
    CHECK(cuda.misuses.empty());
    if (!cuda.shut_down) CHECK(cuda.modules + cuda.allocations == 0);
  }

  MockCuda cuda;
};

inline constexpr const char* kRowsText =
    R"({"name": "rows", "input": {"shape": ["batch", "n"], "dtype": "complex64"}, "ops": [{"op": "fft"}]})";

/// A batch of transforms. Specs that differ only in `remark` have one program, and a plan each.
inline Spec rows_spec(int remark = 0) {
  return Spec::from_text(kRowsText + std::string(" // ") + std::to_string(remark));
}

inline Plan plan_rows(const Context& context, int64_t n = 16, int remark = 0) {
  return context.plan(rows_spec(remark), {.sizes = {{"n", n}}});
}

/// Its blocks have 32 threads. Each warp takes 128 values to a blocked layout, and stores them striped.
inline KernelSource gather_source() {
  return {.code = R"(
__global__ void gather(const float* input, float* output, float gain) {
  float v[4];
  for (int k = 0; k < 4; ++k) v[k] = input[blockIdx.x * 128 + k * 32 + threadIdx.x] * gain;
  to_blocked(v);
  for (int k = 0; k < 4; ++k) output[blockIdx.x * 128 + k * 32 + threadIdx.x] = v[k];
})",
          .entry = "gather",
          .specs = {Spec::from_text(R"({"kind": "exchange", "name": "to_blocked", "dtype": "float32",
                                        "threads": 32, "items": 4, "from": "striped", "to": "blocked"})")}};
}

/// Of `rows_spec` at n = 16, and `gather_source`. tests/data/bundles keeps what each format version made of
/// them for sm_90, so neither may change.
inline std::string small_bundle(int arch) {
  runtime::Compiler compiler({.memory_only = true});
  return write_bundle(precompile(compiler, {.pipelines = {rows_spec()},
                                            .kernels = {gather_source()},
                                            .sizes = {{"n", {16}}},
                                            .targets = {Target::for_arch(arch)}}));
}

inline Context context_with(const std::string& bundle, ContextOptions options = {}) {
  options.memory_only = true;
  options.compile = false;
  Context context(options);
  context.load_bundle(std::as_bytes(std::span(bundle)));
  return context;
}

}  // namespace heddle::test
