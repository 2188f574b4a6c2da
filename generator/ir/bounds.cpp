#include "generator/ir/bounds.hpp"

#include <algorithm>

namespace heddle::ir {
namespace {

using std::uint64_t;

uint64_t all_ones(Type type) {
  return type == Type::boolean ? 1 : type == Type::i32 ? UINT32_MAX : UINT64_MAX;
}

}  // namespace

std::vector<uint64_t> upper_bounds(const Function& function) {
  std::vector<uint64_t> most;
  most.reserve(function.body.size());
  for (const Instruction& in : function.body) {
    const auto bound = [&](std::size_t k) -> __uint128_t {
      return k < in.operands.size() ? most[in.operands[k]] : 0;
    };
    const __uint128_t a = bound(0);
    const __uint128_t b = bound(1);
    const bool b_is_known = in.operands.size() > 1 && function.body[in.operands[1]].op == Op::constant;
    __uint128_t result = UINT64_MAX;
    switch (in.op) {
      case Op::constant: result = in.immediate & all_ones(in.type); break;
      case Op::thread: result = function.threads - 1; break;
      case Op::block: result = INT32_MAX; break;
      case Op::begin_loop: result = std::clamp<__uint128_t>(a, 1, all_ones(in.type) / 2) - 1; break;
      case Op::add:
      case Op::bit_or:
      case Op::bit_xor: result = a + b; break;
      case Op::multiply: result = a * b; break;
      case Op::quotient: result = b_is_known && b != 0 ? a / b : a; break;
      case Op::remainder: result = b - 1; break;
      case Op::shift_left: result = b < 64 ? a << b : result; break;
      case Op::shift_right: result = b_is_known && b < 64 ? a >> b : a; break;
      case Op::bit_and: result = std::min(a, b); break;
      case Op::min:
      case Op::max:
      case Op::phi: result = std::max(a, b); break;
      case Op::select: result = std::max(b, bound(2)); break;
      case Op::convert:
      case Op::convert_unsigned: result = a <= INT32_MAX ? a : result; break;
      default: break;
    }
    most.push_back(is_float(in.type) ? UINT64_MAX : std::min<__uint128_t>(result, all_ones(in.type)));
  }
  return most;
}

bool is_natural(uint64_t bound, Type type) { return bound <= all_ones(type) / 2; }

Function fold_comparisons(Function function) {
  const std::vector<uint64_t> most = upper_bounds(function);
  for (Instruction& in : function.body) {
    if (in.op != Op::less) continue;
    const Instruction& limit = function.body[in.operands[1]];
    if (limit.op == Op::constant && is_natural(most[in.operands[1]], limit.type) &&
        most[in.operands[0]] < most[in.operands[1]])
      in = {.op = Op::constant, .type = Type::boolean, .immediate = 1};
  }
  return function;
}

}  // namespace heddle::ir
