#include "runtime/simulator/call.hpp"

#include <algorithm>
#include <deque>

namespace heddle::sim {
namespace {

/// A kernel whose first parameter points at all threads' arrays, where the function's points at one's own.
ir::Function as_kernel(ir::Function function, int items) {
  using ir::Op;
  using ir::Type;
  std::vector<ir::Instruction> body;
  const auto add = [&](ir::Instruction instruction) {
    body.push_back(std::move(instruction));
    return static_cast<ir::Id>(body.size() - 1);
  };
  const auto times = [&](ir::Id value, int factor) {
    return add({Op::multiply, Type::i32, {value, add({Op::constant, Type::i32, {}, factor})}});
  };
  const ir::Id block_start = times(add({Op::block, Type::i32}), function.threads);
  const ir::Id thread = add({Op::add, Type::i32, {block_start, add({Op::thread, Type::i32})}});
  const ir::Id own =
      add({Op::advance, Type::pointer, {add({Op::parameter, Type::pointer}), times(thread, items)}});

  std::vector<ir::Id> moved_to;
  for (ir::Instruction& in : function.body) {
    for (ir::Id& operand : in.operands) operand = moved_to[operand];
    moved_to.push_back(in.op == Op::parameter && in.immediate == 0 ? own : add(std::move(in)));
  }
  function.body = std::move(body);
  return function;
}

}  // namespace

Counters call(const device::Header& header, const device::Routine& routine, std::span<std::byte> arrays,
              const std::vector<KernelArgument>& arguments) {
  Allocation registers("v", Allocation::Use::registers, arrays.data(), std::ssize(arrays));
  registers.set(Allocation::kDefined, arrays.data(), std::ssize(arrays));
  std::vector<KernelArgument> all{KernelArgument::pointer(registers)};
  all.insert(all.end(), arguments.begin(), arguments.end());

  std::deque<Allocation> tables;
  for (const auto& [parameter, index] : routine.tables) {
    Allocation& copy = tables.emplace_back("a table", Allocation::Use::table, header.tables[index].bytes);
    std::ranges::copy(header.tables[index].data, copy.data());
    all.push_back(KernelArgument::pointer(copy));
  }
  const int64_t block_bytes = header.block_threads * header.items * routine.function.parameters[0].unit_bytes;
  return launch(as_kernel(routine.function, header.items), std::ssize(arrays) / block_bytes, all);
}

}  // namespace heddle::sim
