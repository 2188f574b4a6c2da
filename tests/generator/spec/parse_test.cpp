// Whole specs: arrays, precision, named sizes, device functions, limits and the canonical form.
#include "tests/generator/spec/parsing.hpp"

namespace heddle::spec::test {
namespace {

/// The names that a refusal asks to fix.
std::string names_to_fix(const std::string& text) {
  try {
    parse(text);
  } catch (const SizesMustBeFixed& error) {
    std::string names;
    for (const std::string& name : error.names()) names += name;
    return names;
  } catch (const Error&) {
    return "wrong for any value";
  }
  return "accepted";
}

std::string exchange_of(const std::string& members) {
  return json("{'kind': 'exchange', 'dtype': 'half', " + members + "}");
}
std::string block_fft_of(const std::string& members) {
  return json("{'kind': 'block_fft', 'length': 12, " + members + "}");
}

TEST_SUITE("spec") {
  TEST_CASE("the output is dense unless it says otherwise") {
    const Pipeline pipeline =
        pipeline_of(json("{'input': {'shape': [3, 'b', 5], 'dtype': 'c64', 'strides': [-1, 's', 0], "
                         "'offset': 'at', 'planar': true}}"));
    CHECK(to_string(pipeline.input.strides) == "[-1, s, 0]");
    CHECK(pipeline.input.offset == Size::named("at"));
    CHECK(to_string(pipeline.outputs.front().strides) == "[5 * b, 5, 1]");
    CHECK(pipeline.outputs.front().offset == 0);
    CHECK((pipeline.input.planar && !pipeline.outputs.front().planar));
    CHECK(pipeline.launch_sizes == std::vector<std::string>{"at", "b", "s"});
  }

  TEST_CASE("the output's type is a final cast") {
    const Pipeline pipeline =
        pipeline_of(chain("[4]", "float32", "{'op': 'flip', 'axis': 0}", "'output': {'dtype': 'int8'}"));
    REQUIRE(pipeline.ops.size() == 2);
    CHECK(std::holds_alternative<Cast>(pipeline.ops[1].action));
    CHECK(pipeline.ops[1].dtype == DType::int8);
    CHECK(pipeline_of(chain("[4]", "int8", "", "'output': {'dtype': 'int8', 'shape': [4]}")).ops.empty());
  }

  TEST_CASE("any wide type makes the working precision wide") {
    const auto after_fft = [](const std::string& more_ops, const std::string& rest) {
      return pipeline_of(chain("[4]", "float32", "{'op': 'fft'}," + more_ops, rest)).ops[0].dtype;
    };
    CHECK(after_fft("", "") == DType::complex64);
    CHECK(after_fft("{'op': 'cast', 'dtype': 'complex128'}", "") == DType::complex128);
    CHECK(after_fft("", "'output': {'dtype': 'complex128'}") == DType::complex128);
    CHECK(after_fft("", "'scalars': {'a': 'float64'}") == DType::complex128);
    CHECK(after_fft("", "'operands': {'h': {'shape': [], 'dtype': 'float64'}}") == DType::complex128);
    CHECK(after_fft("", "'scalars': {'a': 'float64'}, 'precision': 'float32'") == DType::complex64);
    CHECK(result_of(chain("[2]", "float32", "{'op': 'as_complex'}", "'precision': 'float64'")) ==
          "[] complex64");
    CHECK(result_of(chain("[2]", "int16", "{'op': 'as_complex'}", "'precision': 'float64'")) ==
          "[] complex128");
  }

  TEST_CASE("a wrong pipeline is refused at its place") {
    const std::array<const char*, 3> rows[] = {
        {"'ouput': {}", "ouput", "did you mean \"output\"?"},
        {"'version': 2, 'outputs': []", "version", "needs a later Heddle"},
        {"'kind': 'exchnage'", "kind", "did you mean \"exchange\"?"},
        {"'name': 'a(){}'", "name", "C identifier"},
        {"'precision': 'float16'", "precision", "float32 or float64"},
        {"'in_place': 1", "in_place", "true or false"},
        {"'in_place': true, 'output': {'planar': true}", "in_place", "planar"},
        {"'output': {'shape': [4, 3]}", "output.shape", "give the shape [3, 4]"},
        {"'output': {'dtype': 'float32'}", "output.dtype", "imaginary"},
        {"'output': {'strides': [1]}", "output.strides", "each of the 2 axes"},
        {"'output': {'strides': [3, 1]}", "output.strides", "elements [0, 3] and [1, 0] share an address"},
        {"'output': {'strides': ['s', 0]}", "output.strides", "elements [0, 0] and [0, 1]"},
        {"'output': {'strides': [200000000000000000, 1]}", "output", "2^58"},
        {"'operands': {'h': {'shape': [1]}}", "operands.h", "missing key \"dtype\""},
        {"'operands': {'h': {'shape': [1], 'dtype': 'int8', 'planar': true}}", "operands.h.planar",
         "complex"},
        {"'operands': {'h': {'shape': [-1], 'dtype': 'int8'}}", "operands.h.shape[0]", "at least 0"},
        {"'operands': {'h': {'shape': [1.5], 'dtype': 'int8'}}", "operands.h.shape[0]", "integer or a name"},
        {"'operands': {'h': {'shape': ['h'], 'dtype': 'int8'}}", "operands.h.shape[0]",
         "already names an operand"},
        {"'scalars': {'i0': 'float32'}", "scalars.i0", "reserved"},
        {"'scalars': {'a b': 'float32'}", "scalars.\"a b\"", "identifier"},
        {"'scalars': {'a': 'int32'}", "scalars.a", "float32, float64, complex64 or complex128"},
        {"'scalars': {'a': 2.5}", "scalars.a", "given at launch"},
    };
    for (const auto& [rest, place, cause] : rows)
      check_refused(chain("[3, 4]", "c64", "", rest), place, cause);
    check_refused("{}", "line 1, column 1", "missing key \"input\"");
    check_refused("[]", "line 1, column 1", "expected an object");
  }

  TEST_CASE("fixed sizes become constants") {
    const std::string text = chain("['b', 'n']", "float32", "{'op': 'rfft'}, {'op': 'irfft', 'n': 'n'}");
    CHECK(result_of(text, {{"n", 9}}) == "[b, 9] float32");
    CHECK(parse(text, {{"n", 9}, {"other", 1}}).fixed_sizes == SizeValues{{"n", 9}});
    CHECK(parse(text, {{"n", 9}}).canonical ==
          parse(chain("['b', 9]", "float32", "{'op': 'rfft'}, {'op': 'irfft', 'n': 9}")).canonical);
    check_refused(text, "ops[0]", "--set n=VALUE");
    check_refused(text, "input.shape[1]", "n is set to -1", {{"n", -1}});
  }

  TEST_CASE("a refusal asks for just the names that it needs") {
    const auto after = [](const std::string& op) {
      return names_to_fix(chain("['b', 'n']", "float32", "{'op': " + op + "}",
                                "'operands': {'h': {'shape': ['m'], 'dtype': 'int8'}}"));
    };
    CHECK(after("'fft'") == "n");
    CHECK(after("'fft', 'n': 8") == "accepted");
    CHECK(after("'frame', 'axis': 0, 'length': 2, 'hop': 'k'") == "k");
    CHECK(after("'checkerboard', 'axes': [1, 0]") == "b");
    CHECK(after("'reshape', 'shape': ['b', -1, 4]") == "n");
    CHECK(after("'reshape', 'shape': ['b', 4, 4]") == "n");
    CHECK(after("'reshape', 'shape': ['k', -1]") == "k");
    CHECK(after("'reshape', 'shape': ['b', 'n', 2]") == "wrong for any value");
    CHECK(after("'reshape', 'shape': ['n', 'b']") == "accepted");
    CHECK(after("'rearrange', 'pattern': 'b (n k) -> b n k', 'sizes': {'k': 2}") == "n");
    CHECK(after("'map', 'expr': 'x * h'") == "mn");
    CHECK(after("'as_complex'") == "n");
  }

  TEST_CASE("exchange layouts become tables") {
    const Spec spec = accepted(exchange_of("'threads': 2, 'items': 3, 'from': 'striped', 'to': 'Blocked'"));
    CHECK(spec.name == "exchange");
    CHECK(std::get<Exchange>(spec.body).from == Exchange::Layout{{0, 2, 4}, {1, 3, 5}});
    CHECK(std::get<Exchange>(spec.body).to == Exchange::Layout{{0, 1, 2}, {3, 4, 5}});

    const auto to = [](const std::string& table) {
      return exchange_of("'threads': 2, 'items': 2, 'from': 'striped', 'to': " + table);
    };
    CHECK(std::get<Exchange>(accepted(to("[[3, 0], [2, 1]]")).body).to == Exchange::Layout{{3, 0}, {2, 1}});
    CHECK(parse(to("[[0, 1], [2, 3]]")).canonical == parse(to("'blocked'")).canonical);
    check_refused(to("[[3, 0], [3, 1]]"), "to[1][0]", "3 is repeated and 2 is missing");
    check_refused(to("[[3, 0], [2]]"), "to[1]", "row 1 has 1");
    check_refused(to("[[0, 1]]"), "to", "each of the 2 threads");
    check_refused(to("[[0, 1], [2, 4]]"), "to[1][1]", "at most 3");
    check_refused(to("'blocked', 'name': 'int'"), "name", "reserved");
    for (const std::string threads : {"0", "1", "24", "48", "1056"}) {
      check_refused(exchange_of("'items': 1, 'threads': " + threads), "threads", "multiple of 32");
    }
    check_refused(exchange_of("'threads': 96, 'items': 65"), "items", "at most 64");
    check_refused(json("{'threads': 32}"), "line 1", "\"kind\": \"exchange\"");
  }

  TEST_CASE("a block FFT has defaults") {
    const auto plain = std::get<BlockFft>(accepted(block_fft_of("'dtype': 'complex64'")).body);
    CHECK((plain.length == 12 && !plain.inverse && plain.items == 0 && plain.ffts_per_block == 1));
    const auto full = std::get<BlockFft>(
        accepted(block_fft_of("'dtype': 'c128', 'direction': 'inverse', 'items': 4, 'ffts_per_block': 8"))
            .body);
    CHECK((full.dtype == DType::complex128 && full.inverse && full.items == 4 && full.ffts_per_block == 8));
    CHECK(std::get<BlockFft>(accepted(block_fft_of("'dtype': 'f32'")).body).dtype == DType::float32);
    check_refused(block_fft_of("'dtype': 'float16'"), "dtype", "float32, float64, complex64 or complex128");
    check_refused(block_fft_of("'dtype': 'c64', 'items': 5"), "items", "1, 2, 3, 4, 6 or 12");
  }

  TEST_CASE("each limit is reached, and refused by name beyond") {
    const auto of_rank = [](int rank) { return "[" + repeated("1", rank, ",") + "]"; };
    const auto with_ops = [](int count) {
      return chain("[1]", "int8", repeated("{'op': 'transpose'},", count));
    };
    const auto with_operands = [](int count) {
      std::string operands;
      for (int i = 0; i < count; ++i)
        operands += "'h" + std::to_string(i) + "': {'shape': [], 'dtype': 'int8'},";
      return chain("[1]", "int8", "", "'operands': {" + operands + "}");
    };
    const auto of_bytes = [](size_t bytes) {
      std::string text = chain("[1]", "int8", "");
      text.resize(bytes, ' ');
      return text;
    };
    CHECK(pipeline_of(chain(of_rank(32), "c64", "")).outputs.front().shape.size() == 32);
    check_refused(chain(of_rank(33), "c64", ""), "input.shape", "rank limit of 32");
    check_refused(chain(of_rank(32), "c64", "{'op': 'as_real'}"), "ops[0]", "rank limit of 32");
    CHECK(pipeline_of(with_ops(256)).ops.size() == 256);
    check_refused(with_ops(257), "ops", "limit of 256 ops");
    CHECK(pipeline_of(with_operands(16)).operands.size() == 16);
    check_refused(with_operands(17), "operands", "limit of 16 operands");
    CHECK(result_of(of_bytes(4 << 20)) == "[1] int8");
    check_refused(of_bytes((4 << 20) + 1), "the spec", "limit of 4 MiB");
    check_refused(repeated("[", 64) + repeated("]", 64), "line 1, column 1", "expected an object");
    check_refused(repeated("[", 100000), "line 1, column 65", "nesting is deeper than the limit of 64");

    CHECK(accepted(chain("[]", "int8", "", "'name': '" + repeated("a", 255) + "'")).name.size() == 255);
    check_refused(chain("['" + repeated("a", 256) + "']", "int8", ""), "input.shape[0]",
                  "limit of 255 characters");
    check_refused(
        chain("[]", "int8", repeated("{'op': 'reshape', 'shape': [-1, 1]}, {'op': 'map', 'expr': 'h'},", 65),
              "'operands': {'h': {'shape': ['m'], 'dtype': 'int8'}}"),
        "ops[129]", "limit of 64 named factors");

    CHECK(result_of(chain("[16777216, 16777216]", "int8", "")) == "[16777216, 16777216] int8");
    check_refused(chain("[16777216, 16777217]", "int8", ""), "input.shape", "2^48 elements");
    check_refused(chain("[4294967296, 4294967296, 0]", "int8", ""), "input.shape", "2^48 elements");
    for (const char* op :
         {"'pad', 'axis': 0, 'before': 9223372036854775807, 'after': 9223372036854775807",
          "'fft', 'n': 9223372036854775807", "'frame', 'axis': 0, 'length': 536870912, 'hop': 1"}) {
      check_refused(chain("[1073741824]", "int8", "{'op': " + std::string(op) + "}"), "ops[0]",
                    "2^48 elements");
    }
  }

  TEST_CASE("the canonical form is compact, and keeps all that matters") {
    const std::string text =
        chain("['b', 8]", "float",
              "{'op': 'FFT', 'norm': 'ortho'}, {'op': 'map', 'expr': 'x * h + g'},"
              "{'op': 'rearrange', 'sizes': {'q': 2}, 'pattern': 'b  ( p q )->q b p 1'}",
              "'description': 'caf\\u00e9', 'name': 'demo', 'scalars': {'g': 'f32'}, 'in_place': true,"
              "'operands': {'h': {'dtype': 'i16', 'shape': [8], 'offset': 3}}, 'output': {'offset': 'at'}");
    CHECK(accepted(text).canonical ==
          json("{'name':'demo','input':{'shape':['b',8],'dtype':'float32'},"
               "'operands':{'h':{'shape':[8],'dtype':'int16','offset':3}},'scalars':{'g':'float32'},'"
               "precision':'float32',"
               "'ops':[{'op':'fft','axes':[1],'n':[8],'norm':'ortho'},{'op':'map','expr':'x*h+g'},"
               "{'op':'rearrange','pattern':'b (p q) -> q b p "
               "()','sizes':{'q':2}}],'output':{'offset':'at'},'in_place':true}"));
  }
}

}  // namespace
}  // namespace heddle::spec::test
