#include "runtime/compile/user_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "generator/device/header.hpp"
#include "generator/support/check.hpp"
#include "heddle/error.hpp"
#include "runtime/api/access.hpp"

namespace heddle::runtime {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// The number that follows the first `mark`, or `otherwise`.
int number_after(std::string_view text, std::string_view mark, int otherwise) {
  const size_t at = text.find(mark);
  if (at != kNowhere) std::from_chars(text.data() + at + mark.size(), text.data() + text.size(), otherwise);
  return otherwise;
}

std::string line_directive(std::string_view file_name) {
  std::string quoted;
  for (const char c : file_name) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  }
  return fmt::format("#line 1 \"{}\"\n", quoted);
}

/// A file that NVRTC read by itself would be missing from the cache's key, and a change to it go unnoticed.
void refuse_included_files(const KernelSource& source) {
  const char* const advice = "which the cache could not see change; put the text in the code";
  for (const std::string& option : source.options) {
    for (const char* flag : {"-I", "--include-path", "-include", "--pre-include"}) {
      if (option.starts_with(flag)) refuse(fmt::format("the option {} reads files, {}", option, advice));
    }
  }
  std::string code = source.code;
  std::erase_if(code, [](char c) { return c == ' ' || c == '\t'; });
  if (code.find("#include\"/") != kNowhere || code.find("#include</") != kNowhere) {
    refuse(fmt::format("{} includes a file, {}", source.file_name, advice));
  }
}

/// From, for instance, `.param .f32 name` or `.param .align 8 .b8 name[16]`.
KernelParameter parameter_from(std::string_view declaration) {
  if (const int count = number_after(declaration, "[", 0)) return {static_cast<size_t>(count)};
  for (const char* type : {" .f", " .u", " .s", " .b"}) {
    if (const int bits = number_after(declaration, type, 0)) {
      using enum KernelArgument::Kind;
      const KernelArgument::Kind kind = type[2] == 'f' ? floating : type[2] == 'b' ? other : integer;
      return {static_cast<size_t>(bits / 8), kind};
    }
  }
  throw Error(ErrorKind::internal, fmt::format("cannot read the PTX parameter '{}'", declaration));
}

}  // namespace

CompiledKernel compile_user_kernel(Compiler& compiler, const KernelSource& source, const Target& target) {
  if (source.entry.empty()) refuse("a kernel's source needs an entry: the name of its __global__ function");
  refuse_included_files(source);
  CompiledKernel kernel;
  std::string code;
  std::set<std::string> names;
  for (const Spec& given : source.specs) {
    const spec::Spec spec = parse(given);
    if (!names.insert(spec.name).second) refuse(fmt::format("two specs are named '{}'", spec.name));
    const device::Header header = device::generate_header(spec, target);
    for (const auto& [name, value] : header.constants) {
      if (std::in_range<int>(value)) kernel.constants[name] = static_cast<int>(value);
    }
    code += line_directive(spec.name + ".cuh") + device::print_header(header, spec);
  }
  code += line_directive(source.file_name) + source.code;
  kernel.binary = compiler.compile({code, source.options, source.file_name, source.entry}, target.arch);
  parameters_of(kernel.binary->ptx, kernel.binary->symbol);
  return kernel;
}

std::vector<KernelParameter> parameters_of(std::string_view ptx, const std::string& symbol) {
  const size_t entry = ptx.find(".entry " + symbol + "(");
  if (entry == kNowhere) refuse(fmt::format("'{}' is no __global__ function", symbol));
  std::string_view list = ptx.substr(entry, ptx.find(')', entry) - entry);
  std::vector<KernelParameter> parameters;
  for (size_t at = list.find(".param "); at != kNowhere; at = list.find(".param ", 1)) {
    list.remove_prefix(at);
    parameters.push_back(parameter_from(list.substr(0, list.find(','))));
  }
  return parameters;
}

}  // namespace heddle::runtime
