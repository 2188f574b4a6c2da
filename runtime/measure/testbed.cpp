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
  return format_of(dtype).exponent_bits;
}

runtime::Bindings::Planes planes_in(std::byte* memory, const Region& region) {
  std::byte* pointer = memory + region.pointer_offset;
  return {pointer, region.placement.planes == 2 ? pointer + region.plane_bytes : nullptr};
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

const runtime::DeviceBuffer& Testbed::borrow(Use use, int64_t bytes, size_t index) {
  runtime::DeviceBuffer& buffer = buffers_[{use, index}];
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

std::byte* Testbed::array_memory(spec::ValueId value) {
  return borrow(Use::input, problem_->array(value).bytes(), value).data();
}

std::byte* Testbed::output_memory(size_t output) {
  const std::optional<spec::ValueId> overwritten = problem_->pipeline().outputs[output].overwrites;
  return overwritten ? array_memory(*overwritten)
                     : borrow(Use::output, problem_->output(output).bytes(), output).data();
}

void Testbed::fill_array(spec::ValueId value) {
  const Region region = problem_->array(value);
  fill(array_memory(value), region.bytes(), region.placement.dtype, region.seed);
}

void Testbed::set_bytes(std::byte* data, int64_t bytes, unsigned char value) const {
  if (bytes > 0)
    check(driver().cuMemsetD8Async(address_of(data), value, bytes, stream()), "filling a buffer");
}

void Testbed::mount(const Problem& problem) {
  problem_ = &problem;
  const spec::Pipeline& pipeline = problem.pipeline();
  bindings_ = {.operands = std::vector<runtime::Bindings::Planes>(pipeline.operands.size()),
               .scalars = problem.scalars()};
  for (spec::ValueId value = 0; value < pipeline.array_count(); ++value) {
    bindings_.array(value) = planes_in(array_memory(value), problem.array(value));
    fill_array(value);
  }
  for (size_t k = 0; k < pipeline.outputs.size(); ++k)
    bindings_.outputs.push_back(planes_in(output_memory(k), problem.output(k)));
}

std::vector<Work> Testbed::kernels(const runtime::LoadedProgram& program) {
  std::vector<Work> work;
  if (runtime::check_sizes(problem_->pipeline(), problem_->sizes()).writes_nothing()) return work;
  runtime::Bindings bound = bindings_;
  bound.workspace =
      borrow(Use::workspace, program.recipe().workspace_bytes.evaluate(problem_->sizes())).data();
  for (const runtime::SizedLaunch& sized : program.launches_for(problem_->sizes())) {
    work.emplace_back([&program, sized, bound, on = stream()] { program.launch(sized, bound, on); });
  }
  return work;
}

void Testbed::run(const runtime::LoadedProgram& program, unsigned char poison) {
  for (size_t k = 0; k < bindings_.outputs.size(); ++k) {
    if (const std::optional<spec::ValueId> overwritten = problem_->pipeline().outputs[k].overwrites) {
      fill_array(*overwritten);
    } else {
      set_bytes(output_memory(k), problem_->output(k).bytes(), poison);
    }
  }
  const int64_t workspace_bytes = program.recipe().workspace_bytes.evaluate(problem_->sizes());
  set_bytes(borrow(Use::workspace, workspace_bytes).data(), workspace_bytes, poison);
  for (const Work& kernel : kernels(program)) kernel();
  stream_.synchronize();
}

void Testbed::keep_outputs() {
  for (size_t k = 0; k < bindings_.outputs.size(); ++k) {
    const int64_t bytes = problem_->output(k).bytes();
    check(driver().cuMemcpyDtoDAsync(address_of(borrow(Use::kept, bytes, k).data()),
                                     address_of(output_memory(k)), bytes, stream()),
          "keeping a result");
  }
}

Difference Testbed::difference_from_kept(size_t output) {
  const Region region = problem_->output(output);
  std::array<double, 3> sums{};
  const runtime::DeviceBuffer& results = borrow(Use::results, sizeof sums);
  set_bytes(results.data(), sizeof sums, 0);
  launch("difference", {}, output_memory(output), borrow(Use::kept, 0, output).data(),
         region.bytes() / region.part_bytes(), region.part_bytes(), encoding_of(region.placement.dtype),
         results.data());
  results.download(sums.data(), sizeof sums, 0, stream());
  return {static_cast<int64_t>(sums[0]), sums[1] == 0 ? 0 : std::sqrt(sums[1] / sums[2])};
}

std::vector<reference::Bits> Testbed::kept_elements(size_t output, const reference::Positions& positions) {
  const Region region = problem_->output(output);
  // Each index is replaced by the bits that it names. A real element's second part is simply ignored.
  std::vector<reference::Bits> elements;
  for (const int64_t position : positions) {
    elements.push_back({static_cast<uint64_t>(region.part_index(position, 0)),
                        static_cast<uint64_t>(region.part_index(position, region.parts_per_element() - 1))});
  }
  const int64_t bytes = std::ssize(elements) * int64_t{sizeof(reference::Bits)};
  const runtime::DeviceBuffer& buffer = borrow(Use::results, bytes);
  buffer.upload(elements.data(), bytes, 0, stream());
  launch("gather", {.x = 16}, buffer.data(), int64_t{2} * std::ssize(elements),
         borrow(Use::kept, 0, output).data(), region.part_bytes());
  buffer.download(elements.data(), bytes, 0, stream());
  if (region.parts_per_element() == 1) {
    for (reference::Bits& element : elements) element[1] = 0;
  }
  return elements;
}

}  // namespace heddle::measure
