#include <fmt/core.h>

#include "runtime/compile/user_kernel.hpp"
#include "runtime/simulator/call.hpp"
#include "tools/cli/explain/report.hpp"
#include "tools/cli/run/wrapper.hpp"

namespace heddle::explain {
namespace {

KernelReport report_call(const device::Header& header, device::RoutineRole role,
                         const std::vector<sim::KernelArgument>& arguments = {}) {
  const device::Routine& routine = header.routines[role];
  std::vector<std::byte> arrays(header.block_threads * header.items *
                                routine.function.parameters[0].unit_bytes);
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

void add_block_fft(const spec::BlockFft& fft, const device::Header& header, Report& report) {
  KernelReport& main = report.kernels.front();
  const Extents shape{fft.ffts_per_block, fft.length};
  main.transforms = {{1, fft.length, fft.inverse, header.radices}};
  main.stages =
      map_stages(header.routines.front().stages,
                 {main.team, {}, {{{"point", shape}, {"bin", shape}}}, [](Side, const Coordinates& at) {
                    return Site{at};
                  }});

  sim::Allocation memory("p", sim::Allocation::Use::scratch,
                         reference::count_of(shape) * bytes_of(fft.dtype));
  memory.set(sim::Allocation::kDefined, memory.data(), memory.bytes());
  const auto count = static_cast<uint64_t>(fft.ffts_per_block);
  for (const device::RoutineRole role : {device::kLoadRoutine, device::kStoreRoutine}) {
    for (const auto& [stride, batch_stride] : {std::pair<uint64_t, uint64_t>(1, fft.length), {count, 1}}) {
      report.kernels.push_back(report_call(
          header, role, {sim::KernelArgument::pointer(memory), {stride}, {batch_stride}, {count}}));
      report.kernels.back().summary = fmt::format("stride {}, batch_stride {}", stride, batch_stride);
      if (count == 1) break;
    }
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
