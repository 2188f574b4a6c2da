#include "tools/cli/explain/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <stdexcept>
#include <utility>

#include "generator/spec/limits.hpp"
#include "generator/spec/text.hpp"
#include "generator/support/check.hpp"

namespace heddle::explain {
namespace {

constexpr int kBuiltInVariables = 9;
constexpr std::string_view kTypeWords =
    "const auto int long unsigned size_t int32_t uint32_t int64_t uint64_t ptrdiff_t";

std::string_view first_token(std::string_view text) {
  if (text.empty()) return text;
  if (spec::continues_identifier(text[0])) {
    return {text.begin(),
            std::ranges::find_if(text, [](char c) { return !spec::continues_identifier(c) && c != '.'; })};
  }
  for (const std::string_view pair : {"||", "&&", "==", "!=", "<=", ">=", "<<", ">>"}) {
    if (text.starts_with(pair)) return text.substr(0, 2);
  }
  return spec::character_at(text, 0);
}

}  // namespace

/// By precedence climbing. Each function returns the node that it has added.
class Formula::Parser {
 public:
  Parser(Formula& formula, std::string_view text, const Triple& grid, const SizeValues& constants)
      : formula_(formula), text_(text), next_(text.substr(0, 0)) {
    for (int axis = 0; axis < 3; ++axis) {
      const std::string letter(1, "xyz"[axis]);
      names_["threadIdx." + letter] = variable(axis);
      names_["blockIdx." + letter] = variable(3 + axis);
      names_[letter] = variable(6 + axis);
      names_["blockDim." + letter] = constant(formula.block_[axis]);
      names_["gridDim." + letter] = constant(grid[axis]);
    }
    names_["warpSize"] = constant(32);
    for (const auto& [name, value] : constants) names_[name] = constant(value);
    take();
  }

  void parse() {
    do {
      const std::string defined = definition_head();
      const int position = kBuiltInVariables + static_cast<int>(formula_.statements_.size());
      formula_.statements_.push_back(conditional());
      if (defined.empty()) {
        accept(";");
        break;
      }
      names_[defined] = variable(position);
    } while (accept(";") && !next_.empty());
    if (!next_.empty()) fail_expecting("an operator");
  }

 private:
  struct Infix {
    std::string_view symbol;
    int precedence;
    Op op;
  };

  std::string_view take() {
    size_t start = offset_of(next_) + next_.size();
    while (start < text_.size() && spec::is_space(text_[start])) ++start;
    return std::exchange(next_, first_token(text_.substr(start)));
  }

  bool accept(std::string_view symbol) { return next_ == symbol && !take().empty(); }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) fail_expecting(spec::quote(symbol));
  }

  [[nodiscard]] size_t offset_of(std::string_view token) const { return token.data() - text_.data(); }

  [[noreturn]] void fail(const std::string& cause) const {
    refuse(fmt::format("--index: at character {}, {}{}", offset_of(next_) + 1, cause,
                       spec::excerpt(text_, offset_of(next_))));
  }

  [[noreturn]] void fail_expecting(const std::string& what) const {
    fail(fmt::format("expected {}, found {}", what, next_.empty() ? "the end" : spec::quote(next_)));
  }

  int add(const Node& node) {
    formula_.nodes_.push_back(node);
    return static_cast<int>(formula_.nodes_.size()) - 1;
  }
  int constant(int64_t value) { return add({Op::constant, {}, value}); }
  int variable(int position) { return add({Op::variable, {}, position}); }

  bool accept_type() {
    bool found = false;
    for (; spec::has_word(kTypeWords, next_); take()) found = true;
    return found;
  }

  /// The name in `int name =`, or nothing if no definition starts here.
  std::string definition_head() {
    const std::string_view start = next_;
    accept_type();
    const std::string_view name = take();
    if (spec::is_identifier(name) && accept("=")) return std::string(name);
    next_ = start;
    return "";
  }

  /// Every recursion that can go deep passes through here.
  int nested(int (Parser::*rule)()) {
    if (++depth_ > spec::kMaxNesting) fail(fmt::format("nesting is limited to {}", spec::kMaxNesting));
    const int node = (this->*rule)();
    --depth_;
    return node;
  }

  int conditional() {
    const int condition = binary(1);
    if (!accept("?")) return condition;
    const int taken = nested(&Parser::conditional);
    expect(":");
    return add({Op::choose, {condition, taken, nested(&Parser::conditional)}});
  }

  int binary(int least_precedence) {
    static constexpr std::array<Infix, 18> kInfixes{{{"||", 1, Op::logical_or},
                                                     {"&&", 2, Op::logical_and},
                                                     {"|", 3, Op::bit_or},
                                                     {"^", 4, Op::bit_xor},
                                                     {"&", 5, Op::bit_and},
                                                     {"==", 6, Op::equal},
                                                     {"!=", 6, Op::not_equal},
                                                     {"<", 7, Op::less},
                                                     {"<=", 7, Op::less_equal},
                                                     {">", 7, Op::greater},
                                                     {">=", 7, Op::greater_equal},
                                                     {"<<", 8, Op::shift_left},
                                                     {">>", 8, Op::shift_right},
                                                     {"+", 9, Op::add},
                                                     {"-", 9, Op::subtract},
                                                     {"*", 10, Op::multiply},
                                                     {"/", 10, Op::divide},
                                                     {"%", 10, Op::remainder}}};
    for (int left = unary();;) {
      const auto* infix = std::ranges::find(kInfixes, next_, &Infix::symbol);
      if (infix == kInfixes.end() || infix->precedence < least_precedence) return left;
      take();
      left = add({infix->op, {left, binary(infix->precedence + 1)}});
    }
  }

  int unary() {
    if (accept("+")) return nested(&Parser::unary);
    if (accept("-")) return add({Op::subtract, {constant(0), nested(&Parser::unary)}});
    if (accept("~")) return add({Op::bit_xor, {constant(-1), nested(&Parser::unary)}});
    if (accept("!")) return add({Op::equal, {constant(0), nested(&Parser::unary)}});
    if (accept("(")) {
      const bool is_cast = accept_type();
      const int inner = is_cast ? 0 : nested(&Parser::conditional);
      expect(")");
      return is_cast ? nested(&Parser::unary) : inner;
    }
    if (next_ == "min" || next_ == "max") return extremum();
    if (next_.empty() || !spec::continues_identifier(next_[0])) fail_expecting("a value");
    const int node = spec::is_digit(next_[0]) ? number() : name();
    take();
    return node;
  }

  int extremum() {
    const Op op = take() == "min" ? Op::min : Op::max;
    expect("(");
    const int first = nested(&Parser::conditional);
    expect(",");
    const int second = nested(&Parser::conditional);
    expect(")");
    return add({op, {first, second}});
  }

  int number() {
    std::string_view digits = next_.substr(0, next_.find_last_not_of("uUlL") + 1);
    const bool is_hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
    const int base = is_hexadecimal ? 16 : digits.starts_with('0') ? 8 : 10;
    digits.remove_prefix(is_hexadecimal ? 2 : 0);
    int64_t value = 0;
    const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), value, base);
    if (failure != std::errc() || end != digits.end()) fail_expecting("an integer of up to 63 bits");
    return constant(value);
  }

  [[nodiscard]] int name() const {
    if (const auto known = names_.find(next_); known != names_.end()) return known->second;
    spec::Words choices;
    for (const auto& entry : names_) choices.push_back(entry.first);
    // Any name of one or two letters is close to x.
    const std::string_view nearest = next_.size() > 2 ? spec::nearest(next_, choices) : "";
    fail(fmt::format("unknown name {}; {}", spec::quote(next_),
                     nearest.empty() ? "give it a value with --set NAME=VALUE"
                                     : fmt::format("did you mean {}?", spec::quote(nearest))));
  }

  Formula& formula_;
  std::string_view text_;
  std::string_view next_;
  std::map<std::string, int, std::less<>> names_;
  int depth_ = 0;
};

std::string ThreadPlace::describe(size_t rank) const {
  return fmt::format("thread ({}) of block ({})", fmt::join(std::span(thread).first(rank), ", "),
                     fmt::join(std::span(block).first(rank), ", "));
}

Formula::Formula(std::string_view text, const Triple& block, const Triple& grid, const SizeValues& constants)
    : block_(block) {
  if (std::ssize(text) > spec::kMaxExpressionLength)
    refuse(fmt::format("--index: a formula is limited to {} characters", spec::kMaxExpressionLength));
  Parser(*this, text, grid, constants).parse();
  variables_.resize(kBuiltInVariables + statements_.size());
}

int64_t Formula::operator()(const ThreadPlace& place) {
  for (size_t axis = 0; axis < 3; ++axis) {
    variables_[axis] = place.thread[axis];
    variables_[3 + axis] = place.block[axis];
    variables_[6 + axis] = place.block[axis] * block_[axis] + place.thread[axis];
  }
  for (size_t k = 0; k < statements_.size(); ++k)
    variables_[kBuiltInVariables + k] = evaluate(statements_[k]);
  return variables_.back();
}

int64_t Formula::evaluate(int node) const {
  const auto& [op, operands, value] = nodes_[node];
  if (op == Op::constant) return value;
  if (op == Op::variable) return variables_[value];
  const int64_t first = evaluate(operands[0]);
  if (op == Op::choose) return evaluate(operands[first != 0 ? 1 : 2]);
  if (op == Op::logical_or) return first != 0 || evaluate(operands[1]) != 0;
  if (op == Op::logical_and) return first != 0 && evaluate(operands[1]) != 0;
  return combine(op, first, evaluate(operands[1]));
}

int64_t Formula::combine(Op op, int64_t a, int64_t b) {
  const auto exact = [](__int128_t result) {
    if (result != static_cast<int64_t>(result)) throw std::domain_error("overflows 64 bits");
    return static_cast<int64_t>(result);
  };
  if ((op == Op::divide || op == Op::remainder) && b == 0) throw std::domain_error("divides by 0");
  if ((op == Op::shift_left || op == Op::shift_right) && (b < 0 || b > 63))
    throw std::domain_error(fmt::format("shifts by {}", b));
  switch (op) {
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::bit_and: return a & b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::greater: return a > b;
    case Op::greater_equal: return a >= b;
    case Op::shift_left: return exact(__int128_t{a} << b);
    case Op::shift_right: return a >> b;
    case Op::add: return exact(__int128_t{a} + b);
    case Op::subtract: return exact(__int128_t{a} - b);
    case Op::multiply: return exact(__int128_t{a} * b);
    case Op::divide: return b == -1 ? exact(-__int128_t{a}) : a / b;
    case Op::remainder: return b == -1 ? 0 : a % b;
    case Op::min: return std::min(a, b);
    default: return std::max(a, b);
  }
}

}  // namespace heddle::explain
