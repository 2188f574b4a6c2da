// A report as JSON, and as a page that draws that JSON.
#include <explain_page.hpp>
#include <nlohmann/json.hpp>

#include "tools/cli/explain/report.hpp"

namespace heddle::explain {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json or_null(const std::optional<int64_t>& number) { return number ? Json(*number) : Json(); }

Json json_of(const OpReport& op) {
  return {{"op", op.name},
          {"shape", op.shape},
          {"dtype", name_of(op.dtype)},
          {"position", op.position == spec::Op::kImplied ? Json() : Json(op.position)},
          {"as", or_null(op.label)},
          {"reads", op.reads}};
}

Json json_of(const OutputReport& output) {
  return {{"name", output.name},
          {"shape", output.shape},
          {"dtype", name_of(output.dtype)},
          {"value", output.value},
          {"overwrites", or_null(output.overwrites)}};
}

Json json_of(const NamedShape& array) { return {{"name", array.name}, {"shape", array.shape}}; }

Json json_of(const PortReport& port) {
  return {{"name", port.array.name}, {"shape", port.array.shape}, {"stores", port.is_store}};
}

Json json_of(const PassResult& result) { return {{"pass", result.pass}, {"text", result.text}}; }

Json json_of(const SlotTable& table) {
  Json rows = Json::array();
  for (int thread = 0; thread < table.threads; ++thread) {
    Json& row = rows.emplace_back(Json::array());
    for (int slot = 0; slot < table.slots; ++slot)
      row.push_back(table.at(thread, slot) == kEmpty ? Json() : Json(table.at(thread, slot)));
  }
  return rows;
}

Json json_of(const StageMap& map) {
  constexpr std::array kKinds{"load", "renaming", "shuffles", "shared_memory", "cluster_memory", "store"};
  Json json{{"kind", kKinds.at(static_cast<size_t>(map.kind))},
            {"formula", or_null(map.formula)},
            {"elements", json_of(map.elements)}};
  if (map.kind == Stage::Kind::load || map.kind == Stage::Kind::store) {
    json["array"] = json_of(map.array);
    json["positions"] = json_of(map.positions);
  }
  for (size_t side = 0; side < 2 && !map.shared[side].cells.empty(); ++side) {
    json[side == 0 ? "writes" : "reads"] = {{"formula", or_null(map.shared_formulas[side])},
                                            {"bytes", json_of(map.shared[side])}};
  }
  return json;
}

Json json_of(const DimensionReport& dimension) {
  return {{"axes", dimension.axes},
          {"extent", dimension.extent},
          {"tile", dimension.tile},
          {"tiles", dimension.tiles},
          {"load_step_bytes", or_null(dimension.step_bytes[kLoad])},
          {"store_step_bytes", or_null(dimension.step_bytes[kStore])},
          {"formula", dimension.tile_formula}};
}

Json json_of(const TransformReport& transform) {
  return {{"axis", transform.axis},
          {"length", transform.length},
          {"inverse", transform.inverse},
          {"radices", transform.radices}};
}

Json json_of(const sim::GlobalTraffic& traffic) {
  return {{"requests", traffic.requests}, {"sectors", traffic.sectors}, {"efficiency", traffic.efficiency()}};
}

Json json_of(const sim::Counters& counters) {
  return {{"blocks", counters.blocks},
          {"loads", json_of(counters.loads)},
          {"stores", json_of(counters.stores)},
          {"table_loads", json_of(counters.table_loads)},
          {"shared_requests", counters.shared_loads.requests + counters.shared_stores.requests},
          {"bank_conflicts", counters.bank_conflicts()},
          {"shuffles", counters.shuffles},
          {"barriers", counters.barriers},
          {"instructions", counters.instructions}};
}

template <class Entry>
Json list_of(const std::vector<Entry>& entries) {
  Json list = Json::array();
  for (const Entry& entry : entries) list.push_back(json_of(entry));
  return list;
}

Json json_of(const KernelReport& kernel, bool of_pipeline) {
  const bool compiled = kernel.resources && kernel.resources->registers > 0;
  Json json{{"name", kernel.name},
            {"summary", or_null(kernel.summary)},
            {"threads", kernel.team.threads},
            {"shared_bytes", kernel.shared_bytes},
            {"registers", compiled ? Json(kernel.resources->registers) : Json()},
            {"local_bytes", compiled ? Json(kernel.resources->local_bytes) : Json()},
            {"transforms", list_of(kernel.transforms)},
            {"sample", json_of(kernel.counters)}};
  if (of_pipeline) {
    json.update({{"ops", kernel.ops},
                 {"cut", or_null(kernel.cut)},
                 {"register_limit", kernel.register_limit},
                 {"source", json_of(kernel.ports[kLoad].array)},
                 {"destination", json_of(kernel.ports[kStore].array)},
                 {"ports", list_of(kernel.ports)},
                 {"loaded_bytes", kernel.forecast.loaded_bytes},
                 {"stored_bytes", kernel.forecast.stored_bytes},
                 {"expected_us", kernel.forecast.microseconds},
                 {"program", kernel.program},
                 {"blocks", kernel.counters.grid_blocks},
                 {"cluster_blocks", kernel.team.blocks},
                 {"tiled_shape", kernel.tiled_shape},
                 {"dimensions", list_of(kernel.dimensions)}});
  }
  json["stages"] = list_of(kernel.stages);
  return json;
}

Json json_of(const Report& report) {
  Json json{{"version", 1},        {"name", report.name},   {"kind", report.kind},
            {"arch", report.arch}, {"notes", report.notes}, {"table_bytes", report.table_bytes}};
  if (report.input) {
    Json operands = Json::object();
    for (const OpReport& operand : report.operands)
      operands[operand.name] = {{"shape", operand.shape}, {"dtype", name_of(operand.dtype)}};
    json.update({{"sizes", report.sizes},
                 {"input", {{"shape", report.input->shape}, {"dtype", name_of(report.input->dtype)}}},
                 {"operands", operands},
                 {"ops", list_of(report.ops)},
                 {"outputs", list_of(report.outputs)},
                 {"workspace_bytes", report.workspace_bytes},
                 {"expected_us", report.microseconds()},
                 {"warnings", report.warnings},
                 {"relay", report.is_relay}});
  }
  if (!report.passes.empty()) json["passes"] = list_of(report.passes);
  Json& kernels = json["kernels"] = Json::array();
  for (const KernelReport& kernel : report.kernels)
    kernels.push_back(json_of(kernel, report.input.has_value()));
  return json;
}

}  // namespace

std::string to_json(const Report& report) { return json_of(report).dump() + '\n'; }

std::string to_html(const Report& report) {
  Json json = json_of(report);
  json["text"] = overview_text(report);
  for (size_t k = 0; k < report.kernels.size(); ++k) {
    Json& kernel = json["kernels"][k];
    kernel["text"] = facts_text(report, report.kernels[k]);
    for (size_t stage = 0; stage < report.kernels[k].stages.size(); ++stage)
      kernel["stages"][stage]["title"] = title_of(report.kernels[k].stages[stage].kind);
  }
  std::string data;
  // With no `<`, nothing in the data can end its element.
  for (const char c : json.dump()) data += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  constexpr std::string_view kHole = "REPORT_GOES_HERE";
  std::string page = kExplainPage;
  return page.replace(page.find(kHole), kHole.size(), data);
}

}  // namespace heddle::explain
