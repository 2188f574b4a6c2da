#include "generator/device/header.hpp"

#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "generator/device/block_fft.hpp"
#include "generator/device/exchange_function.hpp"
#include "generator/device/index_function.hpp"
#include "generator/ir/print.hpp"
#include "generator/ir/print/body.hpp"
#include "generator/ir/print/text.hpp"
#include "heddle/error.hpp"

namespace heddle::device {
namespace {

std::string table_name(const spec::Spec& spec, int table) {
  return fmt::format("{}_table{}", spec.name, table);
}

template <class Number>
std::string table_entries(const Table& table, const char* format) {
  std::vector<Number> numbers(table.data.size() / sizeof(Number));
  std::memcpy(numbers.data(), table.data.data(), table.data.size());
  std::string text;
  std::string line = "   ";
  for (const Number number : numbers) {
    const std::string entry = fmt::format(fmt::runtime(format), number);
    if (line.size() + entry.size() > ir::print::kColumns) text += std::exchange(line, "   ") + '\n';
    line += entry;
  }
  return text + line + '\n';
}

std::string table_definition(const std::string& name, const Table& table, const ir::Parameter& pointer) {
  const auto define = [&](const char* type, const std::string& entries) {
    return fmt::format("\nalignas(16) static __device__ const {} {}[] = {{\n{}}};\n", type, name, entries);
  };
  if (!pointer.unit_is_float) return define("unsigned", table_entries<uint32_t>(table, " {},"));
  return pointer.unit_bytes == 4 ? define("float", table_entries<float>(table, " {:.8e}f,"))
                                 : define("double", table_entries<double>(table, " {:.16e},"));
}

std::string definition(const Routine& routine, const ir::print::Body& body, const spec::Spec& spec) {
  std::string text = "\n";
  for (const std::string& line : routine.function.description) text += ir::print::comment(line);
  const std::string head =
      fmt::format("__forceinline__ __device__ {} {}", routine.result_type, routine.function.name);
  text += ir::print::signature(head, routine.parameters) + " {\n";
  for (const auto& [parameter, value] : routine.initialisers)
    text += fmt::format("  {} = {};\n", body.parameters[parameter], value);
  for (const auto& [parameter, table] : routine.tables)
    text += fmt::format("  {} = {};\n", body.parameters[parameter], table_name(spec, table));
  return text + body.statements + "}\n";
}

/// The same header may be pasted twice, but another of the same name must not be hidden by it.
std::string include_guard(const std::string& name, std::string_view code) {
  uint64_t hash = 0;
  for (const char c : code) hash = mix_hash(hash, c);
  return fmt::format("HEDDLE_{}_{:08X}", name, hash >> 32);
}

}  // namespace

Header generate_header(const spec::Spec& spec, const Target& target) {
  if (const auto* exchange = std::get_if<spec::Exchange>(&spec.body))
    return exchange_header(spec.name, *exchange);
  if (const auto* fft = std::get_if<spec::BlockFft>(&spec.body))
    return block_fft_header(spec.name, *fft, target);
  return index_header(spec.name, std::get<spec::Pipeline>(spec.body), target);
}

std::string print_header(const Header& header, const spec::Spec& spec) {
  std::string contract;
  for (const std::string& paragraph : header.contract) contract += ir::print::comment(paragraph) + "//\n";

  std::string code = header.constants.empty() ? "" : "\n";
  for (const auto& [name, value] : header.constants)
    code += fmt::format("inline constexpr {} {} = {};\n", std::in_range<int>(value) ? "int" : "long long",
                        name, value);
  std::set<std::string> primitive_files;
  std::set<int> defined_tables;
  for (const Routine& routine : header.routines) {
    for (const auto& [parameter, table] : routine.tables) {
      if (!defined_tables.insert(table).second) continue;
      code += table_definition(table_name(spec, table), header.tables[table],
                               routine.function.parameters[parameter]);
    }
    ir::print::Body body = ir::print::print_body(routine.function, ir::print::Caller::device);
    code += definition(routine, body, spec);
    primitive_files.merge(body.primitive_files);
  }
  return ir::print::fill("header.cuh.in", {{"contract", contract},
                                           {"spec", ir::print::json_comment(spec.canonical)},
                                           {"guard", include_guard(spec.name, code)},
                                           {"primitives", ir::print_primitives(primitive_files)},
                                           {"code", code}});
}

std::string_view cpp_type(DType dtype) {
  constexpr std::array<std::string_view, kDTypes.size()> kNames{"signed char",
                                                                "unsigned char",
                                                                "short",
                                                                "unsigned short",
                                                                "int",
                                                                "unsigned",
                                                                "long long",
                                                                "unsigned long long",
                                                                "unsigned short",
                                                                "unsigned short",
                                                                "float",
                                                                "double",
                                                                "float2",
                                                                "double2",
                                                                "bool",
                                                                "unsigned",
                                                                "unsigned char",
                                                                "unsigned char"};
  return kNames[static_cast<int>(dtype)];
}

}  // namespace heddle::device
