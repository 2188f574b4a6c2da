#include "generator/ir/sink.hpp"

#include <algorithm>
#include <numeric>

namespace heddle::ir {
namespace {

constexpr Id kUnused = -2;
constexpr Id kStays = -1;

/// For each instruction, the last store of the branch that it moves into, or `kStays`.
std::vector<Id> find_homes(const Function& function) {
  const std::vector<Instruction>& body = function.body;
  std::vector<Id> homes(body.size(), kUnused);
  std::vector<Id> loops{kStays};  // The `end_loop` of each that is open.
  std::vector<Id> loop_of(body.size());
  Id open = kStays;
  for (Id id = static_cast<Id>(body.size()) - 1; id >= 0; --id) {
    const Instruction& in = body[id];
    if (in.op == Op::end_loop) loops.push_back(id);
    if (in.op == Op::begin_loop) loops.pop_back();
    loop_of[id] = loops.back();
    if (in.op == Op::store && !is_unguarded(function, in)) {
      if (open == kStays || body[open].operands[1] != in.operands[1]) open = id;
      homes[id] = open;
      homes[in.operands[1]] = kStays;
    } else if (!is_pure(in.op)) {
      homes[id] = open = kStays;
    }
    if (homes[id] < 0 || in.pinned || loop_of[homes[id]] != loop_of[id]) homes[id] = kStays;
    for (const Id operand : in.operands)
      homes[operand] = homes[operand] == kUnused || homes[operand] == homes[id] ? homes[id] : kStays;
  }
  return homes;
}

}  // namespace

Function sink_into_guards(Function function) {
  const std::vector<Id> homes = find_homes(function);
  std::vector<Id> order(homes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Id id) { return homes[id] == kStays ? id : homes[id]; });

  constexpr Id kTrue = 0;
  std::vector<Instruction> body{{.op = Op::constant, .type = Type::boolean, .immediate = 1}};
  std::vector<Id> new_id(homes.size());
  Id open = kStays;
  for (const Id id : order) {
    if (homes[id] != open) {
      open = homes[id];
      body.push_back({.op = Op::begin_if, .operands = {new_id[function.body[open].operands[1]]}});
    }
    new_id[id] = static_cast<Id>(body.size());
    Instruction& in = body.emplace_back(std::move(function.body[id]));
    for (Id& operand : in.operands) operand = new_id[operand];
    if (in.op == Op::store && open != kStays) in.operands[1] = kTrue;
    if (id == open) {
      body.push_back({.op = Op::end_if});
      open = kStays;
    }
  }
  function.body = std::move(body);
  return function;
}

}  // namespace heddle::ir
