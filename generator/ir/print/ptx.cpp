// Writes a kernel's statements as inline PTX, which NVRTC passes to its assembler unread. The IR is already
// what its front end and optimiser would make of the C++, and they take more than half of its time.
//
// Every value lives in a PTX register that the first `asm` statement declares and all the others share. What
// is more than an instruction or two stays in C++, which reads and writes those registers: branches, loops,
// the math library and templates/.
#include "generator/ir/print/ptx.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>
#include <utility>

#include "generator/ir/bounds.hpp"
#include "generator/ir/confinement.hpp"
#include "generator/ir/print/expression.hpp"
#include "generator/ir/sink.hpp"
#include "generator/support/integer.hpp"

namespace heddle::ir::print {
namespace {

using std::uint64_t;

/// The instruction that does `in` by itself. `@` stands for its width and `#` for that of its first operand.
const char* opcode(const Instruction& in, Type operand) {
  const bool real = is_float(operand);
  const bool logical = in.type == Type::boolean;
  switch (in.op) {
    case Op::add: return real ? "add.rn.f@" : "add.s@";
    case Op::subtract: return real ? "sub.rn.f@" : "sub.s@";
    case Op::multiply: return real ? "mul.rn.f@" : "mul.lo.s@";
    case Op::negate: return real ? "neg.f@" : "neg.s@";
    case Op::fma: return "fma.rn.f@";
    case Op::min: return real ? nullptr : "min.s@";
    case Op::max: return real ? nullptr : "max.s@";
    case Op::multiply_high: return "mul.hi.u@";
    case Op::shift_left: return "shl.b@";
    case Op::shift_right: return "shr.u@";
    case Op::shift_right_signed: return "shr.s@";
    case Op::bit_and: return logical ? "and.pred" : "and.b@";
    case Op::bit_or: return logical ? "or.pred" : "or.b@";
    case Op::bit_xor: return logical ? "xor.pred" : "xor.b@";
    case Op::bitcast: return "mov.b@";
    default: break;
  }
  if (operand == Type::boolean) return nullptr;
  switch (in.op) {
    case Op::less: return real ? "setp.lt.f#" : "setp.lt.s#";
    case Op::less_equal: return real ? "setp.le.f#" : "setp.le.s#";
    case Op::equal: return real ? "setp.eq.f#" : "setp.eq.s#";
    case Op::not_equal: return real ? "setp.neu.f#" : "setp.ne.s#";
    case Op::convert: return real || logical ? nullptr : is_float(in.type) ? "cvt.rn.f@.s#" : "cvt.s@.s#";
    case Op::convert_unsigned:
      return real || logical ? nullptr : is_float(in.type) ? "cvt.rn.f@.u#" : "cvt.u@.u#";
    default: return nullptr;
  }
}

class PtxPrinter {
 public:
  explicit PtxPrinter(const Function& kernel)
      : kernel_(kernel), body_(kernel.body), values_(kernel), facts_(body_.size()) {}

  Body run() {
    Body printed;
    for (std::size_t k = 0; k < kernel_.parameters.size(); ++k)
      printed.parameters.push_back(values_.pointees().declaration(k, fmt::format("argument{}", k)));
    for (Id id = 0; id < std::ssize(body_); ++id) allocate(id, body_[id]);
    for (Id id = 0; id < std::ssize(body_); ++id) {
      if (!assemble(id, body_[id])) print_in_cpp(id, body_[id]);
      printed.uses_shared |= body_[id].op == Op::shared;
    }
    close_assembly();
    printed.statements =
        fmt::format("  asm volatile(\".reg .pred p<{}>; .reg .b32 r<{}>; .reg .b64 d<{}>;\");\n{}",
                    taken_[0] + 1, taken_[1] + 1, taken_[2] + 1, text_);
    printed.primitive_files = values_.primitive_files();
    return printed;
  }

 private:
  struct Facts {
    std::vector<std::string> registers;  ///< One for each lane.
    int bits = 0;                        ///< Of each. A predicate has 1.
  };

  struct Branch {
    Id end;
    bool in_else = false;
  };

  std::string new_register(int bits) { return fmt::format("{}{}", "prd"[bits / 32], taken_[bits / 32]++); }

  void allocate(Id id, const Instruction& in) {
    Facts& facts = facts_[id];
    if (in.type == Type::none) return;
    const bool is_in_shared = values_.pointees().space_of(id) != Space::global;
    facts.bits = in.type == Type::boolean ? 1 : is_in_shared ? 32 : 8 * bytes_of(in.type);
    if (in.op == Op::lane) return facts.registers.push_back(facts_[in.operands[0]].registers[in.immediate]);
    facts.registers.resize(in.op == Op::load ? std::max(1, in.bytes / bytes_of(in.type)) : 1);
    for (std::string& name : facts.registers) name = new_register(facts.bits);
  }

  [[nodiscard]] const std::string& operator[](Id id) const { return facts_[id].registers[0]; }

  template <class... Arguments>
  bool write(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    assembly_ += fmt::format("    \"{};\\n\"\n", fmt::format(format, std::forward<Arguments>(arguments)...));
    return true;
  }

  /// Returns false, having written nothing, if the instruction is one for C++.
  bool assemble(Id id, const Instruction& in) {
    const PtxPrinter& r = *this;
    const int bits = facts_[id].bits;
    const Id a = in.operands.empty() ? id : in.operands.front();
    const Id b = in.operands.empty() ? id : in.operands.back();
    switch (in.op) {
      case Op::comment:
      case Op::lane:
      case Op::phi: return true;
      case Op::carried: return copy(bits, r[id], r[a]);
      case Op::carry: return note_carry(a, b);
      case Op::constant: return assemble_constant(id, in);
      case Op::multiply:
        if (is_float(in.type) || body_[b].op != Op::constant || !std::has_single_bit(values_.most(b))) break;
        return write("shl.b{} {}, {}, {}", bits, r[id], r[a], std::countr_zero(values_.most(b)));
      case Op::quotient:
      case Op::remainder: return assemble_division(id, in);
      case Op::permute_bytes: return write("prmt.b32 {}, {}, {}, {:#x}", r[id], r[a], r[b], in.immediate);
      case Op::select:
        return bits > 1 && in.immediate != kConditionalMove &&
               write("selp.{}{} {}, {}, {}, {}", is_float(in.type) ? 'f' : 'b', bits, r[id],
                     r[in.operands[1]], r[b], r[a]);
      case Op::low_word: return write("cvt.u32.u{} {}, {}", facts_[a].bits, r[id], r[a]);
      case Op::high_word: return write("mov.b64 {{_, {}}}, {}", r[id], r[a]);
      case Op::join_words: return write("mov.b64 {}, {{{}, {}}}", r[id], r[a], r[b]);
      case Op::advance: return assemble_advance(id, a, b);
      case Op::remote: return write("mapa.shared::cluster.u32 {}, {}, {}", r[id], r[a], r[b]);
      case Op::load:
      case Op::store: return assemble_access(id, in);
      case Op::prefetch:
        return in.immediate == kOneLine && write("@{} prefetch.global.L2 [{}]", r[in.operands[1]], r[a]);
      case Op::shuffle: return write("shfl.sync.idx.b32 {}, {}, {}, 31, -1", r[id], r[a], r[b]);
      case Op::shuffle_xor: return write("shfl.sync.bfly.b32 {}, {}, {}, 31, -1", r[id], r[a], in.immediate);
      case Op::warp_barrier: return write("bar.warp.sync -1");
      case Op::block_barrier: return write("bar.sync 0");
      default: break;
    }
    const char* pattern = opcode(in, body_[a].type);
    if (pattern == nullptr) return false;
    std::string code;
    for (const char c : std::string_view(pattern))
      code += c == '@' ? std::to_string(bits) : c == '#' ? std::to_string(facts_[a].bits) : std::string{c};
    code += " " + r[id];
    for (const Id operand : in.operands) code += ", " + r[operand];
    return write("{}", code);
  }

  bool copy(int bits, const std::string& to, const std::string& from) {
    return write("mov.{} {}, {}", bits == 1 ? "pred" : fmt::format("b{}", bits), to, from);
  }

  /// A source that is itself carried is set aside, since it may be assigned first.
  bool note_carry(Id carried, Id source) {
    const bool changes = body_[source].op == Op::carried;
    carries_.emplace_back(carried, changes ? new_register(facts_[source].bits) : (*this)[source]);
    return !changes || copy(facts_[source].bits, carries_.back().second, (*this)[source]);
  }

  bool assemble_constant(Id id, const Instruction& in) {
    const std::string& name = (*this)[id];
    if (in.type == Type::boolean) return write("setp.ne.b32 {}, {}, 0", name, in.immediate);
    if (facts_[id].bits == 64) return write("mov.b64 {}, {:#x}", name, static_cast<uint64_t>(in.immediate));
    const auto single = static_cast<float>(std::bit_cast<double>(in.immediate));
    return write(
        "mov.b32 {}, {:#x}", name,
        is_float(in.type) ? std::bit_cast<std::uint32_t>(single) : static_cast<std::uint32_t>(in.immediate));
  }

  /// The assembler would divide even by a constant the slow way.
  bool assemble_division(Id id, const Instruction& in) {
    const std::string& result = (*this)[id];
    const std::string& dividend = (*this)[in.operands[0]];
    const uint64_t divisor = values_.most(in.operands[1]);
    const int bits = facts_[id].bits;
    if (std::has_single_bit(divisor)) {
      return in.op == Op::quotient
                 ? write("shr.u{} {}, {}, {}", bits, result, dividend, std::countr_zero(divisor))
                 : write("and.b{} {}, {}, {}", bits, result, dividend, divisor - 1);
    }
    const auto reciprocal =
        bits == 32 ? short_reciprocal(divisor, values_.most(in.operands[0])) : std::nullopt;
    if (!reciprocal) return false;
    write("mul.lo.u32 {}, {}, {}", result, dividend, reciprocal->multiplier);
    write("shr.u32 {0}, {0}, {1}", result, reciprocal->shift);
    return in.op == Op::quotient || write("mad.lo.s32 {0}, {0}, -{1}, {2}", result, divisor, dividend);
  }

  bool assemble_advance(Id id, Id pointer, Id offset) {
    const PtxPrinter& r = *this;
    const int unit = values_.pointees().of_value(id).bytes;
    const int bits = facts_[id].bits;
    const std::string bytes = new_register(bits);
    if (facts_[offset].bits < bits) {
      write("mul.wide.{}32 {}, {}, {}", values_.is_natural(offset) ? 'u' : 's', bytes, r[offset], unit);
    } else {
      write("cvt.u{}.u{} {}, {}", bits, facts_[offset].bits, bytes, r[offset]);
      write("shl.b{0} {1}, {1}, {2}", bits, bytes, std::countr_zero(static_cast<unsigned>(unit)));
    }
    return write("add.s{} {}, {}, {}", bits, r[id], r[pointer], bytes);
  }

  std::string address_of(const Instruction& access) {
    const Id pointer = access.operands[0];
    const std::int64_t offset = access.immediate * values_.pointees().of_value(pointer).bytes;
    if (std::in_range<std::int32_t>(offset)) return fmt::format("[{}+{}]", (*this)[pointer], offset);
    const std::string far = new_register(64);
    write("add.s64 {}, {}, {}", far, (*this)[pointer], offset);
    return "[" + far + "]";
  }

  bool assemble_access(Id id, const Instruction& in) {
    std::vector<std::string> lanes = facts_[id].registers;
    if (in.op == Op::store) {
      lanes.clear();
      for (std::size_t k = 2; k < in.operands.size(); ++k) lanes.push_back((*this)[in.operands[k]]);
    }
    const int bits = 8 * in.bytes / static_cast<int>(lanes.size());
    const Space space = values_.pointees().space_of(in.operands[0]);
    std::string form = space == Space::global   ? "global"
                       : space == Space::shared ? "shared"
                                                : "shared::cluster";
    if (space == Space::global && in.hint == CacheHint::streaming) form += ".cs";
    if (space == Space::global && in.hint == CacheHint::read_only && in.op == Op::load) form += ".nc";
    if (lanes.size() > 1) form += fmt::format(".v{}", lanes.size());
    form += fmt::format(".{}{}", bits < 32 ? 'u' : 'b', bits);

    const std::string address = address_of(in);
    const std::string guard = is_unguarded(kernel_, in) ? "" : "@" + (*this)[in.operands[1]] + " ";
    if (in.adds) {
      const char kind = is_float(kernel_.body[in.operands[2]].type) ? 'f' : 'u';
      return write("{}red.global.add.{}{} {}, {}", guard, kind, bits, address, lanes.front());
    }
    if (in.op == Op::store) return write("{}st.{} {}, {{{}}}", guard, form, address, fmt::join(lanes, ", "));
    for (const std::string& lane : lanes) {
      if (!guard.empty()) write("mov.b{} {}, 0", facts_[id].bits, lane);
    }
    return write("{}ld.{} {{{}}}, {}", guard, form, fmt::join(lanes, ", "), address);
  }

  void close_assembly() {
    if (!assembly_.empty())
      text_ += "  asm volatile(\n" + std::exchange(assembly_, "") + "    : : : \"memory\");\n";
  }

  void statement(const std::string& code) {
    close_assembly();
    text_ += "  " + code + "\n";
  }

  /// How `asm` takes a value of this type.
  [[nodiscard]] char constraint(Id id) const {
    const bool wide = facts_[id].bits == 64;
    return is_float(body_[id].type) ? (wide ? 'd' : 'f') : (wide ? 'l' : 'r');
  }

  /// Copies a value from its register into a variable, by which C++ then knows it.
  void read(Id id) {
    const Instruction& in = body_[id];
    if (in.op == Op::constant) return values_.bind(id, values_.compute(id));
    const std::string name = fmt::format("v{}", variables_++);
    const bool logical = in.type == Type::boolean;
    statement(fmt::format("{} {}; asm volatile(\"{};\" : \"={}\"({}));",
                          logical ? "unsigned" : values_.type_of(id), name,
                          logical ? "selp.b32 %0, 1, 0, " + (*this)[id]
                                  : fmt::format("mov.b{} %0, {}", facts_[id].bits, (*this)[id]),
                          constraint(id), name));
    values_.bind(id, {logical ? "bool(" + name + ")" : name});
  }

  void assign(Id id, const std::string& value) {
    const bool logical = body_[id].type == Type::boolean;
    statement(fmt::format("asm volatile(\"{};\" : : \"{}\"({}({})));",
                          logical ? fmt::format("setp.ne.b32 {}, %0, 0", (*this)[id])
                                  : fmt::format("mov.b{} {}, %0", facts_[id].bits, (*this)[id]),
                          constraint(id), logical ? "unsigned" : "", value));
  }

  void print_in_cpp(Id id, const Instruction& in) {
    if (id > 0 && share_a_reduction(body_[id - 1], in))
      return assign(id, sine_pair_ + (in.op == Op::cos ? ".x" : ".y"));
    for (const Id operand : std::set(in.operands.begin(), in.operands.end())) read(operand);
    switch (in.op) {
      case Op::parameter: return assign(id, fmt::format("argument{}", in.immediate));
      case Op::thread: return assign(id, "threadIdx.x");
      case Op::shared: return assign(id, "unsigned(__cvta_generic_to_shared(shared))");
      case Op::begin_if: return open_branch(id, in);
      case Op::begin_else:
      case Op::end_if: return close_branch(in.op);
      case Op::begin_loop: return open_loop(id);
      case Op::end_loop: return close_loop();
      default: break;
    }
    if (in.type == Type::none) {
      const std::string guard = in.operands.empty() ? "" : "if (" + values_[in.operands[1]].code + ") ";
      return statement(guard + values_.effect(id));
    }
    if (!is_sine(in)) return assign(id, values_.compute(id).code);
    sine_pair_ = fmt::format("v{}", variables_++);
    statement(fmt::format("const auto {} = {};", sine_pair_, values_.compute(id).code));
    assign(id, sine_pair_ + (in.op == Op::cos ? ".x" : ".y"));
  }

  void open_branch(Id id, const Instruction& in) {
    Id end = id;
    for (int depth = 1; depth > 0;) {
      ++end;
      depth += body_[end].op == Op::begin_if ? 1 : body_[end].op == Op::end_if ? -1 : 0;
    }
    branches_.push_back({end});
    statement("if (" + values_[in.operands[0]].code + ") {");
  }

  void close_branch(Op op) {
    const Branch branch = branches_.back();
    for (Id phi = branch.end + 1; phi < std::ssize(body_) && body_[phi].op == Op::phi; ++phi) {
      copy(facts_[phi].bits, (*this)[phi], (*this)[body_[phi].operands[branch.in_else]]);
    }
    if (branch.in_else) {
      branches_.pop_back();
      return statement("}");
    }
    statement("} else {");
    branches_.back().in_else = true;
    if (op == Op::end_if) close_branch(op);
  }

  void open_loop(Id id) {
    values_.bind(id, {fmt::format("v{}", variables_++)});
    statement("#pragma unroll 1");
    statement(values_.loop_header(id));
    assign(id, values_[id].code);
  }

  void close_loop() {
    for (const auto& [carried, next] : std::exchange(carries_, {}))
      copy(facts_[carried].bits, (*this)[carried], next);
    statement("}");
  }

  const Function& kernel_;
  const std::vector<Instruction>& body_;
  Expressions values_;
  std::vector<Facts> facts_;
  std::array<int, 3> taken_{};  ///< Registers of 1, 32 and 64 bits.
  int variables_ = 0;
  std::string sine_pair_;
  std::vector<Branch> branches_;
  std::vector<std::pair<Id, std::string>> carries_;  ///< Each `carried`, and the register of its next value.
  std::string assembly_;                             ///< The lines of the open `asm` statement.
  std::string text_;
};

}  // namespace

Body print_ptx_body(const Function& kernel) {
  const Function sunk = sink_into_guards(fold_comparisons(drop_confinements(kernel)));
  return PtxPrinter(sunk).run();
}

}  // namespace heddle::ir::print
