#include "runtime/simulator/decode.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <span>

#include "runtime/simulator/validate.hpp"

namespace heddle::sim {
namespace {

using ir::Id;
using ir::Instruction;
using ir::Op;
using ir::Type;

constexpr int kMostLanes = 4;

std::int64_t constant_bits(const Instruction& in) {
  if (in.type == Type::boolean) return in.immediate != 0 ? 1 : 0;
  if (in.type != Type::f32) return in.immediate;
  return std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(in.immediate)));
}

/// Until `assign_columns`, steps name values: `kMostLanes * id + lane`.
class Decoder {
 public:
  Decoder(const ir::Function& function, const std::vector<std::uint64_t>& arguments)
      : function_(function), body_(function.body), arguments_(arguments), unit_bytes_(body_.size()) {
    code_.narrowest_access.assign(function.parameters.size() + 1, kWidestAccess);
    code_.instructions.reserve(body_.size());
  }

  Code run() {
    for (Id id = 0; id < std::ssize(body_); ++id) {
      const Instruction& in = body_[id];
      if (in.op == Op::carry) {
        note_carry(id, in);
      } else if (in.op == Op::end_loop) {
        close_loop(id);
      } else if (in.op != Op::lane && in.op != Op::comment) {
        add_step(id, in);
      }
    }
    find_narrowest_accesses();
    assign_columns();
    return std::move(code_);
  }

 private:
  static constexpr int kUnused = -1;

  [[nodiscard]] int value_of(Id id) const {
    const Instruction& in = body_[id];
    return in.op == Op::lane ? kMostLanes * in.operands[0] + static_cast<int>(in.immediate) : kMostLanes * id;
  }

  static Decoded step_of(Id id, Op op, std::initializer_list<int> operands = {}) {
    Decoded step{.id = id, .op = op};
    step.operands.fill(kUnused);
    step.results.fill(kUnused);
    std::ranges::copy(operands, step.operands.begin());
    return step;
  }

  /// A select with no condition copies its last operand.
  void add_copy(Id id, Id source) {
    Decoded step = step_of(id, Op::select, {kUnused, kUnused, value_of(source)});
    step.results[0] = kMostLanes * id;
    name_value(step, Op::select, body_[source].type);
    code_.instructions.push_back(step);
  }

  void add_step(Id id, const Instruction& in) {
    if (in.op == Op::carried) return add_copy(id, in.operands[0]);
    Decoded step = step_of(id, in.op);
    step.immediate = in.immediate;
    auto* operand = step.operands.data();
    if (in.op == Op::phi) *operand++ = last_condition_;
    for (const Id source : in.operands) *operand++ = value_of(source);

    if (in.type == Type::pointer) unit_bytes_[id] = unit_of(in);
    specialise(step, in);
    if (in.type != Type::none && in.op != Op::store) {
      for (int lane = 0; lane < step.lanes; ++lane) step.results[lane] = kMostLanes * id + lane;
    }
    code_.instructions.push_back(step);
  }

  [[nodiscard]] int unit_of(const Instruction& in) const {
    if (in.op == Op::parameter) return function_.parameters[in.immediate].unit_bytes;
    if (in.op == Op::shared) return static_cast<int>(in.immediate);
    return unit_bytes_[in.operands[in.op == Op::select ? 1 : 0]];
  }

  void specialise(Decoded& step, const Instruction& in) {
    const Type last = in.operands.empty() ? Type::none : body_[in.operands.back()].type;
    switch (in.op) {
      case Op::constant: step.immediate = constant_bits(in); return name_value(step, Op::constant, in.type);
      case Op::parameter:
        step.immediate = static_cast<std::int64_t>(arguments_[in.immediate]);
        return name_value(step, Op::constant, in.type);
      case Op::phi: return name_value(step, Op::select, in.type);
      case Op::load:
      case Op::store:
        step.lanes = std::max(1, in.bytes / bytes_of(in.op == Op::load ? in.type : last));
        step.immediate *= unit_bytes_[in.operands[0]];
        return;
      case Op::prefetch: step.immediate = 0; return;
      case Op::begin_if:
      case Op::begin_else:
      case Op::end_if: return link_branch(step);
      case Op::begin_loop: loops_.push_back(static_cast<int>(code_.instructions.size())); return note_depth();
      case Op::advance: step.immediate = unit_bytes_[step.id]; break;
      case Op::shared:
      case Op::confine:
      case Op::bitcast:
      case Op::low_word:
      case Op::high_word:
      case Op::join_words: step.counted = false; break;
      default: break;
    }
    step.compute = column_function(in.op, in.type, last);
  }

  static void name_value(Decoded& step, Op like, Type type) {
    step.compute = column_function(like, type, type);
    step.counted = false;
  }

  void link_branch(Decoded& step) {
    const auto here = static_cast<int>(code_.instructions.size());
    step.counted = false;
    if (step.op == Op::begin_if) {
      branches_.push_back({here, step.operands[0]});
      return note_depth();
    }
    code_.instructions[branches_.back().start].immediate = here;
    branches_.back().start = here;
    if (step.op == Op::begin_else) return;
    last_condition_ = branches_.back().condition;
    branches_.pop_back();
  }

  void note_depth() {
    code_.depth = std::max(code_.depth, static_cast<int>(branches_.size() + loops_.size()));
  }

  /// A source that is itself carried is set aside, since it may be assigned first.
  void note_carry(Id id, const Instruction& in) {
    const Id source = in.operands[1];
    const bool changes = body_[source].op == Op::carried;
    if (changes) add_copy(id, source);
    carries_.push_back(step_of(id, Op::carry, {value_of(in.operands[0]), value_of(changes ? id : source)}));
    carries_.back().counted = false;
  }

  void close_loop(Id id) {
    std::vector<Decoded>& steps = code_.instructions;
    steps.insert(steps.end(), carries_.begin(), carries_.end());
    carries_.clear();
    const int start = loops_.back();
    loops_.pop_back();
    steps.push_back(step_of(id, Op::end_loop, {steps[start].operands[0], steps[start].results[0]}));
    steps.back().immediate = start;
    steps[start].immediate = std::ssize(steps) - 1;
    for (const Decoded& step : std::span(steps).subspan(start + 1)) {
      steps[start].in_unison |= step.op >= Op::shuffle && step.op <= Op::cluster_wait;
      for (const int value : step.operands) {
        if (value != kUnused && value < steps[start].results[0]) held_until_[id].push_back(value);
      }
    }
  }

  /// Each access passes its size back through the pointers that it came from.
  void find_narrowest_accesses() {
    std::vector<int> narrowest(body_.size(), kWidestAccess);
    const auto lower = [](int& bytes, int to) { bytes = std::min(bytes, to); };
    for (Id id = static_cast<Id>(body_.size()) - 1; id >= 0; --id) {
      const Instruction& in = body_[id];
      if (in.op == Op::parameter) lower(code_.narrowest_access[in.immediate], narrowest[id]);
      if (in.op == Op::shared) lower(code_.narrowest_access.back(), narrowest[id]);
      const bool access = in.op == Op::load || in.op == Op::store;
      for (const Id source : in.operands) {
        if (body_[source].type == Type::pointer) lower(narrowest[source], access ? in.bytes : narrowest[id]);
      }
    }
  }

  void assign_columns() {
    std::vector<int> uses(kMostLanes * body_.size());
    for (const Decoded& step : code_.instructions) {
      for (const int value : step.operands) {
        if (value != kUnused) ++uses[value];
      }
    }
    for (const auto& loop : held_until_) {
      for (const int value : loop.second) ++uses[value];
    }
    std::vector<int> column_of(uses.size());
    std::vector<int> spare;
    const auto release = [&](int value) {
      if (value != kUnused && --uses[value] == 0) spare.push_back(column_of[value]);
    };
    for (Decoded& step : code_.instructions) {
      // Results get their columns before the operands give theirs up, so that no step works in place.
      for (const int value : step.results) {
        if (value == kUnused) break;
        if (spare.empty()) spare.push_back(code_.columns++);
        column_of[value] = spare.back();
        spare.pop_back();
      }
      for (int& value : step.results) {
        if (value != kUnused && uses[value] == 0) spare.push_back(column_of[value]);
        value = value == kUnused ? 0 : column_of[value];
      }
      for (int& value : step.operands) {
        release(value);
        value = value == kUnused ? 0 : column_of[value];
      }
      if (step.op == Op::end_loop) std::ranges::for_each(held_until_[step.id], release);
    }
  }

  struct Branch {
    int start;
    int condition;
  };

  const ir::Function& function_;
  const std::vector<Instruction>& body_;
  const std::vector<std::uint64_t>& arguments_;
  std::vector<int> unit_bytes_;
  std::vector<Branch> branches_;
  std::vector<int> loops_;  ///< The first step of each that is open.
  std::vector<Decoded> carries_;
  /// For each `end_loop`, the values from before the loop that every turn needs again.
  std::map<Id, std::vector<int>> held_until_;
  int last_condition_ = kUnused;
  Code code_;
};

}  // namespace

Code decode(const ir::Function& function, const std::vector<std::uint64_t>& arguments) {
  validate(function);
  return Decoder(function, arguments).run();
}

}  // namespace heddle::sim
