#include "generator/ir/print.hpp"

#include <doctest/doctest.h>

#include "generator/generate.hpp"
#include "generator/ir/bounds.hpp"
#include "generator/ir/sink.hpp"
#include "generator/spec/parse.hpp"
#include "generator/support/integer.hpp"
#include "runtime/compile/compiler.hpp"
#include "tests/support/raw_ir.hpp"

namespace heddle::ir {
namespace {

std::string body_of(const test::RawKernel& kernel) {
  const std::string source = print_kernel(kernel.function, "{}", Notation::cpp);
  return source.substr(source.find(") {\n", source.find("__global__")) + 4);
}

std::shared_ptr<const runtime::Binary> compile_printed(const Function& kernel, Notation notation,
                                                       std::string_view json = "{}") {
  return runtime::Compiler({.memory_only = true}).compile({print_kernel(kernel, json, notation)}, 90);
}

}  // namespace

TEST_SUITE("printer") {
  TEST_CASE("single uses are inlined with few parentheses, and dead values vanish") {
    test::RawKernel k(64);
    const Id out = k.parameter({.name = "out", .unit_bytes = 4, .written = true});
    const Id t = k.thread();
    const Id row = k.named(k.with(Op::shift_right, k.with(Op::add, t, 1), 2), "row");
    k.with(Op::multiply, t, 99);
    k.named(k.add(Op::comment), "Store");
    const Id x = k.add(Op::convert, Type::f32, {k.with(Op::add, t, -3)});
    const Id sum =
        k.add(Op::subtract, Type::f32, {k.real(0.1F, Type::f32), k.add(Op::negate, Type::f32, {x})});
    k.store(k.at(out, k.with(Op::multiply, row, 3)),
            k.add(Op::multiply, Type::f32, {sum, k.real(2, Type::f32)}));
    CHECK(body_of(k) == R"(  const unsigned thread = threadIdx.x;
  const unsigned row = (thread + 1) >> 2;

  // Store
  out[row * 3] = (0.1f - -float(int(thread - 3u))) * 2.0f;
}
)");
  }

  TEST_CASE("accesses under one guard share an if, unless one needs another") {
    test::RawKernel k(64);
    const Id data = k.parameter({.name = "data", .unit_bytes = 4, .written = true});
    const Id t = k.thread();
    const Id inside = k.named(k.with(Op::less, t, 50), "inside");
    const Id a = k.named(k.with(Op::add, k.load(k.at(data, t), Type::i32, {.guard = inside})[0], 1), "a");
    const Id b = k.load(data, Type::i32, {.offset = 4, .bytes = 8, .guard = inside})[1];
    k.store(data, {a, b}, {.offset = 8, .bytes = 8, .guard = inside});
    CHECK(body_of(k) == R"(  const unsigned thread = threadIdx.x;
  const bool inside = thread < 50;
  unsigned in0{};
  uint2 in1{};
  if (inside) {
    in0 = data[thread];
    in1 = *(uint2*)(data + 4);
  }
  const unsigned a = in0 + 1;
  if (inside) heddle::store((uint2*)(data + 8), uint2{a, in1.y});
}
)");
  }

  TEST_CASE("no name hides a function that printed code calls") {
    const std::string text = R"({"input": {"shape": [6, 4], "dtype": "float32"},
      "operands": {"atomicAdd": {"shape": [6], "dtype": "int32"}}, "scalars": {"await_kernel_before": "float32"},
      "ops": [{"op": "map", "expr": "x * await_kernel_before"},
              {"op": "overlap_add", "axis": 0, "starts": "atomicAdd", "n": 40}]})";
    for (const Function& kernel : generate(spec::parse(text), Target::for_arch(90)).kernels)
      CHECK(compile_printed(kernel, Notation::cpp)->warnings.empty());
  }

  TEST_CASE("users' names and text cannot become code") {
    test::RawKernel k(32);
    const Id out = k.parameter({.name = "int", .unit_bytes = 4, .written = true});
    Id sum = k.thread();
    for (const char* name :
         {"NULL", "threadIdx", "__x", "thread", "thread", "heddle", "a b;", "", "shared"}) {
      sum = k.named(k.add(Op::add, Type::i32, {sum, k.parameter({.name = name, .type = Type::i32})}), name);
    }
    k.function.description = {"first\n#error injected", "*/ #error injected \\"};
    k.named(k.add(Op::comment), "would swallow the store \\ ");
    k.store(out, sum);
    for (const Notation notation : {Notation::cpp, Notation::ptx}) {
      const auto binary = compile_printed(k.function, notation, "{\"a\":\"\\\\\",\r\n#error injected\\");
      CHECK(binary->warnings.empty());
      CHECK(binary->ptx.find("st.global") != std::string::npos);
    }
  }

  TEST_CASE("vector accesses stay whole, in their own address space") {
    test::RawKernel k(128, 4096);
    const Id in = k.at(k.parameter({.name = "in", .unit_bytes = 4}), k.with(Op::multiply, k.thread(), 4));
    const Id out = k.at(k.parameter({.name = "out", .unit_bytes = 16, .written = true}), k.thread());
    k.store(k.at(k.shared(16), k.thread()),
            k.load(in, Type::f32, {.offset = 512, .bytes = 16, .hint = CacheHint::read_only}), {.bytes = 16});
    k.add(Op::block_barrier);
    const Id other = k.at(k.shared(16), k.with(Op::bit_xor, k.thread(), 5));
    k.store(out, k.load(other, Type::f32, {.bytes = 16}), {.offset = 128, .bytes = 16});
    for (const Notation notation : {Notation::cpp, Notation::ptx}) {
      const std::string ptx = compile_printed(k.function, notation)->ptx;
      for (const std::string wanted :
           {"ld.global.nc.v4", "st.shared.v4", "ld.shared.v4", "st.global.v4", "2048"}) {
        CHECK_MESSAGE(ptx.find(wanted) != std::string::npos, wanted);
      }
    }
  }

  TEST_CASE("a short reciprocal divides every number in its range") {
    int found = 0;
    int wrong = 0;
    for (std::uint32_t divisor = 3; divisor < 1200; divisor += 1 + divisor / 40) {
      for (const std::uint32_t most : {0U, 31U, 255U, 1023U, 40000U, 70000U}) {
        const auto reciprocal = short_reciprocal(divisor, most);
        if (!reciprocal) continue;
        ++found;
        const auto multiplier = static_cast<std::uint32_t>(reciprocal->multiplier);
        for (std::uint32_t x = 0; x <= most; ++x)
          wrong += x * multiplier >> reciprocal->shift != x / divisor ? 1 : 0;
      }
    }
    CHECK(wrong == 0);
    CHECK(found > 600);
    CHECK(!short_reciprocal(7, UINT32_MAX));
  }

  TEST_CASE("only comparisons that always hold are folded") {
    test::RawKernel k(64);
    const Id place = k.with(Op::add, k.with(Op::remainder, k.thread(), 14), 100);
    const Id real = k.add(Op::convert, Type::f32, {place});
    const Id holds = k.with(Op::less, place, 114);
    const std::vector<Id> open{k.with(Op::less, place, 113), k.with(Op::less, place, -1),
                               k.with(Op::less, k.with(Op::add, place, -110), 114),
                               k.with(Op::less, k.with(Op::multiply, k.block(), 2), INT32_MAX),
                               k.add(Op::less, Type::boolean, {real, k.real(105, Type::f32)})};
    const Function folded = fold_comparisons(k.function);
    CHECK((folded.body[holds].op == Op::constant && folded.body[holds].immediate == 1));
    for (const Id id : open) CHECK(folded.body[id].op == Op::less);
  }

  TEST_CASE("stores under one guard sink into a branch, with the arithmetic that only they need") {
    test::RawKernel k(64);
    const Id data = k.at(k.parameter({.name = "data", .unit_bytes = 4, .written = true}), k.thread());
    const Id x = k.load(data);
    const Id inside = k.named(k.with(Op::less, x, 50), "inside");
    const Id own = k.named(k.with(Op::multiply, x, 3), "own");
    const Id common = k.named(k.with(Op::multiply, x, 5), "common");
    k.store(data, {own}, {.offset = 64, .guard = inside});
    k.store(data, {common}, {.offset = 128, .guard = inside});
    k.store(data, common);
    k.function = sink_into_guards(k.function);
    CHECK(body_of(k) == R"(  const unsigned thread = threadIdx.x;
  unsigned* const p0 = data + thread;
  const unsigned in0 = p0[0];
  const bool inside = int(in0) < 50;
  const unsigned common = in0 * 5;
  if (inside) {
    const unsigned own = in0 * 3;
    p0[64] = own;
    p0[128] = common;
  }
  p0[0] = common;
}
)");
  }
}

}  // namespace heddle::ir
