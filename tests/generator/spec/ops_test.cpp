// Shapes and types are numpy's and einops's for the same calls.
#include "tests/generator/spec/parsing.hpp"

namespace heddle::spec::test {
namespace {

struct Inference {
  const char* shape;
  const char* dtype;
  const char* op;
  const char* result;
};

constexpr Inference kInferences[] = {
    {"[4, 6]", "int8", "'reshape', 'shape': [3, -1]", "[3, 8] int8"},
    {"[1, 1]", "int8", "'reshape', 'shape': []", "[] int8"},
    {"[0, 6]", "int8", "'reshape', 'shape': [-1, 4]", "[0, 4] int8"},
    {"['b', 6]", "int8", "'reshape', 'shape': [2, -1]", "[2, 3 * b] int8"},
    {"['b', 'm', 6]", "int8", "'reshape', 'shape': ['m', -1, 3]", "[m, 2 * b, 3] int8"},
    {"[2, 3, 'b']", "int8", "'transpose'", "[b, 3, 2] int8"},
    {"[2, 3, 4]", "int8", "'transpose', 'axes': [-1, 0, 1]", "[4, 2, 3] int8"},
    {"[]", "int8", "'transpose', 'axes': []", "[] int8"},
    {"['b', 8, 3]", "int8", "'rearrange', 'pattern': 'b (h w) c -> (b w) h c', 'sizes': {'w': 2}",
     "[2 * b, 4, 3] int8"},
    {"[2, 3, 4, 5]", "int8", "'rearrange', 'pattern': 'a ... z -> z ... a'", "[5, 3, 4, 2] int8"},
    {"[2, 3, 4, 5]", "int8", "'rearrange', 'pattern': 'a ... -> (... a)'", "[120] int8"},
    {"[2]", "int8", "'rearrange', 'pattern': 'a ... -> (...) a ()'", "[1, 2, 1] int8"},
    {"[1, 5, 1]", "int8", "'rearrange', 'pattern': '1 a () -> a 1'", "[5, 1] int8"},
    {"[]", "int8", "'rearrange', 'pattern': '->'", "[] int8"},
    {"['b', 5]", "int8", "'flip', 'axes': [0, 1]", "[b, 5] int8"},
    {"['b', 5]", "int8", "'roll', 'axes': [0, 1], 'shift': -7", "[b, 5] int8"},
    {"[2, 400]", "int8", "'pad', 'axis': 1, 'before': 3, 'after': 900, 'mode': 'reflect'", "[2, 1303] int8"},
    {"[0]", "int8", "'pad', 'axis': 0, 'after': 2", "[2] int8"},
    {"['b', 1000, 2]", "int8", "'frame', 'axis': 1, 'length': 400, 'hop': 160", "[b, 4, 400, 2] int8"},
    {"['b', 6, 3]", "int8", "'checkerboard', 'axes': [2, 0, 1]", "[2, b, 3, 3] int8"},
    {"[2, 5, 3]", "int8", "'uncheckerboard', 'axes': [1, 0]", "[10, 3] int8"},
    {"[3]", "complex128", "'as_real'", "[3, 2] float64"},
    {"[3, 2]", "float64", "'as_complex'", "[3] complex128"},
    {"[3, 2]", "int16", "'as_complex'", "[3] complex64"},
    {"[3]", "int16", "'cast', 'dtype': 'complex128'", "[3] complex128"},
    {"['b', 9]", "float16", "'fft'", "[b, 9] complex64"},
    {"[4, 9]", "complex128", "'ifft', 'axes': [1, 0], 'n': [5, 6]", "[6, 5] complex128"},
    {"[4, 9]", "float32", "'rfft', 'axes': [0, 1]", "[4, 5] complex64"},
    {"[4, 9]", "int32", "'rfft', 'axes': [1, 0], 'n': 16", "[9, 16] complex64"},
    {"[4, 9]", "complex64", "'irfft', 'axes': [0, 1]", "[4, 16] float32"},
    {"[4, 1]", "complex128", "'irfft', 'n': 7", "[4, 7] float64"},
    {"[0]", "float32", "'fft', 'n': 4", "[4] complex64"},
};

struct BadOp {
  const char* shape;
  const char* op;
  const char* place;
  const char* cause;
};

constexpr BadOp kBadOps[] = {
    {"[4]", "'ftt'", ".op", "did you mean \"fft\"?"},
    {"[4]", "'multiply'", ".op", "is a map"},
    {"[4]", "'zzzzzz'", ".op", "expected reshape, transpose"},
    {"[4]", "'fft', 'nrom': 'ortho'", ".nrom", "did you mean \"norm\"?"},
    {"[4]", "'fft', 'norm': 'orto'", ".norm", "did you mean \"ortho\"?"},
    {"[4]", "'fft', 'axis': 0, 'dim': 0", ".dim", "twice"},
    {"[4]", "'fft', 'axes': []", ".axes", "empty"},
    {"[4, 4]", "'fft', 'axes': [1, -1]", ".axes[1]", "axis 1 is repeated"},
    {"[4, 4]", "'fft', 'axes': [-3]", ".axes[0]", "out of range"},
    {"[4]", "'fft', 'n': 0", ".n", "at least 1"},
    {"[4]", "'fft', 'n': [2, 2]", ".n", "one for each axis"},
    {"[0]", "'fft'", " ", "length of 0"},
    {"[1]", "'irfft'", " ", "length of 0"},
    {"[]", "'fft'", " ", "rank of at least 1"},
    {"[4]", "'fft2'", " ", "rank of at least 2"},
    {"[4]", "'cast', 'dtype': 'c64'}, {'op': 'rfft'", "", "rfft needs real data"},
    {"[4]", "'fft'}, {'op': 'cast', 'dtype': 'float32'", "", "drop the imaginary parts"},
    {"[4]", "'as_real'", " ", "needs complex data"},
    {"[4]", "'as_complex'", " ", "last axis of extent 2"},
    {"[]", "'as_complex'", " ", "last axis of extent 2"},
    {"[4, 6]", "'reshape', 'shape': [5, 5]", ".shape", "24 elements of [4, 6] do not fit the shape [5, 5]"},
    {"[4, 6]", "'reshape', 'shape': [5, -1]", ".shape", "do not fit"},
    {"[4, 6]", "'reshape', 'shape': [-1, -1]", ".shape[1]", "only one"},
    {"[4, 6]", "'reshape', 'shape': [-2, 12]", ".shape[0]", "at least 0"},
    {"[0]", "'reshape', 'shape': [0, -1]", ".shape", "beside an extent of 0"},
    {"[2, 3, 4]", "'transpose', 'axes': [2, 0]", ".axes", "axis 1 is missing"},
    {"[4]", "'fftshift'", " ", "by accident"},
    {"[4]", "'roll', 'axis': 0", " ", "missing key \"shift\""},
    {"[4]", "'slice', 'axis': 0, 'step': 0", ".step", "cannot be 0"},
    {"[4, 4]", "'slice', 'axis': [0, 1]", ".axis", "one axis"},
    {"[4]", "'pad', 'axis': 0, 'before': -1", ".before", "at least 0"},
    {"[0]", "'pad', 'axis': 0, 'before': 1, 'mode': 'edge'", ".mode", "empty"},
    {"[4]", "'pad', 'axis': 0, 'mode': 'wrap', 'value': 1", ".value", "constant"},
    {"[4]", "'frame', 'axis': 0, 'length': 5, 'hop': 1", ".length", "above the extent 4"},
    {"[4]", "'frame', 'axis': 0, 'length': 2, 'hop': 0", ".hop", "at least 1"},
    {"[4, 3]", "'checkerboard', 'axes': [0, 1]", ".axes", "even"},
    {"[4, 3]", "'uncheckerboard', 'axis': 0", " ", "extent 2"},
    {"[4]", "'rearrange', 'pattern': 'a'", ".pattern", "expected \"->\""},
    {"[4]", "'rearrange', 'pattern': 'a -> a -> a'", ".pattern", "character 8"},
    {"[4]", "'rearrange', 'pattern': 'a -> a b'", ".pattern", "character 8, \"b\" is not on the left"},
    {"[4, 4]", "'rearrange', 'pattern': 'a b -> a'", ".pattern", "character 3, \"b\" is not on the right"},
    {"[4, 4]", "'rearrange', 'pattern': 'a a -> a'", ".pattern", "repeated"},
    {"[4]", "'rearrange', 'pattern': '(a -> a'", ".pattern", "found \"->\""},
    {"[4]", "'rearrange', 'pattern': '((a)) -> a'", ".pattern", "character 2"},
    {"[4]", "'rearrange', 'pattern': '(a 2) -> a 2'", ".pattern", "only number"},
    {"[4]", "'rearrange', 'pattern': '(...) -> ...'", ".pattern", "parentheses"},
    {"[4]", "'rearrange', 'pattern': '(a b) -> b a'", ".pattern", "cannot both be inferred"},
    {"[4]", "'rearrange', 'pattern': 'a b -> b a'", ".pattern", "rank of 2"},
    {"[4, 2]", "'rearrange', 'pattern': 'a 1 -> a'", ".pattern", "must be 1"},
    {"[4]", "'rearrange', 'pattern': '(a b) -> b a', 'sizes': {'b': 3}", ".pattern", "multiple of 3"},
    {"[4]", "'rearrange', 'pattern': 'row -> row', 'sizes': {'rows': 4}", ".sizes.rows", "mean \"row\""},
};

std::string one_op(const std::string& shape, const std::string& dtype, const std::string& op) {
  return chain(shape, dtype, "{'op': " + op + "}");
}

std::string padded_with(const std::string& dtype, const std::string& value) {
  return one_op("[4]", dtype, "'pad', 'axis': 0, 'after': 1, 'value': " + value);
}

TEST_SUITE("spec") {
  TEST_CASE("each op infers its result") {
    for (const Inference& row : kInferences) {
      INFO(std::string(row.op));
      CHECK(result_of(one_op(row.shape, row.dtype, row.op)) == row.result);
    }
  }

  TEST_CASE("a wrong op is refused at its place") {
    for (const BadOp& row : kBadOps) {
      check_refused(one_op(row.shape, "float32", row.op),
                    *row.place == 0 ? "ops[1]" : "ops[0]" + std::string(row.place), row.cause);
    }
  }

  TEST_CASE("a slice follows Python") {
    const auto taken = [](const std::string& keys) {
      const Op op = pipeline_of(one_op("[7]", "int8", "'slice', 'axis': 0, " + keys)).ops[0];
      const Slice slice = std::get<Slice>(op.action);
      std::string indices;
      for (int64_t i = 0; i < op.shape[0].constant(); ++i)
        indices += std::to_string(slice.start.constant() + i * slice.step);
      return indices;
    };
    CHECK(taken("") == "0123456");
    CHECK(taken("'start': -3, 'stop': null") == "456");
    CHECK(taken("'start': 1, 'stop': 100, 'step': 2") == "135");
    CHECK(taken("'start': -100, 'stop': -5") == "01");
    CHECK(taken("'step': -1") == "6543210");
    CHECK(taken("'start': 100, 'stop': 0, 'step': -3") == "63");
    CHECK(taken("'start': 2, 'stop': -100, 'step': -1") == "210");
    CHECK(taken("'stop': -1, 'step': -1").empty());
    CHECK(taken("'start': 5, 'stop': 2").empty());
    CHECK(taken("'start': 3, 'step': 9223372036854775807") == "3");
    CHECK(taken("'step': -9223372036854775807") == "6");
  }

  TEST_CASE("shifts become rolls") {
    CHECK(to_string(action_of<Roll>(one_op("[5, 6]", "int8", "'fftshift', 'axes': [0, 1]")).shifts) ==
          "[2, 3]");
    CHECK(to_string(action_of<Roll>(one_op("[5, 6]", "int8", "'ifftshift', 'axes': [0, 1]")).shifts) ==
          "[-2, -3]");
    CHECK(action_of<Roll>(one_op("['n']", "int8", "'fftshift', 'axis': 0")).shifts[0].evaluate({{"n", 9}}) ==
          4);
    CHECK(to_string(
              action_of<Roll>(one_op("[5, 'n']", "int8", "'roll', 'axes': [0, 1], 'shift': -7")).shifts) ==
          "[3, -7]");
  }

  TEST_CASE("a pattern is a split and a permutation") {
    const auto op = action_of<Rearrange>(one_op(
        "[12, 5, 7, 2]", "int8", "'rearrange', 'pattern': '(h 1 w) ... c->c (... w) h', 'sizes': {'h': 3}"));
    CHECK(to_string(op.split) == "[3, 4, 5, 7, 2]");
    CHECK(op.axes == std::vector{4, 2, 3, 1, 0});
  }

  TEST_CASE("a transform keeps its axes in the order given") {
    const auto op =
        action_of<Transform>(one_op("[4, 9, 3]", "c64", "'irfft', 'axes': [-1, 1], 'norm': 'forward'"));
    CHECK(op.axes == std::vector{2, 1});
    CHECK(op.lengths == std::vector<int64_t>{3, 16});
    CHECK((op.inverse && op.real && op.norm == Norm::forward));
  }

  TEST_CASE("a pad value becomes the bits of an element") {
    const auto bits = [](const char* dtype, const char* value) {
      return action_of<Pad>(padded_with(dtype, value)).value_bits;
    };
    CHECK(bits("int8", "-128") == 0x80);
    CHECK(bits("int16", "-1.0") == 0xFFFF);
    CHECK(bits("uint64", "18446744073709551615") == ~uint64_t{0});
    CHECK(bits("int64", "-9223372036854775808") == uint64_t{1} << 63);
    CHECK(bits("float16", "0.1") == 0x2E66);
    CHECK(bits("float16", "65519") == 0x7BFF);
    CHECK(bits("float16", "2049") == 0x6800);  // A tie, to even.
    CHECK(bits("float16", "6e-8") == 1);
    CHECK(bits("float16", "-0.0") == 0x8000);
    CHECK(bits("bfloat16", "3.14159") == 0x4049);
    CHECK(bits("float32", "'-inf'") == 0xFF800000);
    CHECK(bits("float32", "'NaN'") == 0x7FC00000);
    CHECK(bits("complex64", "0.1") == 0x3DCCCCCD);
    CHECK(bits("float64", "0.1") == 0x3FB999999999999A);

    for (const auto& [dtype, value] : {std::pair{"int8", "128"},
                                       {"uint8", "-1"},
                                       {"int32", "0.5"},
                                       {"int32", "'nan'"},
                                       {"uint64", "18446744073709551616"},
                                       {"float16", "65520"},
                                       {"float32", "1e39"}}) {
      check_refused(padded_with(dtype, value), "ops[0].value", std::string("fits ") + dtype);
    }
  }
}

}  // namespace
}  // namespace heddle::spec::test
