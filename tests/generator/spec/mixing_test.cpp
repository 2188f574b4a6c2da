// The ops that mix many elements into one result, other than Fourier's own: reductions, and cosine, sine and
// Hermitian transforms.
#include <fmt/core.h>

#include "tests/generator/spec/parsing.hpp"

namespace heddle::spec::test {
namespace {

struct MixingCase {
  std::string shape;
  std::string dtype;
  std::string op;
  std::string outcome;  ///< The result, or a part of the refusal.
  std::string place = {};

  [[nodiscard]] std::string text() const { return chain(shape, dtype, "{'op': " + op + "}"); }
};

}  // namespace

TEST_SUITE("spec") {
  TEST_CASE("reductions and cosine transforms infer their results") {
    for (const MixingCase& one : std::vector<MixingCase>{
             {"[4, 6]", "float16", "'sum'", "[] float32"},
             {"[4, 6]", "bool", "'sum', 'axis': -1", "[4] int64"},
             {"[4, 6]", "uint8", "'mean', 'dim': 0, 'keepdim': true", "[1, 6] float32"},
             {"[4, 6]", "complex32", "'reduce', 'fn': 'sum', 'axes': []", "[4, 6] complex64"},
             {"['n', 6]", "bfloat16", "'max', 'axis': 0", "[6] bfloat16"},
             {"[0, 6]", "float64", "'argmin', 'axis': 1", "[0] int64"},
             {"[0, 6]", "float64", "'mean', 'axis': 0", "[6] float64"},
             {"[]", "int8", "'min'", "[] int8"},
             {"['n', 6, 8]", "int8", "'max', 'pattern': 'n (h 2) (w k) -> () w (n h)', 'sizes': {'k': 4}",
              "[1, 2, 3 * n] int8"},
             {"[2, 3, 4]", "int8", "'sum', 'pattern': '... c -> c'", "[4] int64"},
             {"[2, 3, 4]", "int8", "'sum', 'pattern': '... c -> (...) 1'", "[6, 1] int64"},
             {"[4, 6]", "uint8", "'dct'", "[4, 6] float32"},
             {"[4, 6]", "complex128", "'idstn', 'type': 1, 's': [-1, 9]", "[4, 9] complex128"},
             {"[4, 6]", "complex64", "'hfft'", "[4, 10] float32"},
             {"[4, 6]", "float64", "'ihfft2'", "[4, 4] complex128"},
             {"[4, 6]", "complex64", "'irfft', 'axes': [0, 1], 'n': [3, -1]", "[3, 10] float32"}}) {
      CHECK_MESSAGE(result_of(one.text()) == one.outcome, one.op);
    }
  }

  TEST_CASE("windows and indices infer their results, and bad ones are refused by place and cause") {
    const auto text = [](const char* op, const char* indices = "[5, 2]", const char* dtype = "int32") {
      return chain("[5, 6, 8]", "int8", fmt::format("{{'op': {}}}", op),
                   fmt::format("'operands': {{'k': {{'shape': {}, 'dtype': '{}'}}}}", indices, dtype));
    };
    CHECK(result_of(text("'take', 'axis': 1, 'indices': 'k'")) == "[5, 5, 2, 8] int8");
    CHECK(result_of(text("'take', 'axis': 1, 'indices': -9")) == "[5, 8] int8");
    CHECK(result_of(text("'take', 'axis': -1, 'indices': [3]")) == "[5, 6, 1] int8");
    CHECK(result_of(text("'frame', 'axes': [1, 2], 'length': [3, 20], 'starts': 'k'")) ==
          "[5, 5, 3, 20] int8");
    CHECK(result_of(text("'overlap_add', 'axis': -1, 'hop': 2")) == "[5, 18] int64");
    CHECK(result_of(text("'overlap_add', 'axis': 0, 'hop': 9, 'n': 50")) == "[50, 8] int64");
    CHECK(result_of(text("'overlap_add', 'axes': [0, 1], 'n': [7, 9], 'starts': 'k'")) == "[7, 9] int64");

    check_refused(text("'take', 'axis': 1, 'indices': 'k'", "[5]", "float32"), "ops[0].indices",
                  "must be integers");
    check_refused(text("'take', 'axis': 1, 'indices': [1.5]"), "ops[0].indices[0]", "integer");
    check_refused(text("'frame', 'axes': [0, 2], 'length': 3, 'starts': 'k'"), "ops[0].axes", "adjacent");
    check_refused(text("'frame', 'axis': 1, 'length': 3, 'starts': 'k'"), "ops[0].starts", "[windows, 1]");
    check_refused(text("'frame', 'axis': 1, 'length': 3, 'hop': 1, 'starts': 'k'"), "ops[0].hop",
                  "cannot stand");
    check_refused(text("'overlap_add', 'axis': 1, 'n': 9, 'starts': 'k'", "[5]"), "ops[0].starts",
                  "5 starts for the 6 windows");
    check_refused(text("'overlap_add', 'axis': 1, 'hop': 2, 'n': 17"), "ops[0].n", "the frames reach 18");
    check_refused(text("'overlap_add', 'axis': 2, 'hop': 2"), "ops[0].axis", "out of range");
  }

  TEST_CASE("a reduction counts its positions over the axes as they are listed") {
    CHECK(action_of<Reduce>(chain("[2, 3, 4]", "int8", "{'op': 'argmax', 'axes': [2, 0]}")).axes ==
          std::vector{2, 0});
    const auto reduce =
        action_of<Reduce>(chain("[2, 6, 4]", "int8", "{'op': 'min', 'pattern': 'a (b 2) c -> c b'}"));
    CHECK(reduce.split == Shape{2, 3, 2, 4});
    CHECK(reduce.axes == std::vector{0, 2});
    CHECK(reduce.order == std::vector{3, 1, 0, 2});
  }

  TEST_CASE("a reducer's name is a spelling of reduce") {
    CHECK(
        accepted(chain("[4, 6]", "int8", "{'op': 'max'}")).canonical ==
        accepted(chain("[4, 6]", "int8", "{'op': 'reduce', 'fn': 'MAX', 'axes': [0, -1], 'keepdims': false}"))
            .canonical);
  }

  TEST_CASE("bad reductions and cosine transforms are refused by place and cause") {
    for (const MixingCase& one : std::vector<MixingCase>{
             {"[4, 6]", "int8", "'sum', 'axis': 2", "out of range", ".axis"},
             {"[4, 6]", "int8", "'sum', 'axes': [1, -1]", "axis 1 is repeated", ".axes[1]"},
             {"[4, 6]", "int8", "'reduce'", "fn"},
             {"[4, 6]", "int8", "'reduce', 'fn': 'prod'", "argmax", ".fn"},
             {"[4, 6]", "int8", "'sum', 'fn': 'max'", "only reduce", ".fn"},
             {"[4, 6]", "complex64", "'argmax'", "argmax needs real data"},
             {"[4, 0]", "int8", "'min', 'axis': 1", "min of no elements"},
             {"[4, 6]", "int8", "'sum', 'pattern': 'a b -> a', 'keepdims': true", "cannot stand beside",
              ".keepdims"},
             {"[4, 6]", "int8", "'sum', 'sizes': {'k': 2}", "there is none", ".sizes"},
             {"[4, 6]", "int8", "'sum', 'pattern': 'a b c -> a'", "needs a rank of 3", ".pattern"},
             {"[4, 6]", "int8", "'sum', 'pattern': 'a (b 4) -> a'", "a multiple of 4", ".pattern"},
             {"[4, 6]", "int8", "'sum', 'pattern': 'a b -> a c'", "only takes axes away", ".pattern"},
             {"[4, 6]", "int8", "'sum', 'pattern': 'a (b 2) -> a 2'", "the only number allowed is 1",
              ".pattern"},
             {"[4, 1]", "int8", "'idct', 'type': 1", "type 1 needs a length of at least 2"},
             {"[4, 6]", "int8", "'dst', 'type': 5", "4", ".type"},
             {"[4, 6]", "int8", "'dct', 'n': -2", "-1", ".n"},
             {"[4, 6]", "complex64", "'ihfft'", "ihfft needs real data"}}) {
      check_refused(one.text(), "ops[0]" + one.place, one.outcome);
    }
  }
}

}  // namespace heddle::spec::test
