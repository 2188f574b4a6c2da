// Named values and outputs, and the ops that read or give several values.
#include "generator/spec/graph.hpp"

#include <fmt/core.h>

#include "tests/generator/spec/parsing.hpp"

namespace heddle::spec::test {
namespace {

/// On an input [batch, 2, 3], with an operand `b` like it, an operand `h` of [3] and a scalar `gain`.
std::string graph(const std::string& ops, const std::string& rest = "") {
  return chain("['batch', 2, 3]", "float32", ops,
               "'operands': {'b': {'shape': ['batch', 2, 3], 'dtype': 'float32', 'strides': [16, 4, 1]},"
               "'h': {'shape': [3], 'dtype': 'int8', 'strides': [0]}}, 'scalars': {'gain': 'float32'}, " +
                   rest);
}

/// As in `3 = fft(1) fb`, for each op that is kept.
std::string wiring_of(const Pipeline& pipeline) {
  std::string text;
  for (ValueId value = pipeline.array_count(); value < pipeline.value_count(); ++value) {
    const Op& op = pipeline.op_of(value);
    std::string arguments;
    for (const ValueId argument : op.arguments)
      arguments += fmt::format("{}{}", arguments.empty() ? "" : ", ", argument);
    text += fmt::format("{} = {}({}) {}@{}; ", value, op.name, arguments, op.label, op.position);
  }
  for (const Output& output : pipeline.outputs) text += fmt::format("{}: {}; ", output.name, output.value);
  return text;
}

std::string numbered(const std::string& form, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += fmt::format(fmt::runtime(form), i) + ", ";
  return all;
}

TEST_SUITE("spec") {
  TEST_CASE("ops read values by name, and those that no output needs are dropped") {
    const Pipeline pipeline = pipeline_of(
        graph("{'op': 'fft', 'from': 'b', 'as': 'fb'}, {'op': 'flip', 'axes': [0], 'as': "
              "'dead'}, {'op': 'fft', 'from': 'input'},"
              "{'op': 'map', 'expr': 'h * x * conj(fb) + fb', 'as': 'z'}, {'op': 'ifft'}",
              "'outputs': {'z': {'dtype': 'complex128'}, 'fb': {'dtype': 'complex64'}, 'input': {}}"));
    CHECK(wiring_of(pipeline) ==
          "3 = fft(1) fb@0; 4 = fft(0) @2; 5 = map(4, 2, 3) z@3; 6 = cast(3) @-1; fb: 6; input: 0; z: 5; ");
    CHECK(pipeline.precision == DType::float64);
    CHECK((pipeline.has_named_outputs && !is_chain(pipeline)));
    CHECK(needed_values(pipeline_of(graph("{'op': 'fft', 'from': 'b'}"))) ==
          std::vector{false, true, false, true});
    CHECK(is_chain(
        pipeline_of(graph("{'op': 'fft', 'as': 'f'}, {'op': 'map', 'from': 'f', 'expr': 'x * b'}"))));
  }

  TEST_CASE("a map that names its own argument reads it as x") {
    const Pipeline pipeline = pipeline_of(graph("{'op': 'map', 'from': 'b', 'expr': 'b'}"));
    CHECK(pipeline.ops[0].arguments == std::vector{1});
    CHECK(std::get<Map>(pipeline.ops[0].action).expressions[0].kind == Expression::Kind::current);
  }

  TEST_CASE("the canonical form of a chain has none of the keys of graphs") {
    CHECK(
        accepted(chain("[4]", "int8", "{'op': 'map', 'from': 'input', 'expr': 'x + 1'}",
                       "'output': {'dtype': 'int8'}, 'in_place': true"))
            .canonical ==
        json("{'input':{'shape':[4],'dtype':'int8'},'precision':'float32','ops':[{'op':'map','expr':'x+1'}],"
             "'output':{'dtype':'int8'},'in_place':true}"));
    CHECK(accepted(graph("", "'outputs': {'b': {}, 'h': {}}")).canonical ==
          accepted(graph("", "'outputs': {'h': {}, 'b': {}}")).canonical);
  }

  TEST_CASE("lists, unstack, concatenate and repeat infer their results") {
    const std::pair<const char*, const char*> rows[] = {
        {"{'op': 'map', 'expr': ['x']}", "[batch, 2, 3, 1] float32"},
        {"{'op': 'map', 'expr': ['i0', '1j'], 'axis': -4}", "[2, batch, 2, 3] complex64"},
        {"{'op': 'map', 'from': 'h', 'expr': ['i2', 'x', 'b > 0'], 'axis': 1}", "[batch, 3, 2, 3] int64"},
        {"{'op': 'unstack', 'axis': -2, 'as': ['p', 'q']}", "[batch, 3] float32"},
        {"{'op': 'concatenate', 'axis': -1, 'with': ['b', 'input']}", "[batch, 2, 9] float32"},
        {"{'op': 'repeat', 'pattern': '... c -> 2 ... (c 2) r 1', 'sizes': {'r': 'm'}}",
         "[2, batch, 2, 6, m, 1] float32"},
        {"{'op': 'repeat', 'pattern': 'a b c -> c (a b)'}", "[3, 2 * batch] float32"}};
    for (const auto& [op, result] : rows) CHECK(result_of(graph(op)) == result);
    CHECK(wiring_of(pipeline_of(graph(
              "{'op': 'unstack', 'axis': 2, 'as': ['p', 'q', 'r']}, {'op': 'map', 'expr': 'x + r'}"))) ==
          "3 = unstack(0) p@0; 4 = unstack(0) r@0; 5 = map(3, 4) @1; output: 5; ");
  }

  TEST_CASE("an output takes the layout of the array that it overwrites") {
    const Pipeline pipeline = pipeline_of(
        graph("{'op': 'map', 'expr': 'x + b', 'as': 'sum'}", "'outputs': {'sum': {'overwrites': 'b'}}"));
    CHECK(to_string(pipeline.outputs[0].strides) == "[16, 4, 1]");
    CHECK(overwriter_of(pipeline, 1) == pipeline.outputs.data());
    CHECK(overwriter_of(pipeline, kInput) == nullptr);
    CHECK(!pipeline.is_in_place());
  }

  TEST_CASE("a wrong name or op of a graph is refused at its place") {
    const std::array<const char*, 3> rows[] = {
        {"{'op': 'fft', 'from': 'inpt'}", "ops[0].from", "did you mean \"input\"?"},
        {"{'op': 'fft', 'from': 'f'}, {'op': 'fft', 'as': 'f'}", "ops[0].from",
         "defined later, at ops[1].as"},
        {"{'op': 'map', 'expr': 'x + f', 'as': 'f'}", "ops[0].expr", "defined later, at ops[0].as"},
        {"{'op': 'fft', 'as': 'first'}, {'op': 'map', 'expr': 'frist'}", "ops[1].expr",
         "did you mean \"first\"?"},
        {"{'op': 'fft', 'from': 'gain'}", "ops[0].from", "names a scalar"},
        {"{'op': 'fft', 'from': 0}", "ops[0].from", "expected a string"},
        {"{'op': 'fft', 'as': 'f'}, {'op': 'fft', 'as': 'f'}", "ops[1].as", "already defined, at ops[0].as"},
        {"{'op': 'fft', 'as': 'batch'}", "ops[0].as", "already names a size"},
        {"{'op': 'fft', 'as': 'b'}", "ops[0].as", "already names an operand"},
        {"{'op': 'fft', 'as': 'gain'}", "ops[0].as", "already names a scalar"},
        {"{'op': 'fft', 'as': 'i3'}", "ops[0].as", "reserved"},
        {"{'op': 'fft', 'as': 'a b'}", "ops[0].as", "C identifier"},
        {"{'op': 'fft', 'as': ['f']}", "ops[0].as", "expected a string"},
        {"{'op': 'fft', 'as': 'f'}, {'op': 'fft', 'n': 'f'}", "ops[1].n", "already names a value"},
        {"{'op': 'rfft', 'as': 'f'}, {'op': 'map', 'expr': 'x * b'}", "ops[1].expr", "must broadcast"},
        {"{'op': 'map', 'expr': []}", "ops[0].expr", "the list is empty"},
        {"{'op': 'map', 'expr': ['x', 'i3']}", "ops[0].expr[1]", "names no axis"},
        {"{'op': 'map', 'expr': ['x'], 'axis': 4}", "ops[0].axis", "out of range"},
        {"{'op': 'map', 'expr': 'x', 'axis': 0}", "ops[0].axis", "only a list"},
        {"{'op': 'unstack', 'axis': 1}", "ops[0]", "missing key \"as\""},
        {"{'op': 'unstack', 'axis': 2, 'as': ['p', 'q']}", "ops[0].as", "each of the 3 slices"},
        {"{'op': 'unstack', 'axis': 1, 'as': ['p', 'p']}", "ops[0].as[1]",
         "already defined, at ops[0].as[0]"},
        {"{'op': 'unstack', 'axis': 0, 'as': ['p']}", "ops[0]", "batch is not known until launch"},
        {"{'op': 'concatenate', 'axis': 2, 'with': ['b', 'h']}", "ops[0].with[1]",
         "is int8, and cannot join float32"},
        {"{'op': 'transpose', 'axes': [0, 2, 1]}, {'op': 'concatenate', 'axis': 2, 'with': ['b']}",
         "ops[1].with[0]", "must equal [batch, 3, 2] on every axis but 2"},
        {"{'op': 'repeat', 'pattern': 'a b c -> a b'}", "ops[0].pattern", "\"c\" is not on the right side"},
        {"{'op': 'repeat', 'pattern': 'a b c -> a b c r'}", "ops[0].pattern",
         "give its extent under \"sizes\""},
        {"{'op': 'repeat', 'pattern': 'a b c -> a b c ...'}", "ops[0].pattern", "not on the left side"},
        {"{'op': 'repeat', 'pattern': 'a 2 c -> a 2 c'}", "ops[0].pattern", "the only number allowed is 1"},
        {"{'op': 'repeat', 'pattern': '... -> ... 0'}", "ops[0].pattern", "is no extent"},
        {"{'op': 'repeat', 'pattern': '... -> ... 2.5'}", "ops[0].pattern", "is no extent"},
        {"{'op': 'repeat', 'pattern': '... -> ... 9223372036854775807'}", "ops[0].pattern", "limit of 2^48"},
        {"{'op': 'stack'}", "ops[0].op", "use a map with a list"}};
    for (const auto& [ops, place, cause] : rows) check_refused(graph(ops), place, cause);
  }

  TEST_CASE("a wrong output is refused at its place") {
    const std::array<const char*, 3> rows[] = {
        {"'outputs': {}", "outputs", "there are no outputs"},
        {"'outputs': ['sum']", "outputs", "expected an object"},
        {"'outputs': {'summ': {}}", "outputs.summ", "did you mean \"sum\"?"},
        {"'outputs': {'gain': {}}", "outputs.gain", "names a scalar"},
        {"'outputs': {'sum': {'shape': [1]}}", "outputs.sum.shape", "the ops give the shape"},
        {"'outputs': {'sum': {'strides': [6, 1, 1]}}", "outputs.sum.strides", "must not collide"},
        {"'outputs': {'sum': {}}, 'output': {}", "output", "keep only one"},
        {"'outputs': {'sum': {}}, 'in_place': true", "in_place", "\"overwrites\": \"input\""},
        {"'output': {'overwrites': 'b'}", "output.overwrites", "only one of \"outputs\""},
        {"'outputs': {'sum': {'overwrites': 'c'}}", "outputs.sum.overwrites", "unknown value"},
        {"'outputs': {'b': {'overwrites': 'sum'}}", "outputs.b.overwrites", "only the input or an operand"},
        {"'outputs': {'sum': {'overwrites': 'h'}}", "outputs.sum.overwrites", "which has [3]"},
        {"'outputs': {'sum': {'overwrites': 'b', 'dtype': 'int8'}}", "outputs.sum.overwrites",
         "which is float32"},
        {"'outputs': {'sum': {'overwrites': 'b', 'offset': 0}}", "outputs.sum.offset", "takes the layout"},
        {"'outputs': {'h': {'overwrites': 'h'}}", "outputs.h.overwrites", "must not collide"},
        {"'outputs': {'sum': {'overwrites': 'b'}, 'input': {'overwrites': 'b'}}", "outputs.sum.overwrites",
         "already overwritten, by the output \"input\""}};
    for (const auto& [rest, place, cause] : rows)
      check_refused(graph("{'op': 'map', 'expr': 'x + b', 'as': 'sum'}", rest), place, cause);
  }

  TEST_CASE("lists, named values and outputs have limits") {
    const auto unstacking = [](int ops, int names, int outputs) {
      std::string list;
      for (int op = 0; op < ops; ++op)
        list += "{'op': 'unstack', 'from': 'input', 'axis': 0, 'as': [" +
                numbered(fmt::format("'v{}_{{}}'", op), names) + "]},";
      return chain(fmt::format("[{}]", names), "int8", list,
                   "'outputs': {" + numbered("'v0_{}': {{}}", outputs) + "}");
    };
    CHECK(pipeline_of(unstacking(16, 64, 16)).ops.size() == 16);
    check_refused(unstacking(1, 65, 1), "ops[0].as", "limit of 64");
    check_refused(unstacking(17, 64, 1), "ops[16].as[0]", "limit of 1024 values");
    check_refused(unstacking(1, 64, 17), "outputs", "limit of 16 outputs");
    check_refused(graph("{'op': 'map', 'expr': [" + repeated("'x'", 65, ",") + "]}"), "ops[0].expr",
                  "limit of 64");
  }
}

}  // namespace
}  // namespace heddle::spec::test
