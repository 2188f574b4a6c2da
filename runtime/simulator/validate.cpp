#include "runtime/simulator/validate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <set>

#include "generator/support/hardware.hpp"
#include "runtime/simulator/arithmetic.hpp"
#include "runtime/simulator/fault.hpp"

namespace heddle::sim {
namespace {

using ir::Id;
using ir::Instruction;
using ir::Op;
using ir::Type;

bool is_integer(Type type) { return type == Type::i32 || type == Type::i64; }
bool is_number(Type type) { return is_integer(type) || is_float(type); }

class Validator {
 public:
  explicit Validator(const ir::Function& function)
      : function_(function), body_(function.body), ended_by_(body_.size(), kVisible) {}

  void run() {
    require(function_.threads >= 1 && function_.threads <= kMostThreads, "a block has 1 to 1024 threads");
    require(function_.cluster_blocks >= 1 && function_.cluster_blocks <= 16, "a cluster has 1 to 16 blocks");
    for (; id_ < std::ssize(body_); ++id_) {
      check_visibility(body_[id_]);
      require(well_typed(body_[id_]), "the operands' number and types suit the op");
      follow_branches(body_[id_].op);
      follow_loops(body_[id_]);
      check_start(body_[id_]);
    }
    require(open_.empty() && uncarried_.empty(), "every branch and every loop has an end");
  }

 private:
  static constexpr Id kVisible = -1;

  void require(bool holds, const char* rule) const {
    if (holds) return;
    const int op = id_ < std::ssize(body_) ? static_cast<int>(body_[id_].op) : -1;
    throw Fault(Fault::Cause::malformed,
                fmt::format("{}, instruction {} (op {}): expected that {}", function_.name, id_, op, rule));
  }

  [[nodiscard]] bool is_loop(Id id) const { return body_[id].op == Op::begin_loop; }
  [[nodiscard]] int open_loops() const {
    return static_cast<int>(std::ranges::count_if(open_, [&](Id id) { return is_loop(id); }));
  }

  /// Whether memory that the kernel both reads and writes may have been touched by now, in any turn.
  [[nodiscard]] bool follows_access_in_place() const {
    Id end = id_;
    for (int loops = open_loops(); loops > 0 && end < std::ssize(body_); ++end)
      loops += is_loop(end) ? 1 : body_[end].op == Op::end_loop ? -1 : 0;
    return std::any_of(body_.begin(), body_.begin() + end, [&](const Instruction& in) {
      return in.op == Op::parameter && function_.parameters[in.immediate].aliased;
    });
  }

  void check_start(const Instruction& in) const {
    if (in.op != Op::cluster_arrive || in.immediate != ir::kStarted) return;
    require(open_loops() == 0, "what a kernel does once is in no loop");
    const auto is_access = [](const Instruction& other) {
      return other.op == Op::load || other.op == Op::store;
    };
    require(std::none_of(body_.begin(), body_.begin() + id_, is_access),
            "an arrival that covers nothing precedes every access");
  }

  void check_visibility(const Instruction& in) const {
    if (in.op == Op::phi) {
      require(id_ > 0 && (body_[id_ - 1].op == Op::end_if || body_[id_ - 1].op == Op::phi),
              "a phi directly follows end_if");
    }
    for (int k = 0; k < std::ssize(in.operands); ++k) {
      const Id operand = in.operands[k];
      require(operand >= 0 && operand < id_, "operands come before their use");
      const bool from_branch = in.op == Op::phi && k < 2 && ended_by_[operand] == last_ends_[k];
      require(ended_by_[operand] == kVisible || from_branch,
              "a value leaves its branch only through a phi, and its loop only through a carry");
      require((body_[operand].op == Op::load) == (in.op == Op::lane), "loads are used by lanes alone");
    }
  }

  void follow_branches(Op op) {
    if (op == Op::begin_if) open_.push_back(id_);
    if (op != Op::begin_else && op != Op::end_if) return;
    require(!open_.empty() && !is_loop(open_.back()), "a branch is open");
    const Id start = open_.back();
    const bool second = body_[start].op == Op::begin_else;
    require(!second || op == Op::end_if, "an if has one else");
    std::replace(ended_by_.begin() + start, ended_by_.begin() + id_, kVisible, id_);
    if (op == Op::begin_else) {
      open_.back() = id_;
    } else {
      open_.pop_back();
      last_ends_[0] = second ? start : id_;
      last_ends_[1] = second ? id_ : kVisible;
    }
  }

  void follow_loops(const Instruction& in) {
    const Op before = id_ > 0 ? body_[id_ - 1].op : Op::comment;
    require(before != Op::carried || in.op == Op::carried || in.op == Op::begin_loop,
            "a carried value directly precedes begin_loop");
    require(before != Op::carry || in.op == Op::carry || in.op == Op::end_loop,
            "a carry directly precedes end_loop");
    if (in.op == Op::carried) uncarried_.insert(id_);
    if (in.op == Op::begin_loop) open_.push_back(id_);
    if (in.op != Op::carry && in.op != Op::end_loop) return;
    require(!open_.empty() && is_loop(open_.back()), "a loop is open");
    const Id start = open_.back();
    Id first = start;
    while (first > 0 && body_[first - 1].op == Op::carried) --first;
    constexpr const char* kRule = "each carried value of a loop has one carry there";
    if (in.op == Op::carry)
      return require(in.operands[0] >= first && uncarried_.erase(in.operands[0]) == 1, kRule);
    require(uncarried_.lower_bound(first) == uncarried_.end(), kRule);
    std::replace(ended_by_.begin() + start, ended_by_.begin() + id_, kVisible, id_);
    open_.pop_back();
  }

  [[nodiscard]] Type type_of(const Instruction& in, std::size_t k) const {
    return k < in.operands.size() ? body_[in.operands[k]].type : Type::none;
  }

  [[nodiscard]] bool takes(const Instruction& in, std::initializer_list<Type> types) const {
    return std::equal(types.begin(), types.end(), in.operands.begin(), in.operands.end(),
                      [&](Type type, Id operand) { return body_[operand].type == type; });
  }

  static int lanes_of(int bytes, Type type) {
    const bool sized = bytes <= 16 && std::has_single_bit(static_cast<unsigned>(bytes)) && is_number(type);
    return sized ? std::max(bytes / bytes_of(type), type == Type::i32 ? 1 : 0) : 0;
  }

  [[nodiscard]] bool well_typed_store(const Instruction& in) const {
    const Type type = type_of(in, 2);
    const int lanes = lanes_of(in.bytes, type);
    if (in.adds && (type == Type::i32 || in.bytes != ir::bytes_of(type))) return false;
    return lanes > 0 && std::ssize(in.operands) == 2 + lanes && type_of(in, 0) == Type::pointer &&
           type_of(in, 1) == Type::boolean &&
           std::all_of(in.operands.begin() + 2, in.operands.end(),
                       [&](Id lane) { return body_[lane].type == type; });
  }

  [[nodiscard]] bool well_typed(const Instruction& in) const {
    const Type t = in.type;
    const Type a = type_of(in, 0);
    const Type b = type_of(in, 1);
    switch (in.op) {
      case Op::constant: return takes(in, {}) && (is_number(t) || t == Type::boolean);
      case Op::parameter:
        return in.immediate >= 0 && in.immediate < std::ssize(function_.parameters) &&
               function_.parameters[in.immediate].type == t;
      case Op::thread:
      case Op::block: return takes(in, {}) && t == Type::i32;
      case Op::shared: return takes(in, {}) && t == Type::pointer && in.immediate > 0;
      case Op::advance: return takes(in, {t, b}) && t == Type::pointer && is_integer(b);
      case Op::remote: return takes(in, {t, Type::i32}) && t == Type::pointer;
      case Op::load: return takes(in, {Type::pointer, Type::boolean}) && lanes_of(in.bytes, t) > 0;
      case Op::lane:
        return takes(in, {t}) && in.immediate >= 0 && in.immediate < lanes_of(body_[in.operands[0]].bytes, t);
      case Op::store: return well_typed_store(in);
      case Op::prefetch:
      case Op::await: return takes(in, {Type::pointer, Type::boolean, Type::i32});
      case Op::signal: return takes(in, {Type::pointer, Type::boolean});
      case Op::shuffle: return takes(in, {t, Type::i32}) && (t == Type::i32 || t == Type::f32);
      case Op::shuffle_xor: return takes(in, {t}) && (t == Type::i32 || t == Type::f32);
      case Op::result: return false;
      case Op::begin_if: return takes(in, {Type::boolean});
      case Op::phi: return takes(in, {t, t});
      case Op::carried: return takes(in, {t}) && (is_number(t) || t == Type::boolean);
      case Op::begin_loop: return takes(in, {t}) && is_integer(t);
      case Op::carry: return takes(in, {a, a});
      case Op::select: return takes(in, {Type::boolean, t, t}) && (in.immediate == 0 || t != Type::pointer);
      case Op::cluster_arrive:
        return takes(in, {}) && (in.immediate != ir::kSharedOnly || !follows_access_in_place());
      case Op::warp_barrier:
      case Op::block_barrier:
      case Op::cluster_wait:
      case Op::begin_else:
      case Op::end_if:
      case Op::end_loop:
      case Op::comment: return takes(in, {});
      default: return column_function(in.op, t, a) != nullptr && well_typed_arithmetic(in, t, a);
    }
  }

  [[nodiscard]] bool well_typed_arithmetic(const Instruction& in, Type t, Type a) const {
    switch (in.op) {
      case Op::negate:
      case Op::abs:
      case Op::sqrt:
      case Op::floor:
      case Op::ceil:
      case Op::round:
      case Op::exp:
      case Op::expm1:
      case Op::tanh:
      case Op::erf:
      case Op::erfc:
      case Op::log:
      case Op::log1p:
      case Op::log2:
      case Op::log10: return takes(in, {t});
      case Op::sin:
      case Op::cos: return takes(in, {t}) || takes(in, {Type::f64});
      case Op::confine: return takes(in, {t, Type::boolean}) && is_number(t);
      case Op::fma: return takes(in, {t, t, t});
      case Op::quotient:
      case Op::remainder:
        return takes(in, {t, t}) && body_[in.operands[1]].op == Op::constant &&
               body_[in.operands[1]].immediate > 0;
      case Op::shift_left:
      case Op::shift_right_signed:
      case Op::shift_right: return takes(in, {t, Type::i32});
      case Op::less:
      case Op::less_equal:
      case Op::equal:
      case Op::not_equal: return takes(in, {a, a}) && t == Type::boolean;
      case Op::convert:
      case Op::convert_unsigned: return takes(in, {a});
      case Op::bitcast: return takes(in, {a}) && is_number(a) && is_number(t) && is_wide(a) == is_wide(t);
      case Op::to_float8_e4m3:
      case Op::to_float8_e5m2:
      case Op::to_float16:
      case Op::to_bfloat16: return takes(in, {a}) && is_float(a) && t == Type::i32;
      case Op::from_float8_e4m3:
      case Op::from_float16: return takes(in, {Type::i32}) && t == Type::f32;
      case Op::low_word: return takes(in, {a}) && is_wide(a) && t == Type::i32;
      case Op::high_word: return takes(in, {a}) && is_number(a) && is_wide(a) && t == Type::i32;
      case Op::join_words: return takes(in, {Type::i32, Type::i32}) && is_number(t) && is_wide(t);
      default: return takes(in, {t, t});
    }
  }

  const ir::Function& function_;
  const std::vector<Instruction>& body_;
  Id id_ = 0;
  std::vector<Id> ended_by_;  ///< Per value: the instruction that closed its branch or loop.
  std::vector<Id> open_;      ///< The begin_if, begin_else or begin_loop of each open branch or loop.
  std::set<Id> uncarried_;    ///< The carried values whose carry is yet to come.
  Id last_ends_[2] = {};      ///< What closed each branch of the latest `if`.
};

}  // namespace

void validate(const ir::Function& function) { Validator(function).run(); }

}  // namespace heddle::sim
