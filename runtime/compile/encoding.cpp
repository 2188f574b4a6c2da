#include "runtime/compile/encoding.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "generator/support/check.hpp"

namespace heddle::runtime {
namespace {

using cache::Damaged;
using cache::Reader;
using cache::Writer;
using Role = BufferArgument::Role;

// An enumerator is stored as its place in one of these lists, which may only grow at their ends.
constexpr std::array kFunctions{Size::Function::name,          Size::Function::floor_div,
                                Size::Function::floor_mod,     Size::Function::min,
                                Size::Function::max,           Size::Function::divider_multiplier,
                                Size::Function::divider_shift, Size::Function::abbreviation};
constexpr std::array kRoles{Role::input, Role::output, Role::operand, Role::workspace, Role::table};
enum ArgumentTag { kBufferTag, kSizeTag, kScalarTag, kIntegerScalarTag };

template <class Codes>
int64_t code_of(const Codes& codes, typename Codes::value_type value) {
  const auto place = std::ranges::find(codes, value);
  ensure(place != codes.end(), "every enumerator of a recipe has a stored code");
  return place - codes.begin();
}

template <class Codes>
auto read_code(Reader& in, const Codes& codes) {
  return codes[in.integer_in(0, std::ssize(codes) - 1)];
}

/// Those that a launch has had so far. A formula is stored only where its abbreviation first occurs.
using Abbreviations = std::map<std::string, Size>;

void write_size(Writer& out, const Size& size, Abbreviations& known) {
  out.integer(std::ssize(size.terms()));
  for (const Size::Term& term : size.terms()) {
    out.integer(term.coefficient).integer(std::ssize(term.factors));
    for (const Size::Factor& factor : term.factors) {
      out.integer(code_of(kFunctions, factor.function));
      if (factor.arguments.empty()) out.text(factor.text);
      if (factor.meaning && known.try_emplace(factor.text).second)
        write_size(out, factor.meaning->formula, known);
      for (const Size& argument : factor.arguments) write_size(out, argument, known);
    }
  }
}

Size read_size(Reader& in, Abbreviations& known, int depth = 0) {
  // Far above what the generator writes; they keep a hostile file from costing much.
  constexpr int kMaxDepth = 512;
  constexpr int kMaxTerms = 1024;
  constexpr int kMaxFactors = 256;
  const auto read_inner = [&] { return read_size(in, known, depth + 1); };
  const auto read_factor = [&] {
    const Size::Function function = read_code(in, kFunctions);
    if (function == Size::Function::name) return Size::named(std::string(in.text()));
    if (function == Size::Function::abbreviation) {
      const std::string name(in.text());
      if (!known.contains(name)) known.emplace(name, Size::abbreviation(name, read_inner()));
      return known.at(name);
    }
    const Size first = read_inner();
    return Size::call(function, first, read_inner());
  };
  if (depth > kMaxDepth) throw Damaged("it holds a size that is nested too deeply");
  Size sum;
  for (int terms = in.integer_in(0, kMaxTerms); terms > 0; --terms) {
    Size product = in.integer();
    for (int factors = in.integer_in(0, kMaxFactors); factors > 0; --factors) {
      const Size factor = read_factor();
      if (product.terms().size() * factor.terms().size() > kMaxTerms)
        throw Damaged("it holds too long a size");
      product = product * factor;
    }
    sum = sum + product;
  }
  return sum;
}

void write_argument(Abbreviations& known, Writer& out, const Argument& argument) {
  std::visit(Overloaded{[&](const BufferArgument& buffer) {
                          out.integer(kBufferTag).integer(code_of(kRoles, buffer.role));
                          write_size(out.integer(buffer.index).integer(buffer.plane), buffer.byte_offset,
                                     known);
                        },
                        [&](const SizeArgument& size) {
                          write_size(out.integer(kSizeTag), size.value, known);
                          out.integer(size.bytes);
                        },
                        [&](const ScalarArgument& scalar) {
                          out.integer(scalar.is_integer ? kIntegerScalarTag : kScalarTag);
                          out.integer(scalar.index).integer(scalar.part).integer(scalar.bytes);
                        }},
             argument);
}

// The readers rely on the items of a braced list being evaluated in order.
Argument read_argument(Abbreviations& known, Reader& in) {
  const int tag = in.integer_in(kBufferTag, kIntegerScalarTag);
  switch (tag) {
    case kBufferTag:
      return BufferArgument{read_code(in, kRoles), in.integer_in(0), in.integer_in(0, 1),
                            read_size(in, known)};
    case kSizeTag: return SizeArgument{read_size(in, known), in.integer_in(4, 8)};
    default:
      return ScalarArgument{in.integer_in(0), in.integer_in(0, 1), in.integer_in(4, 8),
                            tag == kIntegerScalarTag};
  }
}

void write_launch(Writer& out, const KernelLaunch& launch) {
  Abbreviations known;
  write_size(out.integer(launch.kernel).text(launch.entry), launch.blocks, known);
  out.integer(launch.threads).integer(launch.cluster_blocks).integer(launch.shared_bytes);
  out.list(launch.arguments, std::bind_front(write_argument, std::ref(known)))
      .integer(launch.starts_early ? 1 : 0);
}

KernelLaunch read_launch(int version, Reader& in) {
  Abbreviations known;
  return {.kernel = in.integer_in(0),
          .entry = std::string(in.text()),
          .blocks = read_size(in, known),
          .threads = in.integer_in(1),
          .cluster_blocks = in.integer_in(1),
          .shared_bytes = in.integer_in(0),
          .arguments = in.list(std::bind_front(read_argument, std::ref(known))),
          .starts_early = version > 1 && in.integer_in(0, 1) == 1};
}

void write_table(Writer& out, const Table& table) {
  out.integer(table.bytes).text({reinterpret_cast<const char*>(table.data.data()), table.data.size()});
}

Table read_table(Reader& in) {
  const int64_t bytes = in.integer();
  const auto data = std::as_bytes(std::span<const char>(in.text()));
  if (bytes < std::ssize(data)) throw Damaged("it holds a table that overflows");
  return {bytes, {data.begin(), data.end()}};
}

void write_requirement(Writer& out, const SizeRequirement& requirement) {
  out.text(requirement.name)
      .integer(requirement.least)
      .integer(requirement.most)
      .integer(requirement.multiple);
}

SizeRequirement read_requirement(Reader& in) {
  SizeRequirement requirement{std::string(in.text()), in.integer(), in.integer(), in.integer()};
  if (requirement.multiple < 1) throw Damaged("it asks for a multiple of less than 1");
  return requirement;
}

void check_references(const CompiledProgram& program, const std::vector<KernelLaunch>& launches) {
  for (const KernelLaunch& launch : launches) {
    if (launch.kernel >= std::ssize(program.kernels)) throw Damaged("it launches a kernel that it lacks");
    for (const Argument& argument : launch.arguments) {
      const auto* buffer = std::get_if<BufferArgument>(&argument);
      if (buffer != nullptr && buffer->role == Role::table &&
          buffer->index >= std::ssize(program.recipe.tables)) {
        throw Damaged("it binds a table that it lacks");
      }
    }
  }
}

}  // namespace

void write_binary(Writer& out, const Binary& binary) {
  const Resources& needs = binary.resources;
  out.integer(binary.arch).text(binary.cubin).text(binary.ptx).text(binary.symbol).text(binary.warnings);
  out.integer(needs.registers).integer(needs.local_bytes).integer(needs.spill_bytes);
  out.integer(needs.static_shared_bytes);
}

std::shared_ptr<const Binary> read_binary(Reader& in) {
  const auto text = [&] { return std::string(in.text()); };
  const auto count = [&] { return in.integer_in(0); };
  return std::make_shared<const Binary>(
      Binary{count(), text(), text(), text(), text(), {count(), count(), count(), count()}});
}

void write_program(Writer& out, const CompiledProgram& program) {
  const Recipe& recipe = program.recipe;
  out.list(recipe.size_requirements, write_requirement).integer(recipe.pointer_alignment);
  out.list(recipe.tables, write_table).list(recipe.setup, write_launch).integer(recipe.setup_workspace_bytes);
  Abbreviations known;
  write_size(out.list(recipe.launches, write_launch), recipe.workspace_bytes, known);
  out.list(program.kernels, [](Writer& to, const auto& binary) { write_binary(to, *binary); });
}

CompiledProgram read_program(Reader& in, int version) {
  CompiledProgram program;
  Recipe& recipe = program.recipe;
  recipe.size_requirements = in.list(read_requirement);
  recipe.pointer_alignment = in.integer_in(1);
  recipe.tables = in.list(read_table);
  recipe.setup = in.list(std::bind_front(read_launch, version));
  recipe.setup_workspace_bytes = in.integer();
  recipe.launches = in.list(std::bind_front(read_launch, version));
  Abbreviations known;
  recipe.workspace_bytes = read_size(in, known);
  program.kernels = in.list(read_binary);
  check_references(program, recipe.setup);
  check_references(program, recipe.launches);
  return program;
}

}  // namespace heddle::runtime
