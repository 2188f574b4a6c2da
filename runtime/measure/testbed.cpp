#include "runtime/measure/testbed.hpp"

#include <cmath>

#include "runtime/reference/random.hpp"
#include "templates/templates.hpp"

namespace heddle::measure {
namespace {

using runtime::address_of;
using runtime::check;
using runtime::driver;

/// As the kernels' `value_of` takes it.
int encoding_of(DType dtype) {
  if (is_integer(dtype)) return is_unsigned(dtype) ? 0 : 1;
  return reference::format_of(dtype).exponent_bits;
}

}  // namespace

Testbed::Testbed(runtime::Compiler& compiler)
    : device_(runtime::Device::current()),
      stream_(device_),
      stopwatch_(stream_.get()),
      binary_(
          compiler.compile({.code = std::string(templates::text("measure.cuh")), .file_name = "measure.cu"},
                           device_->arch())) {}

bool Testbed::healthy() const { return driver().cuStreamSynchronize(stream()) == CUDA_SUCCESS; }

const runtime::DeviceBuffer& Testbed::borrow(Use use, int64_t bytes) {
  runtime::DeviceBuffer& buffer = buffers_[use];
  if (buffer.data() == nullptr || static_cast<int64_t>(buffer.size()) < bytes) {
    stream_.synchronize();
    buffer = {};  // First, so that the old and the new need not fit together.
    buffer = runtime::DeviceBuffer(bytes, device_);
  }
  return buffer;
}

CUfunction Testbed::function(const std::string& kernel) {
  return functions_.try_emplace(kernel, *binary_, kernel, device_).first->second.get();
}

void Testbed::launch_with(CUfunction kernel, Grid grid, void** arguments) const {
  check(
      driver().cuLaunchKernel(kernel, grid.x, grid.y, 1, grid.threads, 1, 1, 0, stream(), arguments, nullptr),
      "launching a measuring kernel");
}

void Testbed::fill(std::byte* data, int64_t bytes, DType dtype, uint64_t seed) {
  const int part_bytes = bytes_of(component_of(dtype));
  const reference::BitPattern pattern = reference::BitPattern::of(dtype);
  launch("fill", {}, data, bytes / part_bytes, part_bytes, seed, pattern.keep, pattern.set);
}

void Testbed::fill(Use use, const Region& region) {
  fill(borrow(use, region.bytes()).data(), region.bytes(), region.placement.dtype, region.seed);
}

void Testbed::set_bytes(Use use, int64_t bytes, unsigned char value) {
  if (bytes == 0) return;
  check(driver().cuMemsetD8Async(address_of(borrow(use, bytes).data()), value, bytes, stream()),
        "filling a buffer");
}

runtime::Bindings::Planes Testbed::place(Use use, const Region& region) {
  std::byte* pointer = borrow(use, region.bytes()).data() + region.pointer_offset;
  return {pointer, region.placement.planes == 2 ? pointer + region.plane_bytes : nullptr};
}

void Testbed::mount(const Problem& problem) {
  problem_ = &problem;
  bindings_ = {.input = place(Use::input, problem.input()),
               .output = place(output_use(), problem.output()),
               .scalars = problem.scalars()};
  fill(Use::input, problem.input());
  for (size_t i = 0; i < problem.pipeline().operands.size(); ++i) {
    const auto use = static_cast<Use>(static_cast<size_t>(Use::first_operand) + i);
    bindings_.operands.push_back(place(use, problem.operand(i)));
    fill(use, problem.operand(i));
  }
}

std::vector<Work> Testbed::kernels(const runtime::LoadedProgram& program) {
  std::vector<Work> work;
  if (reference::count_of(problem_->output().placement.shape) == 0) return work;
  runtime::Bindings bound = bindings_;
  bound.workspace =
      borrow(Use::workspace, program.recipe().workspace_bytes.evaluate(problem_->sizes())).data();
  for (const runtime::Step& step : program.steps(problem_->sizes())) {
    work.emplace_back([&program, step, bound, on = stream()] { program.launch(step, bound, on); });
  }
  return work;
}

void Testbed::run(const runtime::LoadedProgram& program, unsigned char poison) {
  if (problem_->pipeline().in_place) {
    fill(Use::input, problem_->input());
  } else {
    set_bytes(Use::output, problem_->output().bytes(), poison);
  }
  set_bytes(Use::workspace, program.recipe().workspace_bytes.evaluate(problem_->sizes()), poison);
  for (const Work& kernel : kernels(program)) kernel();
  stream_.synchronize();
}

void Testbed::keep_output() {
  const int64_t bytes = problem_->output().bytes();
  check(driver().cuMemcpyDtoDAsync(address_of(borrow(Use::kept, bytes).data()),
                                   address_of(buffers_[output_use()].data()), bytes, stream()),
        "keeping a result");
}

Difference Testbed::difference_from_kept() {
  const Region region = problem_->output();
  std::array<double, 3> sums{};
  set_bytes(Use::results, sizeof sums, 0);
  launch("difference", {}, buffers_[output_use()].data(), buffers_[Use::kept].data(),
         region.bytes() / region.part_bytes(), region.part_bytes(), encoding_of(region.placement.dtype),
         buffers_[Use::results].data());
  buffers_[Use::results].download(sums.data(), sizeof sums, 0, stream());
  return {static_cast<int64_t>(sums[0]), sums[1] == 0 ? 0 : std::sqrt(sums[1] / sums[2])};
}

std::vector<reference::Bits> Testbed::kept_elements(const reference::Positions& positions) {
  const Region region = problem_->output();
  // Each index is replaced by the bits that it names. A real element's second part is simply ignored.
  std::vector<reference::Bits> elements;
  for (const int64_t position : positions) {
    elements.push_back({static_cast<uint64_t>(region.part_index(position, 0)),
                        static_cast<uint64_t>(region.part_index(position, region.parts_per_element() - 1))});
  }
  const int64_t bytes = std::ssize(elements) * int64_t{sizeof(reference::Bits)};
  const runtime::DeviceBuffer& buffer = borrow(Use::results, bytes);
  buffer.upload(elements.data(), bytes, 0, stream());
  launch("gather", {.x = 16}, buffer.data(), int64_t{2} * std::ssize(elements), buffers_[Use::kept].data(),
         region.part_bytes());
  buffer.download(elements.data(), bytes, 0, stream());
  if (region.parts_per_element() == 1) {
    for (reference::Bits& element : elements) element[1] = 0;
  }
  return elements;
}

}  // namespace heddle::measure
