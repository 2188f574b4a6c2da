// Runs a pipeline: finds its sizes, lays its arrays out in memory as the spec says, and launches it.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "generator/spec/graph.hpp"
#include "generator/spec/parse.hpp"
#include "runtime/api/access.hpp"
#include "runtime/compile/compiler.hpp"
#include "runtime/compile/spills.hpp"
#include "runtime/gpu/device.hpp"
#include "runtime/launch/checks.hpp"
#include "runtime/reference/memory.hpp"
#include "runtime/reference/random.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tools/cli/run/job.hpp"

namespace heddle::cli {
namespace {

using reference::HostArray;
using reference::Memory;

/// The reference needs about 200 bytes an element, so more elements than this are verified on a sample.
constexpr int64_t kMostVerified = 1 << 21;

/// Those given with `--set`, and those that the files' shapes show. `Job::data` finds any that disagree.
SizeValues known_sizes(const Job& job) {
  SizeValues sizes = job.settings.integers();
  std::vector<std::pair<Size, int64_t>> extents;
  for (const spec::Array& source : job.file.sources()) {
    const auto given = job.inputs.find(source.name);
    if (given == job.inputs.end()) continue;
    const reference::Extents& shape = given->second.array.shape;
    if (shape.size() != source.shape.size()) {
      refuse(fmt::format("cannot use '{}': it has {} axes, but '{}' has the shape {}", given->second.path,
                         shape.size(), source.name, to_string(source.shape)));
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      extents.emplace_back(source.shape[axis], shape[axis]);
  }
  // One size may show the next.
  while (std::ranges::any_of(extents,
                             [&](const auto& extent) { return solve(extent.first, extent.second, sizes); })) {
  }
  return sizes;
}

/// The host would rather kill the process than refuse it memory.
void check_host_memory(const spec::Pipeline& pipeline, const SizeValues& sizes) {
  constexpr double kCopies = 3;  // Logical, laid out, and the simulator's or the verifier's shadow.
  std::vector<spec::Array> arrays = pipeline.operands;
  arrays.push_back(pipeline.input);
  arrays.insert(arrays.end(), pipeline.outputs.begin(), pipeline.outputs.end());
  double needed = 0;
  for (const spec::Array& array : arrays) {
    const reference::Placement place(array, sizes);
    const int64_t bytes =
        std::max(place.end - place.begin, reference::count_of(place.shape) * place.unit_bytes);
    needed += kCopies * place.planes * static_cast<double>(bytes);
  }
  const auto present = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (needed <= present) return;
  throw Error(ErrorKind::out_of_memory,
              fmt::format("this run needs about {:.1f} GiB of host memory, and there are {:.1f}",
                          needed / 0x1p30, present / 0x1p30));
}

class PipelineRun {
 public:
  PipelineRun(const Job& job, const spec::Spec& spec, const SizeValues& sizes)
      : job_(job), spec_(spec), pipeline_(std::get<spec::Pipeline>(spec.body)), memory_(pipeline_, sizes) {
    inputs_.sizes = sizes;
    for (const spec::Scalar& scalar : pipeline_.scalars)
      inputs_.scalars.push_back(job.settings.scalar(scalar));
    const std::vector<bool> needed = spec::needed_values(pipeline_);
    arrays_.reserve(pipeline_.array_count());
    inputs_.input = fill(memory_.input(), needed[spec::kInput]);
    for (spec::ValueId value = 1; value < pipeline_.array_count(); ++value)
      inputs_.operands.push_back(fill(memory_.arrays()[value], needed[value]));
  }

  Outcome run() {
    const std::optional<Memory> before = job_.verify ? std::optional(memory_) : std::nullopt;
    switch (job_.backend) {
      case Backend::gpu: run_on_gpu(); break;
      case Backend::sim: run_on_simulator(); break;
      case Backend::reference: run_reference(); break;
    }
    Outcome outcome{.in_float64 = pipeline_.precision == DType::float64};
    for (const Memory::Placed& placed : memory_.outputs())
      outcome.results.push_back({placed.name, memory_.read(placed)});
    if (before) verify(outcome, *before);
    return outcome;
  }

 private:
  void verify(Outcome& outcome, const Memory& before) const {
    const Progress progress(job_.console, "verifying");
    std::vector<reference::Positions> samples;
    for (const Result& result : outcome.results) {
      samples.push_back(reference::sample_positions(result.array.count(),
                                                    kMostVerified / std::ssize(outcome.results), job_.seed));
    }
    const std::vector<reference::Expected> expected = expect_outputs(pipeline_, inputs_, std::move(samples));
    for (size_t k = 0; k < expected.size(); ++k)
      outcome.results[k].comparison = compare(expected[k], outcome.results[k].array);
    outcome.stray_write = memory_.stray_write(before);
  }

  reference::Source fill(const Memory::Placed& placed, bool is_needed) {
    const reference::Placement& place = placed.placement;
    const HostArray data = is_needed || job_.inputs.contains(placed.name)
                               ? job_.data(placed.name, place.dtype, place.shape)
                               : HostArray::zeros(place.dtype, place.shape);
    memory_.write(placed, data);
    arrays_.push_back(memory_.read(placed));
    if (job_.inputs.contains(placed.name) && arrays_.back() != data) {
      refuse(
          fmt::format("cannot use '{}': the strides of '{}' give one address to elements that differ in it",
                      job_.inputs.at(placed.name).path, placed.name));
    }
    return reference::source_of(arrays_.back());
  }

  void run_reference() {
    const Progress progress(job_.console, "computing");
    const std::vector<reference::Expected> expected = expect_outputs(pipeline_, inputs_);
    for (size_t k = 0; k < expected.size(); ++k) memory_.write(memory_.outputs()[k], expected[k].to_array());
    job_.announce();
  }

  void run_on_simulator() {
    runtime::Bindings bindings = memory_.bindings();
    bindings.scalars = inputs_.scalars;

    Progress progress(job_.console, "compiling");
    runtime::Compiler compiler(context_options(job_.console));
    Program program = generate_suitable(
        spec_, job_.target,
        [&](Variant variant) { return compiler.tuned_options(spec_, variant, job_.target); },
        [&](const Recipe& recipe) { return runtime::accepts(recipe, bindings, inputs_.sizes); });
    if (job_.compile) program = runtime::settle(compiler, spec_, job_.target, std::move(program)).program;
    progress.update("simulating");
    sim::run(pipeline_, program, bindings, inputs_.sizes, job_.seed);
    job_.announce(program.kernels.size());
  }

  void run_on_gpu() {
    Progress progress(job_.console, "compiling");
    const Plan plan = Context(context_options(job_.console)).plan(Spec::from_text(spec_.canonical));
    progress.update("running");
    std::vector<runtime::DeviceBuffer> copies;
    for (const reference::Buffer& buffer : memory_.buffers()) {
      copies.emplace_back(buffer.size()).upload(buffer.data(), buffer.size());
    }
    const runtime::DeviceStream stream;
    plan.launch(arguments_in(copies), stream.get());
    stream.synchronize();
    for (std::size_t k = 0; k < copies.size(); ++k)
      copies[k].download(memory_.buffers()[k].data(), copies[k].size());
    job_.announce();
  }

  Arguments arguments_in(const std::vector<runtime::DeviceBuffer>& copies) {
    std::vector<std::byte*> starts;
    for (const runtime::DeviceBuffer& copy : copies) starts.push_back(copy.data());
    runtime::Bindings bindings = memory_.bindings_in(starts);
    bindings.scalars = inputs_.scalars;
    return runtime::Access::arguments(pipeline_, bindings, inputs_.sizes);
  }

  const Job& job_;
  const spec::Spec& spec_;
  const spec::Pipeline& pipeline_;
  Memory memory_;
  std::vector<HostArray> arrays_;  ///< The input and the operands, which `inputs_` refers to.
  reference::Inputs inputs_;
};

}  // namespace

spec::Spec parse_pipeline(const Job& job) {
  spec::Spec spec = job.file.parse_leaving_sizes(known_sizes(job));
  job.settings.check_against({spec});
  return spec;
}

Outcome run_pipeline(const Job& job, const spec::Spec& spec) {
  const auto& pipeline = std::get<spec::Pipeline>(spec.body);
  const SizeValues sizes = launch_sizes(spec, known_sizes(job));
  runtime::check_sizes(pipeline, sizes);
  check_host_memory(pipeline, sizes);
  return PipelineRun(job, spec, sizes).run();
}

}  // namespace heddle::cli
