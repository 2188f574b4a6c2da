#include "generator/ir/print/types.hpp"

#include <algorithm>
#include <bit>

#include "generator/support/check.hpp"

namespace heddle::ir::print {
namespace {

Type lane_type(const Function& function, const Instruction& access) {
  return access.op == Op::load ? access.type : function.body[access.operands.back()].type;
}

}  // namespace

std::string scalar_type(Type type) {
  switch (type) {
    case Type::boolean: return "bool";
    case Type::i32: return "unsigned";
    case Type::i64: return "unsigned long long";
    case Type::f32: return "float";
    default: return "double";
  }
}

std::string vector_type(Type lane, int bytes) {
  ensure(bytes <= 16 && std::has_single_bit(static_cast<unsigned>(bytes)), "units and accesses fit a vector");
  if (bytes < 4) return bytes == 1 ? "unsigned char" : "unsigned short";
  if (bytes < bytes_of(lane)) return scalar_type(is_float(lane) ? Type::f32 : Type::i32);
  if (bytes == bytes_of(lane)) return scalar_type(lane);
  const std::string stem = is_float(lane) ? scalar_type(lane) : lane == Type::i32 ? "uint" : "ulonglong";
  return stem + std::to_string(bytes / bytes_of(lane));
}

std::string access_type(const Function& function, const Instruction& access) {
  return vector_type(lane_type(function, access), access.bytes);
}

Pointees::Pointees(const Function& function)
    : parameters_(function.parameters),
      starts_early_(function.starts_early),
      source_of_(function.body.size()),
      spaces_(function.body.size()) {
  struct Source {
    int unit_bytes;
    Type lane;
    bool is_const;
  };
  std::vector<Source> sources;
  sources.reserve(function.parameters.size());
  for (const Parameter& parameter : function.parameters) {
    sources.push_back({parameter.type == Type::pointer ? parameter.unit_bytes : 1,
                       parameter.unit_is_float ? Type::f32 : Type::i32, !parameter.written});
  }
  for (Id id = 0; id < std::ssize(function.body); ++id) {
    const Instruction& in = function.body[id];
    if (in.op == Op::load || in.op == Op::store) {
      sources[source_of_[in.operands[0]]].lane = lane_type(function, in);
    } else if (in.op == Op::parameter) {
      source_of_[id] = in.immediate;
    } else if (in.op == Op::shared) {
      source_of_[id] = sources.size();
      spaces_[id] = Space::shared;
      sources.push_back({static_cast<int>(in.immediate), Type::i32, false});
    } else if (in.type == Type::pointer) {
      source_of_[id] = source_of_[in.operands[in.op == Op::select ? 1 : 0]];
      if (in.op == Op::remote) spaces_[id] = Space::cluster;
      for (const Id operand : in.operands) spaces_[id] = std::max(spaces_[id], spaces_[operand]);
    }
  }
  for (const Source& source : sources) {
    sources_.push_back({vector_type(source.lane, source.unit_bytes), source.is_const, source.unit_bytes});
  }
}

std::string Pointees::declaration(std::size_t index, const std::string& name) const {
  const Parameter& parameter = parameters_[index];
  if (parameter.type != Type::pointer) return scalar_type(parameter.type) + " " + name;
  return sources_[index].pointer() + (parameter.aliased || starts_early_ ? " " : " __restrict__ ") + name;
}

}  // namespace heddle::ir::print
