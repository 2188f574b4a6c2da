#include <map>

#include "tests/generator/spec/parsing.hpp"

namespace heddle::spec::test {
namespace {

using Kind = Expression::Kind;

/// `x` is an integer array, `r` a real operand, `c` a complex one and `gain` a scalar.
std::string mapping(const std::string& expression) {
  return chain("[3, 1]", "uint8", "{'op': 'map', 'expr': '" + expression + "'}",
               "'operands': {'r': {'shape': [5], 'dtype': 'float16'}, 'c': {'shape': [2, 1, 1], 'dtype': "
               "'complex64'}},"
               "'scalars': {'gain': 'float32', 'abs': 'float32', 'sign': 'int64'}");
}

Expression expression_of(const std::string& text) {
  return action_of<Map>(mapping(text)).expressions.front();
}

/// The tree, in prefix form.
std::string structure_of(const std::string& text) {
  const std::map<Kind, std::string> symbols{
      {Kind::negate, "neg"}, {Kind::add, "+"},           {Kind::subtract, "-"},     {Kind::multiply, "*"},
      {Kind::modulo, "%"},   {Kind::floor_divide, "//"}, {Kind::power, "**"},       {Kind::less, "<"},
      {Kind::equal, "=="},   {Kind::clip, "clip"},       {Kind::bit_or, "|"},       {Kind::bit_xor, "^"},
      {Kind::bit_and, "&"},  {Kind::shift_left, "<<"},   {Kind::shift_right, ">>"}, {Kind::invert, "~"}};
  return fold<std::string>(expression_of(text),
                           [&](const Expression& node, const std::vector<std::string>& arguments) {
                             if (arguments.empty()) return std::to_string(node.integer);
                             std::string call = "(" + symbols.at(node.kind);
                             for (const std::string& argument : arguments) call += " " + argument;
                             return call + ")";
                           });
}

TEST_SUITE("spec") {
  TEST_CASE("precedence is Python's") {
    CHECK(structure_of("1 + 2 * 3 < 4") == "(< (+ 1 (* 2 3)) 4)");
    CHECK(structure_of("1 - 2 - 3") == "(- (- 1 2) 3)");
    CHECK(structure_of("1 // 2 % 3 * 4") == "(* (% (// 1 2) 3) 4)");
    CHECK(structure_of("1 ** 2 ** 3") == "(** 1 (** 2 3))");
    CHECK(structure_of("-1 ** -2 * 3") == "(* (neg (** 1 (neg 2))) 3)");
    CHECK(structure_of("-1 % +2") == "(% (neg 1) 2)");
    CHECK(structure_of("(1 < 2) == 3") == "(== (< 1 2) 3)");
    CHECK(structure_of("clip(1, 2 + 3, 4)") == "(clip 1 (+ 2 3) 4)");
    CHECK(structure_of("1 < 2 | 3 ^ 4 & 5 << 6 + 7") == "(< 1 (| 2 (^ 3 (& 4 (<< 5 (+ 6 7))))))");
    CHECK(structure_of("1 >> 2 << 3 & 4 ^ 5 | 6") == "(| (^ (& (<< (>> 1 2) 3) 4) 5) 6)");
    CHECK(structure_of("~-1 * ~2") == "(* (~ (neg 1)) (~ 2))");
  }

  TEST_CASE("literals are Python's") {
    CHECK(expression_of("9223372036854775807").integer == INT64_MAX);
    CHECK(expression_of("1_000").integer == 1000);
    CHECK(expression_of("0x1E").integer == 30);
    CHECK(structure_of("0xe-1") == "(- 14 1)");
    CHECK(expression_of("1e-3").number == 0.001);
    CHECK(expression_of(".5").number == 0.5);
    CHECK(expression_of("2.").number_kind == NumberKind::real);
    CHECK(expression_of("2.5J").number == 2.5);
    CHECK(expression_of("2j").number_kind == NumberKind::complex);
    CHECK(expression_of("pi").number == 3.141592653589793);
  }

  TEST_CASE("types promote") {
    for (const char* text :
         {"-x + i0 * n1 // 2 % 3", "abs(x)", "clip(x, 0, min(x, max(x, 1)))", "r < 1", "c == 1",
          "where(r, x, 0)", "~x >> sign", "sign(sign)", "round(x)", "isnan(c)", "~((r < 1) + 1)"}) {
      CHECK_MESSAGE(expression_of(text).number_kind == NumberKind::integer, std::string(text));
    }
    for (const char* text :
         {"x / 2", "x ** 2", "floor(x)", "real(x)", "conj(x)", "abs2(x)", "abs(c)", "angle(c)", "x // r",
          "exp(x)", "where(x, x, gain)", "abs(abs)", "ceil(x)", "sign(r)", "atan2(x, x)"}) {
      CHECK_MESSAGE(expression_of(text).number_kind == NumberKind::real, std::string(text));
    }
    for (const char* text : {"-c", "x / c", "conj(c)", "exp(c)", "cis(x)", "complex(x, r)", "where(x, 0, 1j)",
                             "sqrt(c)", "log(c)", "c ** 2", "x ** c"}) {
      CHECK_MESSAGE(expression_of(text).number_kind == NumberKind::complex, std::string(text));
    }
  }

  TEST_CASE("only the operands named broadcast") {
    CHECK(result_of(mapping("x")) == "[3, 1] int64");
    CHECK(result_of(mapping("r")) == "[3, 5] float32");
    CHECK(result_of(mapping("i2 + r * c")) == "[2, 3, 5] complex64");
    CHECK(expression_of("r").index == 1);
    CHECK(expression_of("gain").index == 1);
    CHECK(expression_of("n1").kind == Kind::extent);
    check_refused(chain("[4]", "int8", "{'op': 'map', 'expr': 'h'}",
                        "'operands': {'h': {'shape': [5], 'dtype': 'int8'}}"),
                  "ops[0].expr", "[5] of \"h\" must broadcast against [4]");
  }

  TEST_CASE("a wrong expression is refused at its spot") {
    const std::pair<const char*, const char*> rows[] = {
        {"x * gian", "character 5, unknown name \"gian\"; did you mean \"gain\"?\n  x * gian\n      ^"},
        {"sqr(x)", "did you mean \"sqrt\"?"},
        {"r(x)", "unknown function"},
        {"sin", "needs arguments"},
        {"min(x)", "takes 2 arguments, not 1"},
        {"i2", "names no axis"},
        {"n99999999999", "names no axis"},
        {"0 < x < 1", "character 7, comparisons cannot be chained"},
        {"c // 2", "character 3, \"//\" cannot take a complex value"},
        {"c < 1", "complex"},
        {"tanh(c)", "complex"},
        {"cis(c)", "complex"},
        {"c % 2", "complex"},
        {"where(c, 1, 2)", "the condition"},
        {"r ^ 2", "write **"},
        {"x << r", "takes only integers"},
        {"x > 0 & r", "binds more tightly than a comparison"},
        {"x && x", "write (a < b) & (c < d)"},
        {"~(x < 1)", "== 0"},
        {"~((x < 1) | isnan(r))", "== 0"},
        {"x if r else 0", "write where"},
        {"", "expected a value, found the end"},
        {"(x", "found the end"},
        {"x)", "character 2"},
        {"2x", "not a number"},
        {"010", "not a number"},
        {"1.2.3", "not a number"},
        {"9223372036854775808", "does not fit int64"},
        {"x; asm()", "character 2"},
        {"x /* a */", "expected a value"},
    };
    for (const auto& [text, cause] : rows) check_refused(mapping(text), "ops[0].expr", cause);
    check_refused(chain("[4]", "bool", "{'op': 'map', 'expr': '~x'}"), "ops[0].expr", "== 0");
  }

  TEST_CASE("an expression may be long, but not deeply nested") {
    const auto count = [](const Expression&, const std::vector<int>& below) {
      return below.empty() ? 1 : below[0] + below[1];
    };
    CHECK(fold<int>(expression_of(repeated("x", 2048, "+") + " "), count) == 2048);
    check_refused(mapping(repeated("x", 2049, "+")), "ops[0].expr", "limit of 4096 characters");
    CHECK(expression_of(repeated("(", 64) + "x" + repeated(")", 64)).kind == Kind::current);
    for (const char* opener : {"(", "-", "x**", "abs("}) {
      check_refused(mapping(repeated(opener, 65) + "x"), "ops[0].expr",
                    "nesting is deeper than the limit of 64");
    }
  }
}

}  // namespace
}  // namespace heddle::spec::test
