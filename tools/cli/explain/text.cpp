#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "tools/cli/explain/columns.hpp"
#include "tools/cli/explain/report.hpp"

namespace heddle::explain {
namespace {

constexpr size_t kLineWidth = 110;
/// Up to this many busy threads are listed in full, and of more only the first few.
constexpr int kAllThreads = 32;
constexpr int kFewThreads = 3;

std::string bracketed(const Extents& numbers) { return fmt::format("[{}]", fmt::join(numbers, ", ")); }

std::string paragraph(std::string_view text) {
  std::string lines;
  for (size_t space = 0; text.size() > kLineWidth && (space = text.rfind(' ', kLineWidth)) != text.npos;) {
    (lines += text.substr(0, space)) += '\n';
    text.remove_prefix(space + 1);
  }
  return (lines += text) + '\n';
}

std::string bytes_text(int64_t bytes) {
  constexpr int64_t kMegabyte = 1'000'000;
  return bytes < kMegabyte ? counted(bytes, "byte")
                           : fmt::format("{:.1f} MB", static_cast<double>(bytes) / kMegabyte);
}

std::string time_text(double microseconds) {
  return microseconds < 1000 ? fmt::format("about {:.0f} us", microseconds)
                             : fmt::format("about {:.1f} ms", microseconds / 1000);
}

std::string result_text(const Extents& shape, DType dtype) {
  return fmt::format("{} {}", bracketed(shape), name_of(dtype));
}

std::string kernels_of(const Report& report, int op) {
  std::vector<size_t> kernels;
  for (size_t k = 0; k < report.kernels.size(); ++k) {
    if (std::ranges::binary_search(report.kernels[k].ops, op)) kernels.push_back(k + 1);
  }
  return fmt::format("{}", fmt::join(kernels, ", "));
}

std::string chain_table(const Report& report, const OpReport& input) {
  Rows rows{{"", "Op", "Result", "Kernel"}, {"", input.name, result_text(input.shape, input.dtype), ""}};
  for (int k = 0; k < std::ssize(report.ops); ++k) {
    const OpReport& op = report.ops[k];
    rows.push_back({std::to_string(k), op.name, result_text(op.shape, op.dtype), kernels_of(report, k)});
  }
  return in_columns(rows, 2);
}

std::string graph_table(const Report& report, const OpReport& input) {
  Rows rows{{"", "Op", "Reads", "Name", "Result", "Kernel"},
            {"", "input", "", "", result_text(input.shape, input.dtype), ""}};
  for (const OpReport& operand : report.operands)
    rows.push_back({"", "operand", "", operand.name, result_text(operand.shape, operand.dtype), ""});
  for (int k = 0; k < std::ssize(report.ops); ++k) {
    const OpReport& op = report.ops[k];
    rows.push_back({op.position == spec::Op::kImplied ? "" : std::to_string(op.position), op.name,
                    fmt::format("{}", fmt::join(op.reads, ", ")), op.label, result_text(op.shape, op.dtype),
                    kernels_of(report, k)});
  }
  for (const OutputReport& output : report.outputs) {
    rows.push_back({"", "output", output.value, "",
                    result_text(output.shape, output.dtype) +
                        (output.overwrites.empty() ? "" : ", over " + output.overwrites),
                    ""});
  }
  return in_columns(rows, 2);
}

/// Those that the kernel loads or stores, once each.
std::string arrays_text(const KernelReport& kernel, bool stored) {
  std::vector<std::string> arrays;
  for (const auto& [array, is_store] : kernel.ports) {
    const std::string text = array.name + " " + bracketed(array.shape);
    if (is_store == stored && std::ranges::count(arrays, text) == 0) arrays.push_back(text);
  }
  return fmt::format("{}", fmt::join(arrays, ", "));
}

void add_grid(const KernelReport& kernel, Rows& facts) {
  std::string grid =
      fmt::format("{} of {} threads", counted(kernel.counters.grid_blocks, "block"), kernel.team.threads);
  if (kernel.team.blocks > 1) grid += fmt::format(", in clusters of {}", kernel.team.blocks);
  facts.push_back(
      {"Grid", fmt::format("{}; each {} takes a tile of {}", grid,
                           kernel.team.blocks > 1 ? "cluster" : "block", bracketed(kernel.tiled_shape))});
  if (kernel.dimensions.empty()) return;
  Rows rows{{"axis", "extent", "tile", "load step", "store step", "which tile"}};
  for (const DimensionReport& dimension : kernel.dimensions) {
    rows.push_back({dimension.axes, std::to_string(dimension.extent), std::to_string(dimension.tile)});
    for (const auto& step : dimension.step_bytes)
      rows.back().push_back(step ? fmt::format("{} B", *step) : "-");
    rows.back().push_back(dimension.tile_formula);
  }
  const std::string table = in_columns(rows, 0);
  for (size_t start = 0, end = 0; (end = table.find('\n', start)) != table.npos; start = end + 1)
    facts.push_back({"", table.substr(start, end - start)});
}

std::string transform_text(const TransformReport& transform) {
  const std::vector<int64_t>& radices = transform.radices;
  const int64_t product = std::reduce(radices.begin(), radices.end(), int64_t{1}, std::multiplies());
  return fmt::format(
      "{}length {} along axis {}, {}{}", transform.inverse ? "inverse, " : "", transform.length,
      transform.axis,
      product == transform.length ? "" : fmt::format("as a convolution of length {}, ", product),
      radices.empty() ? "with no pass" : fmt::format("radices {}", fmt::join(radices, " ")));
}

void add_traffic(const sim::Counters& counters, Rows& facts) {
  const auto per_block = [&](int64_t total) {
    return fmt::format("{:.6g}", static_cast<double>(total) / static_cast<double>(counters.blocks));
  };
  for (const auto& [label, traffic] :
       {std::pair("Loads", counters.loads), std::pair("Stores", counters.stores),
        std::pair("Table loads", counters.table_loads)}) {
    if (traffic.requests > 0) facts.push_back({label, describe(traffic)});
  }
  facts.push_back(
      {"Per block", fmt::format("shared-memory requests {}, bank conflicts {}, shuffles {}, barriers {}",
                                per_block(counters.shared_loads.requests + counters.shared_stores.requests),
                                per_block(counters.bank_conflicts()), per_block(counters.shuffles),
                                per_block(counters.barriers))});
  if (counters.blocks < counters.grid_blocks)
    facts.push_back({"Sample", fmt::format("{} blocks, spread over the grid", counters.blocks)});
}

/// As many slots of each thread as fit a line.
std::string slots_table(const SlotTable& table, const std::function<std::string(int, int)>& cell) {
  const auto last =
      std::find_if(table.cells.rbegin(), table.cells.rend(), [](int64_t number) { return number != kEmpty; });
  const auto busy = static_cast<int>(std::max<int64_t>(ceil_div(table.cells.rend() - last, table.slots), 1));
  const int threads = busy <= kAllThreads ? busy : kFewThreads;
  Rows rows;
  for (int thread = 0; thread < threads; ++thread) rows.push_back({fmt::format("thread {}:", thread)});
  for (int slot = 0; slot < table.slots; ++slot) {
    for (int thread = 0; thread < threads; ++thread) rows[thread].push_back(cell(thread, slot));
    if (in_columns(rows, 0).find('\n') + 16 < kLineWidth || slot == 0) continue;
    for (auto& row : rows) row.back() = "...";
    break;
  }
  return in_columns(rows, 6);
}

std::string shared_text(const StageMap& map, int side) {
  const SlotTable& bytes = map.shared[side];
  if (bytes.cells.empty()) return "";
  const char* verb = side == 0 ? "writes" : "reads";
  if (!map.shared_formulas[side].empty())
    return fmt::format("    {} byte {}\n", verb, map.shared_formulas[side]);
  return fmt::format("    {} bytes\n", verb) + slots_table(bytes, [&](int thread, int slot) {
           return bytes.at(thread, slot) == kEmpty ? "-" : std::to_string(bytes.at(thread, slot));
         });
}

std::string stage_text(const StageMap& map) {
  const auto coordinates = [&](int thread, int slot) -> std::string {
    const int64_t position = map.positions.at(thread, slot);
    if (position == kEmpty)
      return map.elements.at(thread, slot) == kEmpty || map.kind == Stage::Kind::store ? "-" : "pad";
    Extents at;
    reference::unravel(position, map.array.shape, at);
    return at.size() == 1 ? std::to_string(position) : fmt::format("[{}]", fmt::join(at, ","));
  };
  return fmt::format("\n  {}\n{}{}    {} {}\n{}", title_of(map.kind), shared_text(map, 0),
                     shared_text(map, 1), map.kind == Stage::Kind::store ? "stores" : "holds",
                     map.formula.empty() ? "these of " + map.array.name : map.formula,
                     slots_table(map.positions, coordinates));
}

}  // namespace

std::string_view title_of(Stage::Kind kind) {
  switch (kind) {
    case Stage::Kind::load: return "Load";
    case Stage::Kind::renaming: return "Exchange within each thread";
    case Stage::Kind::shuffles: return "Exchange by shuffles";
    case Stage::Kind::shared_memory: return "Exchange through shared memory";
    case Stage::Kind::cluster_memory: return "Exchange through the cluster's shared memory";
    default: return "Store";
  }
}

std::string overview_text(const Report& report) {
  std::string text = fmt::format("{}, for sm_{}", report.name, report.arch);
  if (report.input) {
    text +=
        fmt::format(": {}, {} of workspace, {} of tables",
                    counted(std::ssize(report.kernels), "kernel") + (report.is_relay ? " with a relay" : ""),
                    counted(report.workspace_bytes, "byte"), counted(report.table_bytes, "byte"));
  }
  text += '\n';
  for (const auto& [name, value] : report.sizes)
    text += fmt::format("{} = {} is given at launch.\n", name, value);
  for (const std::string& note : report.notes) text += paragraph(note);
  if (!report.input) return text;
  if (!report.kernels.empty())
    text += fmt::format("Expect {} on an H200.\n", time_text(report.microseconds()));
  for (const std::string& warning : report.warnings) text += paragraph("Warning: " + warning);
  return text + '\n' + (report.is_chain ? chain_table : graph_table)(report, *report.input);
}

std::string facts_text(const Report& report, const KernelReport& kernel) {
  Rows facts;
  if (!kernel.cut.empty()) facts.push_back({"Cut", "from the one before, since " + kernel.cut});
  if (!kernel.summary.empty()) facts.push_back({report.input ? "Schedule" : "With", kernel.summary});
  if (report.input) add_grid(kernel, facts);
  for (const TransformReport& transform : kernel.transforms)
    facts.push_back({"FFT", transform_text(transform)});
  for (const std::string& line : kernel.program)
    facts.push_back({&line == kernel.program.data() ? "Program" : "", line});
  std::string resources = counted(kernel.shared_bytes, "byte") + " of shared memory";
  if (kernel.resources && kernel.resources->registers > 0) {
    resources +=
        fmt::format(", {} registers and {} of local memory a thread{}", kernel.resources->registers,
                    counted(kernel.resources->local_bytes, "byte"), report.input ? "" : ", with its caller");
  } else if (kernel.register_limit > 0) {
    resources +=
        fmt::format(", at most {} registers a thread (--registers counts them)", kernel.register_limit);
  }
  facts.push_back({"Resources", resources});
  if (const auto& [loaded, stored, microseconds] = kernel.forecast; report.input) {
    facts.push_back({"Moves", fmt::format("{} in and {} out, in {}", bytes_text(loaded), bytes_text(stored),
                                          time_text(microseconds))});
  }
  add_traffic(kernel.counters, facts);
  if (!report.input) return "Function " + kernel.name + '\n' + in_columns(facts, 2);
  return fmt::format("Kernel {}: {} to {}\n{}", &kernel - report.kernels.data() + 1,
                     arrays_text(kernel, false), arrays_text(kernel, true), in_columns(facts, 2));
}

std::string to_text(const Report& report) {
  std::string text = overview_text(report);
  const std::string* before = nullptr;
  for (const auto& [pass, result] : report.passes) {
    text +=
        fmt::format("\nAfter {}\n{}", pass, before && *before == result ? "Nothing has changed.\n" : result);
    before = &result;
  }
  if (!report.passes.empty()) return text;
  for (const KernelReport& kernel : report.kernels) {
    text += '\n' + facts_text(report, kernel);
    if (!kernel.stages.empty()) {
      text += kernel.team.blocks > 1
                  ? "\n  In the first cluster, by thread (counted through its blocks) and slot (register).\n"
                  : "\n  In the first block, by thread (its linear index) and slot (register).\n";
    }
    if (!kernel.stages.empty() && !kernel.transforms.empty())
      text +=
          "  Butterflies work in place: a partial result is shown as the input whose place it has taken.\n";
    for (const StageMap& map : kernel.stages) text += stage_text(map);
  }
  return text;
}

}  // namespace heddle::explain
