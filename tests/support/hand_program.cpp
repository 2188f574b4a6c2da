#include "tests/support/hand_program.hpp"

#include <map>
#include <span>

#include "generator/spec/parse.hpp"
#include "runtime/compile/nvrtc.hpp"

namespace heddle::test {
namespace {

constexpr const char* kCode = R"(
extern "C" __global__ void fill(float* squares, float* scratch) {
  scratch[threadIdx.x] = threadIdx.x;
  squares[threadIdx.x] = scratch[threadIdx.x] * threadIdx.x;
}
extern "C" __global__ void first(const float* input, const float* h, float* workspace, int n, float gain) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) workspace[i] = (input[i] + h[i]) * gain;
}
extern "C" __global__ void second(const float* workspace, const float* table, const float* squares, float* output,
                                  long long n) {
  extern __shared__ float shared[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) shared[16000 + threadIdx.x] = workspace[i];
  __syncthreads();
  if (i < n) output[i] = shared[16000 + threadIdx.x] + table[i % 4] + squares[i % 4];
})";

std::shared_ptr<const runtime::Binary> binary_for(int arch) {
  static std::mutex mutex;
  static std::map<int, std::shared_ptr<const runtime::Binary>> binaries;
  const std::lock_guard lock(mutex);
  auto& binary = binaries[arch];
  if (!binary) binary = std::make_shared<runtime::Binary>(runtime::compile_with_nvrtc({kCode}, arch));
  return binary;
}

}  // namespace

spec::Spec hand_spec() {
  return spec::parse(R"({"name": "by_hand", "input": {"shape": ["n"], "dtype": "float32"},
    "operands": {"h": {"shape": ["n"], "dtype": "float32"}}, "scalars": {"gain": "float32"},
    "ops": [{"op": "map", "expr": "(x + h) * gain + i0 % 4 + (i0 % 4) ** 2"}]})");
}

runtime::CompiledProgram hand_program(Variant variant, int arch) {
  using Role = BufferArgument::Role;
  const Size n = Size::named("n");
  const int threads = variant == Variant::fast ? 64 : 32;
  const BufferArgument scratch{Role::workspace, 0, 0, 16};
  const BufferArgument squares{Role::table, 1};
  const std::array<float, 4> counting{0, 1, 2, 3};
  const auto table = std::as_bytes(std::span(counting));

  Recipe recipe;
  if (variant == Variant::fast)
    recipe = {.size_requirements = {{"n", 0, 1 << 20, 4}}, .pointer_alignment = 16};
  recipe.tables = {{16, {table.begin(), table.end()}}, {16, {}}};
  recipe.setup = {{0, "fill", 1, 4, 1, 0, {squares, scratch}}};
  recipe.setup_workspace_bytes = 32;
  recipe.launches = {
      {1,
       "first",
       ceil_div(n, threads),
       threads,
       1,
       0,
       {BufferArgument{Role::input}, BufferArgument{Role::operand}, scratch, SizeArgument{n, 4},
        ScalarArgument{}}},
      {2,
       "second",
       ceil_div(n, threads),
       threads,
       1,
       64 << 10,
       {scratch, BufferArgument{Role::table}, squares, BufferArgument{Role::output}, SizeArgument{n, 8}}}};
  recipe.workspace_bytes = 16 + 4 * n;
  return {recipe, {3, binary_for(arch)}};
}

Plan hand_plan(const std::shared_ptr<runtime::Device>& device) {
  const runtime::ProgramSource source = [arch = device->arch()](Variant variant) {
    return hand_program(variant, arch);
  };
  return runtime::Access::plan(
      std::make_shared<runtime::PlanState>(hand_spec(), std::vector{source}, device));
}

void declare_hand_kernels(MockCuda& cuda) {
  cuda.parameter_bytes = {{"fill", {8, 8}}, {"first", {8, 8, 8, 4, 4}}, {"second", {8, 8, 8, 8, 8}}};
}

}  // namespace heddle::test
