#include "generator/ir/print/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "generator/ir/bounds.hpp"
#include "generator/support/check.hpp"

namespace heddle::ir::print {
namespace {

using std::uint64_t;

std::int64_t signed_value(const Instruction& constant) {
  return constant.type == Type::i32 ? static_cast<std::int32_t>(constant.immediate) : constant.immediate;
}

Text number(std::string code) {
  const Binding binding = code[0] == '-' ? Binding::prefix : Binding::primary;
  return {std::move(code), binding};
}

Text float_from_bits(double value, Type type) {
  if (type == Type::f64)
    return {fmt::format("__longlong_as_double({:#x}ll)", std::bit_cast<std::int64_t>(value))};
  return {fmt::format("__uint_as_float({:#x})", std::bit_cast<std::uint32_t>(static_cast<float>(value)))};
}

/// The shortest digits that read back as the same value.
Text float_literal(double value, Type type) {
  const auto single = static_cast<float>(value);
  if (!std::isfinite(type == Type::f32 ? single : value)) return float_from_bits(value, type);
  std::string digits = type == Type::f32 ? fmt::format("{}", single) : fmt::format("{}", value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return number(type == Type::f32 ? digits + "f" : digits);
}

Text literal(const Instruction& in) {
  if (in.type == Type::boolean) return {in.immediate != 0 ? "true" : "false"};
  if (is_float(in.type)) return float_literal(std::bit_cast<double>(in.immediate), in.type);
  return number(fmt::format("{}{}", signed_value(in), in.type == Type::i32 ? "u" : "ull"));
}

Text cast(const std::string& type, const Text& value) {
  if (type.find_first_of(" *") == std::string::npos) return {type + "(" + value.code + ")"};
  return {"(" + type + ")" + value.at(Binding::prefix), Binding::prefix};
}

Binding tighter(Binding binding) { return static_cast<Binding>(static_cast<int>(binding) + 1); }

}  // namespace

Expressions::Expressions(const Function& function)
    : body_(function.body), pointees_(function), most_(upper_bounds(function)), texts_(body_.size()) {}

std::string Expressions::primitive(const std::string& file, const std::string& function) {
  primitive_files_.insert(file + ".cuh");
  return "heddle::" + function;
}

bool Expressions::is_natural(Id id) const { return ir::is_natural(most_[id], body_[id].type); }

std::string Expressions::type_of(Id id) const {
  return body_[id].type == Type::pointer ? pointees_.of_value(id).pointer() : scalar_type(body_[id].type);
}

Text Expressions::as_signed(Id id) const {
  const bool wide = body_[id].type == Type::i64;
  if (!is_constant(id)) return cast(wide ? "long long" : "int", texts_[id]);
  const std::int64_t value = signed_value(body_[id]);
  const char* suffix = wide ? "ll" : "";
  if (value == (wide ? INT64_MIN : INT32_MIN))
    return {fmt::format("{}{} - 1", value + 1, suffix), Binding::sum};
  return number(fmt::format("{}{}", value, suffix));
}

Text Expressions::index(Id id) const {
  if (!is_natural(id)) return as_signed(id);
  return is_constant(id) ? Text{std::to_string(most_[id])} : texts_[id];
}

Text Expressions::matching(Id id, Id like) const {
  const bool same = body_[id].type != Type::pointer || pointees_.of_value(id) == pointees_.of_value(like);
  return same ? texts_[id] : cast(pointees_.of_value(like).pointer(), texts_[id]);
}

Text Expressions::infix(const Instruction& in, const char* symbol, Binding binding) const {
  const Id a = in.operands[0];
  const Id b = in.operands[1];
  const bool is_integer = in.type == Type::i32 || in.type == Type::i64;
  // Beside an unsigned value, a small constant needs no suffix.
  const auto operand = [&](Id id, bool typed_by_other) {
    const bool bare = is_integer && typed_by_other && is_constant(id) && most_[id] <= INT32_MAX;
    return bare ? index(id) : texts_[id];
  };
  // Few remember how these bind among each other, so their operands get parentheses anyway.
  const bool obscure = binding == Binding::shift || binding == Binding::bitwise;
  const Binding right = obscure ? Binding::prefix : tighter(binding);
  const bool chained = body_[a].op == in.op || binding >= Binding::sum;
  const bool typed_by_b = !is_constant(b) && binding != Binding::shift;
  return {fmt::format("{} {} {}", operand(a, typed_by_b).at(chained ? binding : right), symbol,
                      operand(b, !is_constant(a)).at(right)),
          binding};
}

Text Expressions::call(const std::string& function, const Instruction& in) const {
  std::string arguments;
  for (const Id operand : in.operands) arguments += (arguments.empty() ? "" : ", ") + texts_[operand].code;
  return {function + "(" + arguments + ")"};
}

Text Expressions::comparison(const Instruction& in, const char* symbol) const {
  const Id a = in.operands[0];
  const Id b = in.operands[1];
  const Type type = body_[a].type;
  const bool is_integer = type == Type::i32 || type == Type::i64;
  const bool ordered = in.op == Op::less || in.op == Op::less_equal;
  // The compiler warns of ordering an unsigned value against 0.
  const auto is_plain = [&](Id id) { return is_natural(id) && most_[id] != 0; };
  const bool needs_sign = is_integer && ordered && !(is_plain(a) && is_plain(b));
  const auto operand = [&](Id id) {
    const Text text = needs_sign ? as_signed(id) : is_integer && is_natural(id) ? index(id) : texts_[id];
    return text.at(Binding::sum);
  };
  return {fmt::format("{} {} {}", operand(a), symbol, operand(b)), Binding::comparison};
}

Text Expressions::conversion(const Instruction& in) {
  const Id a = in.operands[0];
  const Type from = body_[a].type;
  const bool is_signed = in.op == Op::convert;
  if (from == in.type) return texts_[a];
  if (in.type == Type::boolean) return {texts_[a].at(Binding::sum) + " != 0", Binding::comparison};
  if (is_float(from) && !is_float(in.type)) {
    const bool wide = in.type == Type::i64;
    const std::string function =
        fmt::format("__{}2{}{}_rn", scalar_type(from), is_signed ? "" : "u", wide ? "ll" : "int");
    const Text value =
        wide || from == Type::f64 ? call(primitive("zero_if_nan", "zero_if_nan"), in) : texts_[a];
    const Text rounded{function + "(" + value.code + ")"};
    return is_signed ? cast(scalar_type(in.type), rounded) : rounded;
  }
  const bool extends_sign =
      is_signed && (from == Type::i32 || from == Type::i64) && in.type != Type::i32 && !is_natural(a);
  return cast(scalar_type(in.type), extends_sign ? as_signed(a) : texts_[a]);
}

Text Expressions::reinterpretation(const Instruction& in) const {
  const Text& a = texts_[in.operands[0]];
  const Type from = body_[in.operands[0]].type;
  if (from == Type::pointer) return cast("unsigned", cast("unsigned long long", a));
  if (in.op == Op::low_word) return cast("unsigned", from == Type::f64 ? call("__double2loint", in) : a);
  if (in.op == Op::high_word) {
    return cast("unsigned",
                from == Type::f64 ? call("__double2hiint", in) : Text{a.at(Binding::prefix) + " >> 32"});
  }
  if (in.op == Op::join_words) {
    const Id high = in.operands[1];
    if (in.type == Type::f64) {
      return {fmt::format("__hiloint2double({}, {})", index(high).code, index(in.operands[0]).code)};
    }
    return {
        fmt::format("{} << 32 | {}", cast(scalar_type(in.type), texts_[high]).code, a.at(Binding::prefix)),
        Binding::bitwise};
  }
  if (from == in.type) return a;
  switch (in.type) {
    case Type::i32: return call("__float_as_uint", in);
    case Type::f32: return call("__uint_as_float", in);
    case Type::i64: return cast(scalar_type(in.type), call("__double_as_longlong", in));
    default: return {"__longlong_as_double(" + index(in.operands[0]).code + ")"};
  }
}

Text Expressions::integer_arithmetic(const Instruction& in) {
  const Id a = in.operands.front();
  const Id b = in.operands.back();
  const auto signed_call = [&](const std::string& function) {
    return Text{fmt::format("{}({}, {})", function, as_signed(a).code, as_signed(b).code)};
  };
  switch (in.op) {
    case Op::abs: return call(primitive("magnitude", "magnitude"), in);
    case Op::min:
    case Op::max: {
      const char* function = in.op == Op::min ? "min" : "max";
      return is_natural(a) && is_natural(b) ? call(function, in)
                                            : cast(scalar_type(in.type), signed_call(function));
    }
    case Op::quotient: return infix(in, "/", Binding::product);
    case Op::remainder: return infix(in, "%", Binding::product);
    case Op::multiply_high: return call(in.type == Type::i32 ? "__umulhi" : "__umul64hi", in);
    case Op::shift_left: return infix(in, "<<", Binding::shift);
    case Op::shift_right: return infix(in, ">>", Binding::shift);
    case Op::shift_right_signed:
      return cast(scalar_type(in.type),
                  {as_signed(a).at(Binding::prefix) + " >> " + index(b).at(Binding::prefix), Binding::shift});
    case Op::bit_and: return infix(in, "&", Binding::bitwise);
    case Op::bit_or: return infix(in, "|", Binding::bitwise);
    case Op::bit_xor: return infix(in, "^", Binding::bitwise);
    case Op::floor_divide: return signed_call(primitive("floored", "floor_divide"));
    case Op::floor_modulo: return signed_call(primitive("floored", "floor_modulo"));
    default: {
      ensure(in.op == Op::permute_bytes, "each integer instruction has its text");
      const bool copies_sign = (in.immediate & 0x8888) != 0;
      return {fmt::format("{}({}, {}, {:#06x})",
                          copies_sign ? primitive("permute_bytes", "permute_bytes") : "__byte_perm",
                          texts_[a].code, texts_[b].code, in.immediate)};
    }
  }
}

Text Expressions::float_arithmetic(const Instruction& in) {
  const auto math = [&](const std::string& name) {
    return call(in.type == Type::f32 ? name + "f" : name, in);
  };
  switch (in.op) {
    case Op::abs: return math("fabs");
    case Op::min: return call(primitive("extrema", "minimum"), in);
    case Op::max: return call(primitive("extrema", "maximum"), in);
    case Op::floor_divide: return call(primitive("floored", "floor_divide"), in);
    case Op::floor_modulo: return call(primitive("floored", "floor_modulo"), in);
    case Op::fma: return math("fma");
    case Op::copy_sign: return math("copysign");
    case Op::sqrt: return math("sqrt");
    case Op::floor: return math("floor");
    case Op::ceil: return math("ceil");
    case Op::round: return math("rint");
    case Op::exp: return math("exp");
    case Op::expm1: return math("expm1");
    case Op::log: return math("log");
    case Op::log2: return math("log2");
    case Op::log10: return math("log10");
    case Op::log1p: return math("log1p");
    case Op::tanh: return math("tanh");
    case Op::erf: return math("erf");
    case Op::erfc: return math("erfc");
    case Op::sin:
    case Op::cos:
      return call(primitive("cis", body_[in.operands[0]].type == in.type ? "cis" : "narrow_cis"), in);
    case Op::pow: return math("pow");
    case Op::atan2: return call(in.type == Type::f32 ? primitive("polar", "argument") : "atan2", in);
    case Op::hypot: return call(in.type == Type::f32 ? primitive("polar", "modulus") : "hypot", in);
    default: break;
  }
  ensure(in.op == Op::divide, "each float instruction has its text");
  // The compiler warns of dividing by a literal 0.
  const Instruction& divisor = body_[in.operands[1]];
  const auto value = std::bit_cast<double>(divisor.immediate);
  if (divisor.op != Op::constant || value != 0) return infix(in, "/", Binding::product);
  return {texts_[in.operands[0]].at(Binding::product) + " / " + float_from_bits(value, in.type).code,
          Binding::product};
}

Text Expressions::compute(Id id) {
  const Instruction& in = body_[id];
  const auto operand = [&](int k) -> const Text& { return texts_[in.operands[k]]; };
  switch (in.op) {
    case Op::constant: return literal(in);
    case Op::block: return {"blockIdx.x"};
    case Op::add: {
      const Instruction& b = body_[in.operands[1]];
      const bool subtracts = b.op == Op::constant && operand(1).code[0] == '-';
      if (!subtracts) return infix(in, "+", Binding::sum);
      return {operand(0).at(Binding::sum) + " - " + operand(1).code.substr(1), Binding::sum};
    }
    case Op::subtract: return infix(in, "-", Binding::sum);
    case Op::multiply: return infix(in, "*", Binding::product);
    case Op::negate: return {"-" + operand(0).at(Binding::primary), Binding::prefix};
    case Op::less: return comparison(in, "<");
    case Op::less_equal: return comparison(in, "<=");
    case Op::equal: return comparison(in, "==");
    case Op::not_equal: return comparison(in, "!=");
    case Op::select:
      if (in.immediate == kConditionalMove) return call(primitive("move_if", "move_if"), in);
      return {fmt::format("{} ? {} : {}", operand(0).at(Binding::logical), operand(1).at(Binding::logical),
                          matching(in.operands[2], id).code),
              Binding::conditional};
    case Op::convert:
    case Op::convert_unsigned: return conversion(in);
    case Op::bitcast:
    case Op::low_word:
    case Op::high_word:
    case Op::join_words: return reinterpretation(in);
    case Op::to_float16: return call(primitive("float16", "to_float16"), in);
    case Op::from_float16: return call(primitive("float16", "from_float16"), in);
    case Op::to_bfloat16: return call(primitive("bfloat16", "to_bfloat16"), in);
    case Op::to_float8_e4m3: return call(primitive("float8", "to_float8_e4m3"), in);
    case Op::to_float8_e5m2: return call(primitive("float8", "to_float8_e5m2"), in);
    case Op::from_float8_e4m3: return call(primitive("float8", "from_float8_e4m3"), in);
    case Op::shared: return cast(pointees_.of_value(id).pointer(), {"shared"});
    case Op::advance:
      return {operand(0).at(Binding::sum) + " + " + index(in.operands[1]).at(Binding::product), Binding::sum};
    case Op::remote: return call(primitive("cluster", "remote"), in);
    case Op::shuffle: {
      const Id lane = in.operands[1];
      return {fmt::format("__shfl_sync(~0u, {}, {})", operand(0).code,
                          (is_constant(lane) ? index(lane) : operand(1)).code)};
    }
    case Op::shuffle_xor: return {fmt::format("__shfl_xor_sync(~0u, {}, {})", operand(0).code, in.immediate)};
    default: break;
  }
  if (in.type != Type::boolean) return is_float(in.type) ? float_arithmetic(in) : integer_arithmetic(in);
  if (in.op != Op::bit_xor) return infix(in, in.op == Op::bit_and ? "&&" : "||", Binding::logical);
  if (operand(1).code == "true") return {"!" + operand(0).at(Binding::prefix), Binding::prefix};
  return comparison(in, "!=");
}

std::string Expressions::loop_header(Id id) const {
  const Id turns = body_[id].operands[0];
  // The compiler warns of ordering an unsigned value against 0.
  const bool plain = is_natural(turns) && most_[turns] != 0;
  return fmt::format("for ({0} {1} = 0; {2} < {3}; ++{1}) {{", type_of(id), texts_[id].code,
                     (plain ? texts_[id] : as_signed(id)).code,
                     (plain ? index(turns) : as_signed(turns)).at(Binding::sum));
}

std::string Expressions::effect(Id id) {
  const Instruction& in = body_[id];
  const auto operand = [&](int k) { return texts_[in.operands[k]].code; };
  switch (in.op) {
    case Op::warp_barrier: return "__syncwarp();";
    case Op::block_barrier: return "__syncthreads();";
    case Op::cluster_arrive:
      if (in.immediate == kStarted) return primitive("cluster", "cluster_arrive_started") + "();";
      return primitive("cluster", in.immediate == kSharedOnly ? "cluster_arrive_shared" : "cluster_arrive") +
             "();";
    case Op::cluster_wait: return primitive("cluster", "cluster_wait") + "();";
    case Op::signal: return fmt::format("{}({});", primitive("relay", "signal"), operand(0));
    case Op::await: return fmt::format("{}({}, {});", primitive("relay", "await"), operand(0), operand(2));
    default:
      if (in.immediate == kOneLine)
        return fmt::format("{}({});", primitive("prefetch", "prefetch_line"), operand(0));
      return fmt::format("{}({}, {});", primitive("prefetch", "prefetch"), operand(0),
                         index(in.operands[2]).code);
  }
}

}  // namespace heddle::ir::print
