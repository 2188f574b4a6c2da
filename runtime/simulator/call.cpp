#include "runtime/simulator/call.hpp"

#include <algorithm>
#include <deque>

namespace heddle::sim {
namespace {

/// A kernel whose first parameters point at all threads' arrays, where the function's point at one's own.
ir::Function as_kernel(ir::Function function, const std::vector<int>& array_items) {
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
  std::vector<ir::Id> own;
  for (const int items : array_items) {
    const ir::Id all = add({Op::parameter, Type::pointer, {}, std::ssize(own)});
    own.push_back(add({Op::advance, Type::pointer, {all, times(thread, items)}}));
  }

  std::vector<ir::Id> moved_to;
  for (ir::Instruction& in : function.body) {
    for (ir::Id& operand : in.operands) operand = moved_to[operand];
    moved_to.push_back(in.op == Op::parameter && in.immediate < std::ssize(own) ? own[in.immediate]
                                                                                : add(std::move(in)));
  }
  function.body = std::move(body);
  return function;
}

}  // namespace

Counters call(const device::Header& header, const device::Routine& routine,
              const std::vector<std::span<std::byte>>& arrays, const std::vector<KernelArgument>& arguments) {
  std::deque<Allocation> registers;
  std::vector<KernelArgument> all;
  for (const std::span<std::byte> array : arrays) {
    Allocation& own = registers.emplace_back(routine.function.parameters[all.size()].name,
                                             Allocation::Use::registers, array.data(), std::ssize(array));
    own.set(Allocation::kDefined, array.data(), std::ssize(array));
    all.push_back(KernelArgument::pointer(own));
  }
  all.insert(all.end(), arguments.begin(), arguments.end());

  std::deque<Allocation> tables;
  for (const auto& [parameter, index] : routine.tables) {
    Allocation& copy = tables.emplace_back("a table", Allocation::Use::table, header.tables[index].bytes);
    std::ranges::copy(header.tables[index].data, copy.data());
    all.push_back(KernelArgument::pointer(copy));
  }
  return launch(as_kernel(routine.function, routine.array_items),
                std::ssize(arrays.front()) / std::ssize(block_array(header, routine)), all);
}

std::vector<std::byte> block_array(const device::Header& header, const device::Routine& routine,
                                   size_t array) {
  return std::vector<std::byte>(header.block_threads * routine.array_items[array] *
                                routine.function.parameters[array].unit_bytes);
}

}  // namespace heddle::sim
