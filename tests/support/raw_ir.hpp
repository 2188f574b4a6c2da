// Writes IR one instruction at a time, with no sharing, folding or checks, so that tests can build wrong
// kernels.
#pragma once

#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "generator/ir/ir.hpp"

namespace heddle::test {

class RawKernel {
 public:
  using Id = ir::Id;
  using Op = ir::Op;
  using Type = ir::Type;

  explicit RawKernel(int threads, int shared_bytes = 0, int cluster_blocks = 1)
      : function{.name = "kernel",
                 .threads = threads,
                 .cluster_blocks = cluster_blocks,
                 .shared_bytes = shared_bytes} {}

  Id add(Op op, Type type = Type::none, std::vector<Id> operands = {}, std::int64_t immediate = 0) {
    function.body.push_back({op, type, std::move(operands), immediate});
    return static_cast<Id>(function.body.size()) - 1;
  }
  Id named(Id id, std::string text) {
    function.body[id].text = std::move(text);
    return id;
  }
  Id parameter(const ir::Parameter& parameter) {
    function.parameters.push_back(parameter);
    return add(Op::parameter, parameter.type, {}, std::ssize(function.parameters) - 1);
  }

  Id integer(std::int64_t value, Type type = Type::i32) { return add(Op::constant, type, {}, value); }
  Id real(double value, Type type) { return add(Op::constant, type, {}, std::bit_cast<std::int64_t>(value)); }
  Id thread() { return add(Op::thread, Type::i32); }
  Id block() { return add(Op::block, Type::i32); }
  /// Of an i32 and a constant.
  Id with(Op op, Id a, int b) {
    const bool compares = op >= Op::less && op <= Op::not_equal;
    return add(op, compares ? Type::boolean : Type::i32, {a, integer(b)});
  }
  Id global_thread() {
    return add(Op::add, Type::i32, {with(Op::multiply, block(), function.threads), thread()});
  }

  Id shared(int unit_bytes = 4) { return add(Op::shared, Type::pointer, {}, unit_bytes); }
  Id at(Id pointer, Id index) { return add(Op::advance, Type::pointer, {pointer, index}); }

  struct Access {
    std::int64_t offset = 0;
    int bytes = 4;
    Id guard = -1;  ///< By default always.
    ir::CacheHint hint = ir::CacheHint::normal;
    bool zeroed = false;
  };

  /// Returns the lanes.
  std::vector<Id> load(Id pointer, Type type, const Access& how) {
    const Id loaded = access(Op::load, type, {pointer}, how);
    std::vector<Id> lanes;
    for (int k = 0; k * bytes_of(type) < how.bytes; ++k) lanes.push_back(add(Op::lane, type, {loaded}, k));
    return lanes;
  }
  Id load(Id pointer) { return load(pointer, Type::i32, {0})[0]; }
  void store(Id pointer, std::vector<Id> lanes, const Access& how) {
    lanes.insert(lanes.begin(), pointer);
    access(Op::store, Type::none, std::move(lanes), how);
  }
  void store(Id pointer, Id value) { store(pointer, {value}, {0}); }

  void cluster_barrier() {
    add(Op::cluster_arrive);
    add(Op::cluster_wait);
  }

  ir::Function function;

 private:
  Id access(Op op, Type type, std::vector<Id> operands, const Access& how) {
    operands.insert(operands.begin() + 1, how.guard >= 0 ? how.guard : integer(1, Type::boolean));
    const Id id = add(op, type, std::move(operands), how.offset);
    function.body[id].bytes = how.bytes;
    function.body[id].hint = how.hint;
    function.body[id].zeroed = how.zeroed;
    return id;
  }
};

}  // namespace heddle::test
