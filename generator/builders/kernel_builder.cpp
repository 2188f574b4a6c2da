#include "generator/builders/kernel_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace heddle {

using ir::Op;
using ir::Type;
using ir::Value;

KernelBuilder::KernelBuilder(Team team, TablePool& tables) : team_(team), tables_(tables) {
  bind(team.thread(), ir_.add(Op::thread, Type::i32));
  const Value block = ir_.add(Op::block, Type::i32);
  bind(team.rank(), apply(Op::remainder, block, block.like(team.blocks)));
}

bool KernelBuilder::works_in_place() const {
  return std::ranges::any_of(built_.function.parameters, &ir::Parameter::aliased);
}

Value KernelBuilder::parameter(const std::string& key, const ir::Parameter& declaration,
                               const Argument& argument) {
  const auto [entry, is_new] = parameter_numbers_.emplace(key, built_.function.parameters.size());
  if (is_new) {
    built_.function.parameters.push_back(declaration);
    built_.launch.arguments.push_back(argument);
  }
  return ir_.add(Op::parameter, declaration.type, {}, entry->second);
}

Value KernelBuilder::size(const Size& size, Type type, const std::string& name) {
  const int bytes = ir::bytes_of(type);
  return parameter(fmt::format("size {} {}", bytes, size.to_string()), {name, type},
                   SizeArgument{size, bytes});
}

Value KernelBuilder::scalar(const ScalarArgument& scalar, const std::string& name) {
  return parameter(fmt::format("scalar {} {} {}", scalar.index, scalar.part, scalar.bytes),
                   {name, scalar.is_integer   ? Type::i64
                          : scalar.bytes == 4 ? Type::f32
                                              : Type::f64},
                   scalar);
}

Value KernelBuilder::pointer(const BufferArgument& buffer, const ir::Parameter& declaration) {
  const int epoch = buffer.role == BufferArgument::Role::table && !declaration.written ? table_epoch_ : 0;
  const std::string key =
      fmt::format("buffer {} {} {} {} {} {}", epoch, static_cast<int>(buffer.role), buffer.index,
                  buffer.plane, buffer.byte_offset.to_string(), declaration.written);
  return parameter(key, declaration, buffer);
}

void KernelBuilder::bind(const Index& variable, Value value) {
  if (variable.is_constant()) return;
  const std::string& name = variable.terms().front().atom->name;
  variables_[name] = value.named(name);
}

Value KernelBuilder::bound_value(const Atom& variable) const { return variables_.at(variable.name); }

Value KernelBuilder::place_in_grid() {
  const Value block = ir_.add(Op::block, Type::i32);
  return team_.blocks == 1 ? block : apply(Op::quotient, block, block.like(team_.blocks));
}

Value KernelBuilder::shared(int unit_bytes, int64_t bytes) {
  built_.function.shared_bytes =
      std::max(built_.function.shared_bytes, static_cast<int>(round_up(bytes, 16)));
  return ir_.add(Op::shared, Type::pointer, {}, unit_bytes);
}

const Condition* KernelBuilder::guard_of(Value value) const {
  const auto noted = guards_.find(value.id());
  return noted == guards_.end() ? nullptr : &noted->second;
}

BuiltKernel KernelBuilder::finish(const Size& teams) {
  built_.function.body = ir_.finish();
  built_.function.threads = built_.launch.threads = team_.threads;
  built_.function.cluster_blocks = built_.launch.cluster_blocks = team_.blocks;
  built_.launch.shared_bytes = built_.function.shared_bytes;
  built_.launch.blocks = teams * team_.blocks;
  return std::move(built_);
}

}  // namespace heddle
