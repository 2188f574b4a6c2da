#include <fmt/core.h>

#include "generator/spec/block_fft.hpp"
#include "runtime/compile/user_kernel.hpp"
#include "runtime/simulator/call.hpp"
#include "tools/cli/explain/report.hpp"
#include "tools/cli/run/wrapper.hpp"

namespace heddle::explain {
namespace {

KernelReport report_call(const device::Header& header, device::RoutineRole role,
                         const std::vector<sim::KernelArgument>& arguments = {}) {
  const device::Routine& routine = header.routines[role];
  std::vector<std::vector<std::byte>> owned;
  for (size_t k = 0; k < routine.array_items.size(); ++k)
    owned.push_back(sim::block_array(header, routine, k));
  const std::vector<std::span<std::byte>> arrays(owned.begin(), owned.end());
  return {.name = routine.function.name,
          .team = {header.block_threads},
          .shared_bytes = routine.function.shared_bytes,
          .counters = sim::call(header, routine, arrays, arguments)};
}

/// Groups of lanes all do the same, so one is shown.
std::vector<StageMap> exchange_maps(const spec::Exchange& exchange, const device::Header& header) {
  const NamedShape values{"value", {int64_t{exchange.threads} * exchange.items}};
  const auto within_group = [](Side, const Coordinates& at) { return Site{{at.back()}}; };
  std::vector<StageMap> maps =
      map_stages(header.routines.front().stages,
                 {{header.block_threads}, {}, {values, values}, within_group, exchange.threads});
  maps.pop_back();  // It ends as the exchange left it.
  return maps;
}

/// The block's values before the transform, or after it.
NamedShape fft_values(const spec::BlockFft& fft, Side side) {
  const spec::FftRow row = side == kLoad ? spec::input_of(fft) : spec::output_of(fft);
  const char* real_word = is_complex(row.dtype) ? "bin" : "sample";
  return {spec::is_real(fft) ? real_word : "point", {fft.ffts_per_block, row.length}};
}

std::vector<StageMap> fft_maps(std::span<const Stage> stages, const device::Header& header,
                               const std::array<NamedShape, 2>& arrays) {
  return map_stages(
      stages, {{header.block_threads}, {}, arrays, [](Side, const Coordinates& at) { return Site{at}; }});
}

KernelReport report_helper(const spec::BlockFft& fft, const device::Header& header, device::RoutineRole role,
                           bool strided) {
  const NamedShape values = fft_values(fft, role == device::kLoadRoutine ? kLoad : kStore);
  const auto count = static_cast<uint64_t>(fft.ffts_per_block);
  const uint64_t stride = strided ? count : 1;
  const uint64_t batch_stride = strided ? 1 : values.shape[1];
  sim::Allocation memory(
      "p", sim::Allocation::Use::scratch,
      fft.ffts_per_block * values.shape[1] * header.routines[role].function.parameters[0].unit_bytes);
  memory.set(sim::Allocation::kDefined, memory.data(), memory.bytes());
  KernelReport report =
      report_call(header, role, {sim::KernelArgument::pointer(memory), {stride}, {batch_stride}, {count}});
  report.summary = fmt::format("stride {}, batch_stride {}", stride, batch_stride);
  const auto stages = std::span(header.routines[role].stages).subspan(strided ? 3 : 0, 3);
  if (stages[1].kind == Stage::Kind::renaming) return report;
  report.stages = fft_maps(stages, header, {values, values});
  if (role == device::kLoadRoutine) report.stages.pop_back();  // It ends as the exchange left it.
  return report;
}

void add_block_fft(const spec::BlockFft& fft, const device::Header& header, Report& report) {
  report.kernels.front().transforms = {{1, fft.length, fft.inverse, header.radices}};
  std::array ends{fft_values(fft, kLoad), fft_values(fft, kStore)};
  if (!spec::is_real(fft)) ends[kStore].name = "bin";
  report.kernels.front().stages = fft_maps(header.routines.front().stages, header, ends);
  for (const device::RoutineRole role : {device::kLoadRoutine, device::kStoreRoutine}) {
    report.kernels.push_back(report_helper(fft, header, role, false));
    if (fft.ffts_per_block > 1) report.kernels.push_back(report_helper(fft, header, role, true));
  }
}

}  // namespace

Report report_device_function(const spec::Spec& spec, const Target& target, runtime::Compiler* compiler) {
  const device::Header header = device::generate_header(spec, target);
  const auto* exchange = std::get_if<spec::Exchange>(&spec.body);
  Report report{.name = spec.name,
                .kind = exchange ? "exchange" : "block_fft",
                .arch = target.arch,
                .notes = header.contract,
                .kernels = {report_call(header, device::kMainRoutine)}};
  for (const Table& table : header.tables) report.table_bytes += table.bytes;
  if (compiler) {
    report.kernels.front().resources =
        runtime::compile_user_kernel(*compiler, cli::wrapper_kernel(spec), target).binary->resources;
  }
  if (exchange) {
    report.kernels.front().stages = exchange_maps(*exchange, header);
  } else {
    add_block_fft(std::get<spec::BlockFft>(spec.body), header, report);
  }
  return report;
}

}  // namespace heddle::explain
