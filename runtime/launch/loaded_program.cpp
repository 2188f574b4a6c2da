#include "runtime/launch/loaded_program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "generator/support/check.hpp"

namespace heddle::runtime {
namespace {

static_assert(std::endian::native == std::endian::little, "a 4-byte argument is the start of an 8-byte word");

/// A kernel's parameters may take 4 KiB, and none of Heddle's takes less than 4 bytes.
constexpr size_t kMaxArguments = 1024;

SizedLaunch evaluate(const KernelLaunch& launch, const SizeValues& sizes) {
  ensure(launch.arguments.size() <= kMaxArguments, "a kernel's parameters fit");
  Size::Memo memo;
  const int64_t blocks = launch.blocks.evaluate(sizes, memo);
  if (blocks < 0 || blocks > INT32_MAX) {
    refuse(fmt::format("with these sizes {} needs {} blocks, more than a grid holds", launch.entry, blocks));
  }
  SizedLaunch sized{&launch, static_cast<unsigned>(blocks), {}};
  if (blocks == 0) return sized;
  for (const Argument& argument : launch.arguments) {
    sized.values.push_back(std::visit(
        Overloaded{[&](const BufferArgument& buffer) { return buffer.byte_offset.evaluate(sizes); },
                   [&](const SizeArgument& size) { return size.value.evaluate(sizes, memo); },
                   [](const ScalarArgument&) { return int64_t{0}; }},
        argument));
  }
  return sized;
}

const void* base_of(const BufferArgument& buffer, const Bindings& bindings,
                    const std::vector<DeviceBuffer>& tables) {
  switch (buffer.role) {
    case BufferArgument::Role::input: return bindings.input[buffer.plane];
    case BufferArgument::Role::output:
      ensure(buffer.index < std::ssize(bindings.outputs), "a recipe's outputs are bound");
      return bindings.outputs[buffer.index][buffer.plane];
    case BufferArgument::Role::operand:
      ensure(buffer.index < std::ssize(bindings.operands), "a recipe's operands are bound");
      return bindings.operands[buffer.index][buffer.plane];
    case BufferArgument::Role::workspace: return bindings.workspace;
    case BufferArgument::Role::table: return tables[buffer.index].data();
  }
  return nullptr;
}

std::uint64_t bits_of(const ScalarArgument& scalar, const Bindings& bindings) {
  ensure(scalar.index < std::ssize(bindings.scalars), "a recipe's scalars are bound");
  return scalar.bits_of(bindings.scalars[scalar.index]);
}

/// Earlier drivers cannot capture an early start in a graph.
constexpr int kFirstDriverForEarlyStarts = 12030;

CUresult enqueue(CUfunction function, const SizedLaunch& sized, void** arguments, CUstream stream) {
  const auto threads = static_cast<unsigned>(sized.launch->threads);
  const auto shared_bytes = static_cast<unsigned>(sized.launch->shared_bytes);
  if (!sized.launch->starts_early)
    return driver().cuLaunchKernel(function, sized.blocks, 1, 1, threads, 1, 1, shared_bytes, stream,
                                   arguments, nullptr);
  CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{sized.blocks, 1, 1, threads, 1, 1, shared_bytes, stream, &early, 1};
  return driver().cuLaunchKernelEx(&config, function, arguments, nullptr);
}

}  // namespace

LoadedProgram::LoadedProgram(CompiledProgram program, std::shared_ptr<Device> device)
    : recipe_(std::move(program.recipe)), device_(std::move(device)), functions_(program.kernels.size()) {
  const Device::Scope scope(*device_);
  const RelaxedCapture relaxed;
  for (const auto* launches : {&recipe_.setup, &recipe_.launches}) {
    for (const KernelLaunch& launch : *launches) {
      Function& function = functions_.at(launch.kernel);
      if (function.get() == nullptr) {
        function = Function(*program.kernels[launch.kernel], launch.entry, device_);
        device_bytes_ += program.kernels[launch.kernel]->cubin.size();
      }
      function.allow_shared_bytes(launch.shared_bytes);
      if (launch.cluster_blocks > 1) {
        function.allow_clusters(launch.cluster_blocks, launch.threads, launch.shared_bytes);
      }
    }
  }
  if (started_driver_version() < kFirstDriverForEarlyStarts) {
    for (KernelLaunch& launch : recipe_.launches) launch.starts_early = false;
  }
  if (recipe_.tables.empty()) return;

  const DeviceStream stream(device_);
  for (Table& table : recipe_.tables) {
    tables_.emplace_back(table.bytes, device_).upload(table.data.data(), table.data.size(), 0, stream.get());
    device_bytes_ += table.bytes;
    table.data = std::vector<std::byte>();
  }
  if (!recipe_.setup.empty()) run_setup(stream);
}

void LoadedProgram::run_setup(const DeviceStream& stream) const {
  const DeviceBuffer workspace(recipe_.setup_workspace_bytes, device_);
  for (const KernelLaunch& setup : recipe_.setup) {
    launch(evaluate(setup, {}), {.workspace = workspace.data()}, stream.get());
  }
  stream.synchronize();
}

bool LoadedProgram::fits(CUstream stream) const {
  const auto unclustered = [](const KernelLaunch& launch) { return launch.cluster_blocks == 1; };
  if (std::ranges::all_of(recipe_.launches, unclustered)) return true;
  const Device::Scope scope(*device_, stream);
  return device_->owns(stream) || std::ranges::all_of(recipe_.launches, [&](const KernelLaunch& launch) {
           return unclustered(launch) ||
                  functions_[launch.kernel].fits_cluster(launch.cluster_blocks, launch.threads,
                                                         launch.shared_bytes, stream);
         });
}

std::vector<SizedLaunch> LoadedProgram::launches_for(const SizeValues& sizes) const {
  std::vector<SizedLaunch> all;
  for (const KernelLaunch& launch : recipe_.launches) all.push_back(evaluate(launch, sizes));
  return all;
}

void LoadedProgram::launch(const SizedLaunch& sized, const Bindings& bindings, CUstream stream) const {
  if (sized.blocks == 0) return;
  const KernelLaunch& launch = *sized.launch;
  std::array<std::uint64_t, kMaxArguments> words;
  std::array<void*, kMaxArguments> pointers;
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    words[i] = sized.values[i];
    if (const auto* buffer = std::get_if<BufferArgument>(&launch.arguments[i])) {
      words[i] += address_of(base_of(*buffer, bindings, tables_));
    } else if (const auto* scalar = std::get_if<ScalarArgument>(&launch.arguments[i])) {
      words[i] = bits_of(*scalar, bindings);
    }
    pointers[i] = &words[i];
  }
  const CUresult result = enqueue(functions_[launch.kernel].get(), sized, pointers.data(), stream);
  if (result != CUDA_SUCCESS) throw_driver_error(result, ("launching " + launch.entry).c_str());
}

}  // namespace heddle::runtime
