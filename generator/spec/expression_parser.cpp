// A precedence-climbing parser for Python's arithmetic, which types each node as it builds it. One table
// gives every operator's and function's spelling and typing rule.
#include "generator/spec/expression_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <numbers>

#include "generator/spec/limits.hpp"
#include "generator/spec/tokens.hpp"

namespace heddle::spec {
namespace {

using Kind = Expression::Kind;

struct Operation {
  std::string_view text;
  Kind kind;
  Precedence precedence;
  size_t arity;
  NumberKind widest_argument;
  /// The result is in the widest of the arguments' kinds of number, clamped to these.
  NumberKind least;
  NumberKind most;
};

constexpr NumberKind kInteger = NumberKind::integer;
constexpr NumberKind kReal = NumberKind::real;
constexpr NumberKind kComplex = NumberKind::complex;

constexpr Operation kOperations[] = {
    {"<", Kind::less, kComparison, 2, kReal, kInteger, kInteger},
    {"<=", Kind::less_equal, kComparison, 2, kReal, kInteger, kInteger},
    {">", Kind::greater, kComparison, 2, kReal, kInteger, kInteger},
    {">=", Kind::greater_equal, kComparison, 2, kReal, kInteger, kInteger},
    {"==", Kind::equal, kComparison, 2, kComplex, kInteger, kInteger},
    {"!=", Kind::not_equal, kComparison, 2, kComplex, kInteger, kInteger},
    {"|", Kind::bit_or, kOr, 2, kInteger, kInteger, kInteger},
    {"^", Kind::bit_xor, kXor, 2, kInteger, kInteger, kInteger},
    {"&", Kind::bit_and, kAnd, 2, kInteger, kInteger, kInteger},
    {"<<", Kind::shift_left, kShift, 2, kInteger, kInteger, kInteger},
    {">>", Kind::shift_right, kShift, 2, kInteger, kInteger, kInteger},
    {"+", Kind::add, kSum, 2, kComplex, kInteger, kComplex},
    {"-", Kind::subtract, kSum, 2, kComplex, kInteger, kComplex},
    {"*", Kind::multiply, kProduct, 2, kComplex, kInteger, kComplex},
    {"/", Kind::divide, kProduct, 2, kComplex, kReal, kComplex},
    {"//", Kind::floor_divide, kProduct, 2, kReal, kInteger, kReal},
    {"%", Kind::modulo, kProduct, 2, kReal, kInteger, kReal},
    {"-", Kind::negate, kUnary, 1, kComplex, kInteger, kComplex},
    {"~", Kind::invert, kUnary, 1, kInteger, kInteger, kInteger},
    {"**", Kind::power, kPower, 2, kComplex, kReal, kComplex},
    {"real", Kind::real, kCall, 1, kComplex, kReal, kReal},
    {"imag", Kind::imag, kCall, 1, kComplex, kReal, kReal},
    {"conj", Kind::conj, kCall, 1, kComplex, kReal, kComplex},
    {"abs", Kind::abs, kCall, 1, kComplex, kInteger, kReal},
    {"abs2", Kind::abs2, kCall, 1, kComplex, kReal, kReal},
    {"angle", Kind::angle, kCall, 1, kComplex, kReal, kReal},
    {"complex", Kind::complex, kCall, 2, kReal, kComplex, kComplex},
    {"cis", Kind::cis, kCall, 1, kReal, kComplex, kComplex},
    {"sqrt", Kind::sqrt, kCall, 1, kComplex, kReal, kComplex},
    {"exp", Kind::exp, kCall, 1, kComplex, kReal, kComplex},
    {"log", Kind::log, kCall, 1, kComplex, kReal, kComplex},
    {"expm1", Kind::expm1, kCall, 1, kReal, kReal, kReal},
    {"log2", Kind::log2, kCall, 1, kReal, kReal, kReal},
    {"log10", Kind::log10, kCall, 1, kReal, kReal, kReal},
    {"log1p", Kind::log1p, kCall, 1, kReal, kReal, kReal},
    {"sin", Kind::sin, kCall, 1, kReal, kReal, kReal},
    {"cos", Kind::cos, kCall, 1, kReal, kReal, kReal},
    {"tan", Kind::tan, kCall, 1, kReal, kReal, kReal},
    {"tanh", Kind::tanh, kCall, 1, kReal, kReal, kReal},
    {"atan2", Kind::atan2, kCall, 2, kReal, kReal, kReal},
    {"erf", Kind::erf, kCall, 1, kReal, kReal, kReal},
    {"erfc", Kind::erfc, kCall, 1, kReal, kReal, kReal},
    {"floor", Kind::floor, kCall, 1, kReal, kReal, kReal},
    {"ceil", Kind::ceil, kCall, 1, kReal, kReal, kReal},
    {"round", Kind::round, kCall, 1, kReal, kInteger, kReal},
    {"sign", Kind::sign, kCall, 1, kReal, kInteger, kReal},
    {"isnan", Kind::isnan, kCall, 1, kComplex, kInteger, kInteger},
    {"min", Kind::min, kCall, 2, kReal, kInteger, kReal},
    {"max", Kind::max, kCall, 2, kReal, kInteger, kReal},
    {"clip", Kind::clip, kCall, 3, kReal, kInteger, kReal},
    {"where", Kind::where, kCall, 3, kComplex, kInteger, kComplex},
};

/// What to write for symbols and words that other languages have.
constexpr std::pair<std::string_view, std::string_view> kAdvice[] = {
    {"=", "write == to compare"},           {"!", "write == 0 to negate"},
    {"if", "write where(condition, a, b)"}, {"?", "write where(condition, a, b)"},
    {"and", "write (a < b) & (c < d)"},     {"&&", "write (a < b) & (c < d)"},
    {"or", "write (a < b) | (c < d)"},      {"||", "write (a < b) | (c < d)"},
    {".", "write real(x) for x.real"},      {"[", "operands broadcast, and take no index"}};

const Operation* find_operation(std::string_view text, Precedence precedence) {
  const auto* found = std::ranges::find_if(kOperations, [&](const Operation& entry) {
    return entry.text == text && entry.precedence == precedence;
  });
  return found == std::end(kOperations) ? nullptr : found;
}

const Operation& operation_of(Kind kind) { return *std::ranges::find(kOperations, kind, &Operation::kind); }

Expression leaf_of(Kind kind, DType dtype, int index = 0) {
  return {.kind = kind,
          .number_kind = number_kind_of(dtype),
          .index = index,
          .is_truth = dtype == DType::boolean};
}

bool gives_truth(const Operation& operation, const std::vector<Expression>& arguments) {
  const bool is_logical = operation.precedence >= kOr && operation.precedence <= kAnd;
  return is_logical ? std::ranges::all_of(arguments, &Expression::is_truth)
                    : operation.precedence == kComparison || operation.kind == Kind::isnan;
}

/// Why an operation cannot take an argument of a wider kind of number.
std::string mismatch(const Operation& operation) {
  if (operation.widest_argument != kInteger)
    return "cannot take a complex value; take its real, imag or abs first";
  if (operation.kind == Kind::bit_xor) return "takes only integers; write ** for a power";
  const bool is_logical = operation.kind == Kind::bit_and || operation.kind == Kind::bit_or;
  return is_logical ? "takes only integers, and binds more tightly than a comparison; write (a < b) & (c < d)"
                    : "takes only integers";
}

/// Moves, where a braced list would copy whole subtrees.
template <class... Parts>
std::vector<Expression> moved(Parts... parts) {
  std::vector<Expression> all;
  (all.push_back(std::move(parts)), ...);
  return all;
}

Shape broadcast(const Node& source, const Shape& shape, std::string_view name, const Shape& named) {
  Shape result(std::max(shape.size(), named.size()), 1);
  std::ranges::copy_backward(shape, result.end());
  auto extent = result.end() - std::ssize(named);
  for (const Size& other : named) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) {
      fail_unequal(source,
                   fmt::format("the shape {} of {} must broadcast against {}", to_string(named), quote(name),
                               to_string(shape)),
                   *extent, other);
    }
    ++extent;
  }
  return result;
}

/// Adds one expression to a map, along with the values that it names.
class Parser {
 public:
  Parser(const Node& source, ParsedMap& map, const Pipeline& pipeline, const Names& names)
      : tokens_(source), map_(map), pipeline_(pipeline), names_(names) {}

  void parse() {
    map_.expressions.push_back(binary(kComparison));
    if (tokens_.peek().kind != Token::Kind::end) fail_expecting("an operator");
  }

  /// It waits for the whole map, since any value that is named may raise the rank.
  void check_axes() const {
    if (highest_axis_ < std::ssize(map_.shape)) return;
    tokens_.fail(highest_axis_token_, fmt::format("{} names no axis of the result, whose shape is {}",
                                                  highest_axis_token_.describe(), to_string(map_.shape)));
  }

 private:
  [[noreturn]] void fail_expecting(std::string_view what) const {
    const Token& token = tokens_.peek();
    std::string cause = fmt::format("expected {}, found {}", what, token.describe());
    for (const auto& [text, advice] : kAdvice) {
      if (token.text == text) cause += fmt::format("; {}", advice);
    }
    tokens_.fail(token, cause);
  }

  Expression nested(Precedence precedence) {
    if (++depth_ > kMaxNesting) {
      tokens_.fail(tokens_.peek(),
                   fmt::format("expression nesting is deeper than the limit of {}", kMaxNesting));
    }
    Expression expression = binary(precedence);
    --depth_;
    return expression;
  }

  /// Everything that binds at least as tightly as `precedence`.
  Expression binary(Precedence precedence) {
    if (precedence == kUnary) return unary();
    const auto tighter = static_cast<Precedence>(precedence + 1);
    Expression left = binary(tighter);
    for (int count = 0; const Operation* operation = find_operation(tokens_.peek().text, precedence);
         ++count) {
      const Token token = tokens_.take();
      if (precedence == kComparison && count > 0) {
        tokens_.fail(token, "comparisons cannot be chained; write (a < b) & (b < c)");
      }
      left = apply(*operation, token, moved(std::move(left), binary(tighter)));
    }
    return left;
  }

  /// As in Python, -a ** -b is -(a ** (-b)).
  Expression unary() {
    if (tokens_.accept("+")) return nested(kUnary);
    if (const Operation* prefix = find_operation(tokens_.peek().text, kUnary)) {
      const Token token = tokens_.take();
      return apply(*prefix, token, moved(nested(kUnary)));
    }
    Expression base = primary();
    const Operation* power = find_operation(tokens_.peek().text, kPower);
    if (power == nullptr) return base;
    const Token token = tokens_.take();
    return apply(*power, token, moved(std::move(base), nested(kUnary)));
  }

  Expression primary() {
    if (tokens_.accept("(")) {
      Expression inner = nested(kComparison);
      if (!tokens_.accept(")")) fail_expecting("an operator or \")\"");
      return inner;
    }
    if (tokens_.peek().kind == Token::Kind::number) return literal(tokens_.take());
    if (tokens_.peek().kind != Token::Kind::name) fail_expecting("a value");
    const Token name = tokens_.take();
    return tokens_.accept("(") ? call(name) : variable(name);
  }

  Expression call(const Token& name) {
    const Operation* function = find_operation(name.text, kCall);
    if (function == nullptr) {
      Words functions;
      for (const Operation& operation : kOperations) {
        if (operation.precedence == kCall) functions.push_back(operation.text);
      }
      tokens_.fail(name,
                   fmt::format("unknown function {}; {}", name.describe(), suggestion(name.text, functions)));
    }
    std::vector<Expression> arguments;
    while (!tokens_.accept(")")) {
      arguments.push_back(nested(kComparison));
      if (!tokens_.accept(",") && tokens_.peek().text != ")") fail_expecting("an operator, \",\" or \")\"");
    }
    if (arguments.size() != function->arity) {
      tokens_.fail(name, fmt::format("{} takes {} argument{}, not {}", name.text, function->arity,
                                     function->arity == 1 ? "" : "s", arguments.size()));
    }
    return apply(*function, name, std::move(arguments));
  }

  [[nodiscard]] Expression apply(const Operation& operation, const Token& token,
                                 std::vector<Expression> arguments) const {
    NumberKind widest = kInteger;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const bool condition = operation.kind == Kind::where && i == 0;
      if (arguments[i].number_kind > (condition ? kReal : operation.widest_argument)) {
        tokens_.fail(token, fmt::format("{}{} {}", condition ? "the condition of " : "", token.describe(),
                                        mismatch(operation)));
      }
      if (!condition) widest = std::max(widest, arguments[i].number_kind);
    }
    if (operation.kind == Kind::invert && arguments[0].is_truth) {
      tokens_.fail(
          token,
          "\"~\" of a comparison or a bool would give -1 or -2, which are both true; write (...) == 0");
    }
    const bool is_truth = gives_truth(operation, arguments);
    return {.kind = operation.kind,
            .number_kind = result_number_kind(operation.kind, widest),
            .arguments = std::move(arguments),
            .is_truth = is_truth};
  }

  [[nodiscard]] Expression literal(const Token& token) const {
    std::string text = lower_case(token.text);
    std::erase(text, '_');
    const int base = text.starts_with("0x")   ? 16
                     : text.starts_with("0o") ? 8
                     : text.starts_with("0b") ? 2
                                              : 10;
    Expression result;
    if (base == 10)
      result.number_kind = text.ends_with('j')                   ? kComplex
                           : std::ranges::all_of(text, is_digit) ? kInteger
                                                                 : kReal;
    const char* first = text.data() + (base == 10 ? 0 : 2);
    const char* last = text.data() + text.size() - (result.number_kind == kComplex ? 1 : 0);
    const auto [end, error] = result.number_kind == kInteger
                                  ? std::from_chars(first, last, result.integer, base)
                                  : std::from_chars(first, last, result.number);
    if (error == std::errc::result_out_of_range) {
      tokens_.fail(token, fmt::format("{} does not fit {}", token.describe(),
                                      result.number_kind == kInteger ? "int64" : "float64"));
    }
    const bool looks_octal = base == 10 && text[0] == '0' && result.integer != 0;
    if (error != std::errc() || end != last || looks_octal || token.text.ends_with('_')) {
      tokens_.fail(token, token.describe() + " is not a number; numbers look like 2, 0.5, 1e-3 or 2j");
    }
    return result;
  }

  Expression variable(const Token& token) {
    const std::string_view name = token.text;
    if (name == "x") return argument(name, map_.arguments.front());
    if (name == "pi") return {.kind = Kind::literal, .number_kind = kReal, .number = std::numbers::pi};
    if (is_numbered(name, 'i') || is_numbered(name, 'n')) {
      int axis = kMaxRank;  // Stays so if the number is too long.
      std::from_chars(name.data() + 1, name.data() + name.size(), axis);
      if (axis > highest_axis_) std::tie(highest_axis_, highest_axis_token_) = std::pair(axis, token);
      return {.kind = name[0] == 'i' ? Kind::coordinate : Kind::extent, .index = axis};
    }
    if (const auto value = names_.find_value(name)) return argument(name, *value);
    const auto& scalars = pipeline_.scalars;
    const auto found = std::ranges::lower_bound(scalars, name, {}, &Scalar::name);
    if (found == scalars.end() || found->name != name) fail_unknown(token);
    return leaf_of(Kind::scalar, found->dtype, int(found - scalars.begin()));
  }

  Expression argument(std::string_view name, ValueId value) {
    std::vector<ValueId>& arguments = map_.arguments;
    const auto index = static_cast<int>(std::ranges::find(arguments, value) - arguments.begin());
    if (index == std::ssize(arguments)) {
      arguments.push_back(value);
      map_.shape = broadcast(tokens_.source(), map_.shape, name, pipeline_.shape_of(value));
    }
    return leaf_of(index == 0 ? Kind::current : Kind::operand, pipeline_.dtype_of(value), index);
  }

  [[noreturn]] void fail_unknown(const Token& token) const {
    Words known{"x", "pi"};
    for (const std::string_view value : names_.values()) known.push_back(value);
    for (const Scalar& scalar : pipeline_.scalars) known.push_back(scalar.name);
    std::string advice = suggestion(token.text, known);
    if (!advice.ends_with('?'))
      advice += ", or i0, n0 and the like; declare others under operands or scalars";
    if (token.text == "j") advice = "the imaginary unit is 1j";
    if (token.text == "np" || token.text == "math") advice = "functions and pi need no prefix";
    if (find_operation(token.text, kCall) != nullptr) advice = "a function needs arguments in parentheses";
    if (names_.is_size(token.text)) advice = "it is a size, and an expression reads extents as n0, n1, ...";
    if (std::string later = names_.later_definition(token.text); !later.empty()) advice = std::move(later);
    tokens_.fail(token, fmt::format("unknown name {}; {}", token.describe(), advice));
  }

  Tokens tokens_;
  ParsedMap& map_;
  const Pipeline& pipeline_;
  const Names& names_;
  int depth_ = 0;
  int highest_axis_ = -1;
  Token highest_axis_token_;
};

}  // namespace

ParsedMap parse_expressions(const std::vector<Node>& sources, ValueId current, const Pipeline& pipeline,
                            const Names& names) {
  ParsedMap map{.arguments = {current}, .shape = pipeline.shape_of(current)};
  std::deque<Parser> parsers;
  for (const Node& source : sources) {
    if (read_string(source).size() > kMaxExpressionLength) {
      source.fail(
          fmt::format("the expression is longer than the limit of {} characters", kMaxExpressionLength));
    }
    parsers.emplace_back(source, map, pipeline, names).parse();
  }
  for (const Parser& parser : parsers) parser.check_axes();
  return map;
}

std::string_view spelling_of(Kind kind) { return operation_of(kind).text; }

Precedence precedence_of(Kind kind) { return operation_of(kind).precedence; }

NumberKind result_number_kind(Kind kind, NumberKind widest_argument) {
  return std::clamp(widest_argument, operation_of(kind).least, operation_of(kind).most);
}

}  // namespace heddle::spec
