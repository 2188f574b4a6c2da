// Writes a function's statements, in the order of its instructions.
//
// A value gets a variable if it has a name, several uses or a long expression, or if it crosses into
// another stage, a loop or the next turn. Any other is written where it is used. Loads and stores that follow
// each other under one guard share an `if`: the pure statements among them move before it, or after it if
// they need what it loads.
#include "generator/ir/print/body.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "generator/ir/confinement.hpp"
#include "generator/ir/print/expression.hpp"
#include "generator/ir/print/text.hpp"

namespace heddle::ir::print {
namespace {

constexpr Id kNextTurn = INT32_MAX;
constexpr std::size_t kLongestInline = 40;
constexpr std::size_t kLongestInlineAddress = 60;

class Printer {
 public:
  Printer(const Function& function, Caller caller)
      : function_(function), caller_(caller), body_(function.body), values_(function), facts_(body_.size()) {}

  Body run() {
    find_uses();
    Body printed;
    for (std::size_t k = 0; k < function_.parameters.size(); ++k) {
      parameter_names_.push_back(names_.unique(function_.parameters[k].name));
      printed.parameters.push_back(values_.pointees().declaration(k, parameter_names_.back()));
    }
    for (Id id = 0; id < std::ssize(body_); ++id) {
      if (facts_[id].uses > 0) print(id, body_[id]);
      printed.uses_shared |= facts_[id].uses > 0 && body_[id].op == Op::shared;
    }
    close_run();
    printed.statements = std::move(text_);
    printed.primitive_files = values_.primitive_files();
    return printed;
  }

 private:
  struct Facts {
    int uses = 0;
    bool crosses_stages = false;
    bool inlined = false;
    int needs_run = -1;  ///< The latest run of accesses that it depends on.
    Id end = 0;          ///< Of a `begin_if`.
  };

  /// Accesses under one guard, and the statements that have to wait for them.
  struct Run {
    Id guard;
    std::vector<std::string> accesses;
    std::string after;
  };

  void find_uses() {
    std::vector<Id> branch_ends;
    Id next_stage = static_cast<Id>(body_.size());
    std::vector<Id> last_use(body_.size());
    for (Id id = next_stage - 1; id >= 0; --id) {
      const Instruction& in = body_[id];
      Facts& facts = facts_[id];
      if (in.op == Op::comment || in.op == Op::begin_loop) next_stage = id;
      if (in.op == Op::carry) last_use[in.operands[1]] = kNextTurn;
      if (in.op == Op::end_if) branch_ends.push_back(id);
      if (in.op == Op::begin_if) {
        facts.end = branch_ends.back();
        branch_ends.pop_back();
      }
      facts.crosses_stages = last_use[id] > next_stage;
      if (has_effect(in) || in.op == Op::store) facts.uses = 1;
      for (const Id operand : in.operands) {
        if (facts.uses == 0) break;
        ++facts_[operand].uses;
        last_use[operand] = std::max(last_use[operand], id);
      }
    }
  }

  [[nodiscard]] std::size_t depth() const { return 1 + branches_.size() + loops_; }

  [[nodiscard]] std::string indented(const std::string& statement) const {
    return std::string(2 * depth(), ' ') + statement + "\n";
  }

  /// A statement that nothing may move across.
  void statement(const std::string& code) {
    close_run();
    text_ += indented(code);
  }

  void print(Id id, const Instruction& in) {
    for (const Id operand : in.operands) {
      facts_[id].needs_run = std::max(facts_[id].needs_run, facts_[operand].needs_run);
    }
    switch (in.op) {
      case Op::constant: return values_.bind(id, values_.compute(id));
      case Op::parameter: return values_.bind(id, {parameter_names_[in.immediate]});
      case Op::thread: return define(id, {thread_index()});
      case Op::sin:
      case Op::cos: return print_sine(id, in);
      case Op::load: return print_load(id, in);
      case Op::lane: return print_lane(id, in);
      case Op::store: return print_store(id, in);
      case Op::prefetch:
      case Op::signal:
      case Op::await: return guarded(id, values_.effect(id));
      case Op::warp_barrier:
      case Op::block_barrier:
      case Op::cluster_arrive:
      case Op::cluster_wait: return statement(values_.effect(id));
      case Op::begin_if: return open_branch(id, in);
      case Op::begin_else:
      case Op::end_if: return close_branch(in.op);
      case Op::phi: return;
      case Op::carried: return print_carried(id, in);
      case Op::begin_loop: return open_loop(id);
      case Op::carry: return note_carry(in);
      case Op::end_loop: return close_loop();
      case Op::result: return statement("return " + values_[in.operands[0]].code + ";");
      case Op::comment: return print_comment(id, in);
      default: return print_value(id, in);
    }
  }

  std::string thread_index() {
    if (caller_ == Caller::host) return "threadIdx.x";
    return values_.primitive("thread_index", function_.threads == 32 ? "lane_index" : "thread_index") + "()";
  }

  void print_comment(Id id, const Instruction& in) {
    close_run();
    const bool continues = id > 0 && body_[id - 1].op == Op::comment;
    if (!continues && !text_.empty() && !text_.ends_with("{\n")) text_ += '\n';
    text_ += comment(in.text, 2 * static_cast<int>(depth()));
  }

  void print_value(Id id, const Instruction& in) {
    Text text = values_.compute(id);
    Facts& facts = facts_[id];
    // A shuffle must stay where all lanes reach it.
    const bool movable =
        in.op != Op::shuffle && in.op != Op::shuffle_xor && in.op != Op::block && in.op != Op::shared;
    facts.inlined = movable && facts.uses == 1 && !facts.crosses_stages && in.text.empty() &&
                    text.code.size() <= (in.op == Op::advance ? kLongestInlineAddress : kLongestInline);
    if (facts.inlined) return values_.bind(id, std::move(text));
    define(id, text);
  }

  std::string name_for(Id id) {
    const Instruction& in = body_[id];
    if (!in.text.empty()) return names_.unique(in.text);
    if (in.op == Op::thread || in.op == Op::block)
      return names_.unique(in.op == Op::thread ? "thread" : "block");
    if (in.op == Op::shared) return names_.unique("tile");
    if (in.op == Op::begin_loop) return names_.unique("turn");
    if (in.op == Op::load) return names_.numbered("in");
    if (in.type == Type::pointer || in.type == Type::boolean)
      return names_.numbered(in.type == Type::pointer ? "p" : "c");
    return names_.numbered(is_float(in.type) ? "x" : "i");
  }

  [[nodiscard]] bool waits_for_run(Id id) const { return run_ && facts_[id].needs_run == runs_; }

  void pure_statement(Id id, const std::string& code) {
    (waits_for_run(id) ? run_->after : text_) += indented(code);
  }

  void define(Id id, const Text& value) {
    const std::string name = name_for(id);
    const std::string type =
        body_[id].type == Type::pointer ? values_.type_of(id) + " const" : "const " + values_.type_of(id);
    pure_statement(id, fmt::format("{} {} = {};", type, name, value.code));
    values_.bind(id, {name});
  }

  /// The sine and the cosine come as a pair, which adjacent instructions share.
  void print_sine(Id id, const Instruction& in) {
    if (last_sine_ != id - 1 || !share_a_reduction(body_[last_sine_], in)) {
      sine_pair_ = names_.numbered("cis");
      pure_statement(
          id, fmt::format("const {}2 {} = {};", values_.type_of(id), sine_pair_, values_.compute(id).code));
    }
    last_sine_ = id;
    values_.bind(id, {sine_pair_ + (in.op == Op::cos ? ".x" : ".y")});
  }

  /// Where an access goes, as a pointer to what it moves and as the thing pointed at.
  struct Place {
    std::string pointer;
    std::string object;
  };

  [[nodiscard]] Place place_of(const Instruction& in) const {
    const Id base = in.operands[0];
    const Pointee& pointee = values_.pointees().of_value(base);
    Text pointer = values_[base];
    if (in.immediate != 0) {
      pointer = {fmt::format("{} {} {}", pointer.at(Binding::sum), in.immediate < 0 ? '-' : '+',
                             std::abs(in.immediate)),
                 Binding::sum};
    }
    if (const std::string type = access_type(function_, in); type != pointee.element) {
      const std::string cast =
          fmt::format("({}){}", Pointee{type, pointee.is_const}.pointer(), pointer.at(Binding::prefix));
      return {cast, "*" + cast};
    }
    if (in.immediate == 0 && body_[base].op == Op::advance && facts_[base].inlined) {
      const auto& parts = body_[base].operands;
      return {pointer.code,
              fmt::format("{}[{}]", values_[parts[0]].at(Binding::primary), values_.index(parts[1]).code)};
    }
    return {pointer.code, fmt::format("{}[{}]", values_[base].at(Binding::primary), in.immediate)};
  }

  [[nodiscard]] bool is_shared(const Instruction& access) const {
    return values_.pointees().space_of(access.operands[0]) != Space::global;
  }

  [[nodiscard]] CacheHint hint_of(const Instruction& access) const {
    return is_shared(access) ? CacheHint::normal : access.hint;
  }

  void print_load(Id id, const Instruction& in) {
    const Place place = place_of(in);
    std::string value = place.object;
    switch (hint_of(in)) {
      case CacheHint::normal: break;
      case CacheHint::read_only: value = "__ldg(" + place.pointer + ")"; break;
      case CacheHint::streaming: value = "__ldcs(" + place.pointer + ")"; break;
    }
    const std::string name = name_for(id);
    const std::string type = in.bytes < 4 ? "unsigned" : access_type(function_, in);
    values_.bind(id, {name});
    if (is_unguarded(function_, in)) return statement(fmt::format("const {} {} = {};", type, name, value));
    guarded(id, fmt::format("{} = {};", name, value));
    text_ += indented(fmt::format("{} {}{{}};", type, name));
    facts_[id].needs_run = runs_;
  }

  void print_lane(Id id, const Instruction& in) {
    const Id load = in.operands[0];
    const bool is_vector = body_[load].bytes > bytes_of(in.type);
    const Text lane{values_[load].code + (is_vector ? std::string{'.', "xyzw"[in.immediate]} : "")};
    in.text.empty() ? values_.bind(id, lane) : define(id, lane);
  }

  void print_store(Id id, const Instruction& in) {
    const std::string type = access_type(function_, in);
    std::string value;
    for (std::size_t k = 2; k < in.operands.size(); ++k)
      value += (k > 2 ? ", " : "") + values_[in.operands[k]].code;
    if (in.operands.size() > 3) value = fmt::format("{}{{{}}}", type, value);
    if (in.bytes < 4) value = fmt::format("({}){}", type, values_[in.operands[2]].at(Binding::prefix));
    const Place place = place_of(in);
    if (in.adds) {
      const char* cast = is_float(body_[in.operands[2]].type) ? "" : "(unsigned long long*)";
      return guarded(id, fmt::format("atomicAdd({}({}), {});", cast, place.pointer, value));
    }
    if (hint_of(in) == CacheHint::streaming)
      return guarded(id, fmt::format("__stcs({}, {});", place.pointer, value));
    // A device function's pointers need not be global.
    const bool is_global_vector = in.operands.size() > 3 && caller_ == Caller::host && !is_shared(in);
    guarded(id, is_global_vector
                    ? fmt::format("{}({}, {});", values_.primitive("store", "store"), place.pointer, value)
                    : fmt::format("{} = {};", place.object, value));
  }

  void guarded(Id id, const std::string& access) {
    if (is_unguarded(function_, body_[id])) return statement(access);
    const Id guard = body_[id].operands[1];
    if (run_ && (run_->guard != guard || waits_for_run(id))) close_run();
    if (!run_) run_ = Run{guard};
    run_->accesses.push_back(access);
  }

  void close_run() {
    if (!run_) return;
    const std::string head = "if (" + values_[run_->guard].code + ") ";
    if (run_->accesses.size() == 1 && indented(head + run_->accesses[0]).size() <= kColumns) {
      text_ += indented(head + run_->accesses[0]);
    } else {
      text_ += indented(head + "{");
      for (const std::string& access : run_->accesses) text_ += indented("  " + access);
      text_ += indented("}");
    }
    text_ += run_->after;
    run_.reset();
    ++runs_;
  }

  struct Branch {
    std::vector<Id> phis;
    bool in_else = false;
  };

  void open_branch(Id id, const Instruction& in) {
    Branch branch;
    for (Id phi = facts_[id].end + 1; phi < std::ssize(body_) && body_[phi].op == Op::phi; ++phi) {
      if (facts_[phi].uses == 0) continue;
      branch.phis.push_back(phi);
      values_.bind(phi, {name_for(phi)});
      statement(fmt::format("{} {};", values_.type_of(phi), values_[phi].code));
    }
    statement("if (" + values_[in.operands[0]].code + ") {");
    branches_.push_back(std::move(branch));
  }

  void close_branch(Op op) {
    close_run();
    const bool was_else = branches_.back().in_else;
    for (const Id phi : branches_.back().phis) {
      statement(fmt::format("{} = {};", values_[phi].code,
                            values_.matching(body_[phi].operands[was_else], phi).code));
    }
    Branch branch = std::move(branches_.back());
    branches_.pop_back();
    if (op == Op::end_if && (was_else || branch.phis.empty())) return statement("}");
    statement("} else {");
    branch.in_else = true;
    branches_.push_back(std::move(branch));
    if (op == Op::end_if) close_branch(op);
  }

  void print_carried(Id id, const Instruction& in) {
    values_.bind(id, {name_for(id)});
    statement(
        fmt::format("{} {} = {};", values_.type_of(id), values_[id].code, values_[in.operands[0]].code));
  }

  void open_loop(Id id) {
    values_.bind(id, {name_for(id)});
    statement("#pragma unroll 1");
    statement(values_.loop_header(id));
    ++loops_;
  }

  /// Any source but a `carried` is a constant by now, which the other assignments leave alone.
  void note_carry(const Instruction& in) {
    const Id source = in.operands[1];
    std::string next = values_[source].code;
    if (body_[source].op == Op::carried) {
      next = name_for(source);
      statement(fmt::format("const {} {} = {};", values_.type_of(source), next, values_[source].code));
    }
    carries_.push_back(fmt::format("{} = {};", values_[in.operands[0]].code, next));
  }

  void close_loop() {
    close_run();
    for (const std::string& assignment : std::exchange(carries_, {})) statement(assignment);
    --loops_;
    statement("}");
  }

  const Function& function_;
  Caller caller_;
  const std::vector<Instruction>& body_;
  Expressions values_;
  std::vector<Facts> facts_;
  Names names_;
  std::vector<std::string> parameter_names_;
  std::string text_;
  std::vector<Branch> branches_;
  std::size_t loops_ = 0;  ///< How many are open.
  std::vector<std::string> carries_;
  std::optional<Run> run_;
  int runs_ = 0;  ///< How many have been closed.
  Id last_sine_ = -2;
  std::string sine_pair_;
};

}  // namespace

Body print_body(const Function& function, Caller caller) {
  const Function plain = drop_confinements(function);
  return Printer(plain, caller).run();
}

}  // namespace heddle::ir::print
