// Loops, from the builder through the passes, the printers and the simulator to a GPU.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "generator/ir/bounds.hpp"
#include "generator/ir/builder.hpp"
#include "generator/ir/print.hpp"
#include "generator/ir/sink.hpp"
#include "runtime/compile/compiler.hpp"
#include "runtime/gpu/driver.hpp"
#include "runtime/gpu/function.hpp"
#include "runtime/simulator/launch.hpp"

namespace heddle::ir {
namespace {

using Words = std::vector<std::int32_t>;

/// One block of 64 threads, with a word of shared memory for each. Its input is 0, 1, 2 and so on.
class LoopKernel : public Builder {
 public:
  static constexpr int kThreads = 64;
  static constexpr int kWords = 16 * kThreads;

  Value word(int number) { return integer(Type::i32, number); }
  Value load(Value pointer, Value index, Value guard = {}) {
    const Value loaded = add({.op = Op::load,
                              .type = Type::i32,
                              .operands = {at(pointer, index).id(), (guard ? guard : boolean(true)).id()},
                              .bytes = 4});
    return add(Op::lane, Type::i32, {loaded});
  }
  void store(Value pointer, Value index, Value value, Value guard = {}) {
    add({.op = Op::store,
         .operands = {at(pointer, index).id(), (guard ? guard : boolean(true)).id(), value.id()},
         .bytes = 4});
  }
  /// Stores each as the next row of the output.
  void keep(const Values& values) {
    for (const Value value : values) store(out, t + word(kThreads * rows_++), convert(value, Type::i32));
  }

  [[nodiscard]] Function function() const {
    return {
        .name = "kernel",
        .parameters = {{.name = "in", .unit_bytes = 4}, {.name = "out", .unit_bytes = 4, .written = true}},
        .body = finish(),
        .threads = kThreads,
        .shared_bytes = 4 * kThreads};
  }
  [[nodiscard]] int64_t count(Op op) const { return std::ranges::count(finish(), op, &Instruction::op); }

  static Words input() {
    Words words(kWords);
    std::iota(words.begin(), words.end(), 0);
    return words;
  }
  Words simulate() {
    using sim::Allocation;
    const Words words = input();
    Words results(kWords);
    Allocation source("in", Allocation::Use::input, words.data(), 4 * kWords);
    Allocation target("out", Allocation::Use::scratch, results.data(), 4 * kWords);
    counters = sim::launch(function(), 1,
                           {sim::KernelArgument::pointer(source), sim::KernelArgument::pointer(target)});
    return results;
  }

  Value in = add(Op::parameter, Type::pointer, {}, 0);
  Value out = add(Op::parameter, Type::pointer, {}, 1);
  Value tile = add(Op::shared, Type::pointer, {}, 4);
  Value t = add(Op::thread, Type::i32);
  sim::Counters counters;

 private:
  Value at(Value pointer, Value index) { return add(Op::advance, Type::pointer, {pointer, index}); }

  int rows_ = 0;
};

/// Each thread takes its own number of turns, some none. Three values rotate, and a loop within adds to a
/// fourth.
void build_uneven_loops(LoopKernel& k) {
  const Value turns = apply(Op::remainder, k.t, k.word(7)) - k.word(1);
  const Values initial{k.word(1),        k.word(2),           k.t, k.real(Type::f64, 0),
                       k.boolean(false), k.real(Type::f32, 9)};
  k.keep(k.loop(turns, initial, [&](Value turn, const Values& v) -> Values {
    const Values sum = k.loop(convert(turn, Type::i64), {v[3]}, [&](Value inner, const Values& w) {
      return k.branch(
          v[4], [&] { return Values{w[0] + convert(k.load(k.in, inner) + v[0], Type::f64)}; },
          [&] { return Values{w[0] + w[0].like(100)}; });
    });
    return {v[2], v[0], v[1], sum[0], logical_not(v[4]), apply(Op::floor, convert(v[0], Type::f32))};
  }));
}

std::array<int, 6> uneven_results(int t) {
  std::array<int, 6> v{1, 2, t, 0, 0, 9};
  for (int turn = 0; turn < t % 7 - 1; ++turn) {
    for (int inner = 0; inner < turn; ++inner) v[3] += v[4] != 0 ? inner + v[0] : 100;
    v = {v[2], v[0], v[1], v[3], 1 - v[4], v[0]};
  }
  return v;
}

/// In each of five turns, a thread takes over its neighbour's sum and adds a row of the input.
void build_passing_loop(LoopKernel& k, int barriers = 2) {
  k.keep(k.loop(k.load(k.in, k.word(5)), {k.word(0)}, [&](Value turn, const Values& sum) -> Values {
    k.store(k.tile, k.t, sum[0]);
    if (barriers > 0) k.add(Op::block_barrier, Type::none);
    const Value taken = k.load(k.tile, k.t ^ k.word(32));
    if (barriers > 1) k.add(Op::block_barrier, Type::none);
    return {k.add(Op::shuffle_xor, Type::i32, {taken}, 1) + k.load(k.in, turn * k.word(64) + k.t)};
  }));
}

std::shared_ptr<const runtime::Binary> compile_loops(const LoopKernel& k, Notation notation, int arch) {
  return runtime::Compiler({.memory_only = true}).compile({print_kernel(k.function(), "{}", notation)}, arch);
}

}  // namespace

TEST_SUITE("loops") {
  TEST_CASE("loops nest, hold branches, and carry values all at once") {
    LoopKernel k;
    build_uneven_loops(k);
    const Words results = k.simulate();
    for (int t = 0; t < 64; ++t) {
      for (int row = 0; row < 6; ++row) CHECK(results[64 * row + t] == uneven_results(t)[row]);
    }
  }

  TEST_CASE("every turn counts, and may race with the one before") {
    LoopKernel k;
    build_passing_loop(k);
    const Words results = k.simulate();
    for (int t = 0; t < 64; ++t) CHECK(results[t] == 64 * 10 + 3 * t + 2 * (t ^ 33));
    CHECK(k.counters.barriers == 10);
    CHECK(k.counters.shuffles == 10);
    CHECK(k.counters.loads.useful_bytes == 2 * 4 + 5 * 256);
    CHECK(k.counters.shared_stores.requests == 10);

    LoopKernel hasty;
    build_passing_loop(hasty, 1);
    CHECK_THROWS_WITH(hasty.simulate(), doctest::Contains("races with a read"));
  }

  TEST_CASE("a warp pays for the turns of its slowest thread") {
    const auto instructions = [](int turns_of_first) {
      LoopKernel k;
      const Value turns = select(compare(Op::equal, k.t, k.word(0)), k.word(turns_of_first), k.word(2));
      k.keep(k.loop(turns, {k.t}, [](Value turn, const Values& v) { return Values{v[0] + turn}; }));
      k.simulate();
      return k.counters.instructions;
    };
    CHECK(instructions(1) == instructions(0));
    CHECK(instructions(12) == instructions(0) + 10 * 2);
  }

  TEST_CASE("a loop with a barrier or a shuffle needs one number of turns") {
    for (const Op op : {Op::block_barrier, Op::warp_barrier, Op::shuffle_xor}) {
      for (const int shift : {5, 6}) {
        LoopKernel k;
        k.keep(k.loop(apply(Op::shift_right, k.t, k.word(shift)) + k.word(2), {k.t},
                      [&](Value, const Values& v) {
                        if (op == Op::shuffle_xor) return Values{k.add(op, Type::i32, {v[0]}, 1)};
                        k.add(op, Type::none);
                        return v;
                      }));
        if (shift == 6) CHECK_NOTHROW(k.simulate());
        if (shift == 5) CHECK_THROWS_WITH(k.simulate(), doctest::Contains("takes 3 turns here and 2 in"));
      }
    }
  }

  TEST_CASE("a carried value is dead only in the threads whose last turn left it so") {
    const auto last_loaded = [](int live_turns, bool zeroed) {
      LoopKernel k;
      const Value turns = (k.t & k.word(1)) + k.word(2);
      const Value dead = confine(k.t, k.boolean(false));
      const Values last = k.loop(turns, {dead}, [&](Value turn, const Values&) {
        return Values{k.load(k.in, k.t, compare(Op::less, turn, turns + k.word(live_turns)))};
      });
      if (zeroed) last[0].zero_its_loads();
      k.keep(last);
      return k.simulate()[7];
    };
    CHECK(last_loaded(0, false) == 7);
    CHECK_THROWS_WITH(last_loaded(-1, false), doctest::Contains("dead slot"));
    CHECK(last_loaded(-1, true) == 0);

    LoopKernel k;
    k.keep(k.loop(confine(k.t, compare(Op::less, k.t, k.word(9))), {k.t},
                  [](Value, const Values& v) { return v; }));
    CHECK_THROWS_WITH(k.simulate(),
                      doctest::Contains("thread 9: the loop takes its number of turns from a dead"));
  }

  TEST_CASE("what nothing needs is not carried, and a loop that does nothing is dropped") {
    const auto kept = [](int wanted) {
      LoopKernel k;
      const Values last = k.loop(k.t, {k.t, k.t, k.t}, [](Value turn, const Values& v) {
        return Values{v[0] + v[1], v[1] * turn, v[2] ^ v[0]};
      });
      if (wanted >= 0) k.keep({last[wanted]});
      CHECK(k.count(Op::carry) == k.count(Op::carried));
      CHECK(k.count(Op::begin_loop) == (wanted >= 0));
      CHECK_NOTHROW(k.simulate());
      return k.count(Op::carried);
    };
    CHECK(std::vector{kept(-1), kept(1), kept(0), kept(2)} == std::vector<int64_t>{0, 1, 2, 3});
  }

  TEST_CASE("no turn or one turn builds no loop") {
    LoopKernel k;
    for (const int turns : {0, 1})
      k.keep(k.loop(k.word(turns), {k.t},
                    [&](Value turn, const Values& v) { return Values{v[0] * v[0] + turn}; }));
    CHECK(k.count(Op::begin_loop) == 0);
    CHECK(k.simulate()[5] == 5);
    CHECK(k.simulate()[64 + 5] == 25);
  }

  TEST_CASE("a turn knows its range, and its values stay inside") {
    LoopKernel k;
    const Value before = k.t * k.t;
    Value inside;
    const Values last = k.loop(k.t & k.word(7), {k.word(0)}, [&](Value turn, const Values& v) {
      CHECK(turn.range().least == 0);
      CHECK(turn.range().most == 6);
      CHECK(v[0].range().most == INT32_MAX);
      CHECK(k.t * k.t == before);
      inside = k.t + k.t;
      k.memoised(1, [&] { return before; });
      for (const int limit : {6, 7}) k.store(k.out, k.t, v[0], compare(Op::less, turn, k.word(limit)));
      k.store(k.out, k.t, turn, compare(Op::less, v[0], k.word(1)));
      return Values{v[0] + inside};
    });
    CHECK(k.t + k.t != inside);
    CHECK(k.memoised(1, [&] { return k.t; }) == k.t);
    CHECK_THROWS(-inside);
    CHECK(std::ranges::count(fold_comparisons(k.function()).body, Op::less, &Instruction::op) == 2);
  }

  TEST_CASE("guarded work sinks within a loop, but not into one") {
    LoopKernel k;
    const Value square = k.t * k.t;
    k.loop(k.t, {}, [&](Value turn, const Values&) {
      k.store(k.out, k.t, square ^ turn, compare(Op::less, turn, k.word(3)));
      return Values();
    });
    const std::vector<Instruction> body = sink_into_guards(k.function()).body;
    const auto place = [&](Op op) { return std::ranges::find(body, op, &Instruction::op) - body.begin(); };
    CHECK(place(Op::multiply) < place(Op::begin_loop));
    CHECK(place(Op::begin_if) < place(Op::bit_xor));
    CHECK(place(Op::end_if) < place(Op::end_loop));
  }

  TEST_CASE("a printed turn reads all carried values before it assigns any") {
    LoopKernel k;
    k.keep(k.loop(k.word(9), {k.t, k.word(1)}, [](Value, const Values& v) {
      return Values{v[1].named("b"), v[0].named("a") + v[1]};
    }));
    const std::string source = print_kernel(k.function(), "{}", Notation::cpp);
    CHECK(doctest::String(source.c_str()) == doctest::Contains(R"(  unsigned a = thread;
  unsigned b = 1u;
  #pragma unroll 1
  for (unsigned turn = 0; turn < 9; ++turn) {
    const unsigned i0 = a + b;
    const unsigned b_1 = b;
    a = b_1;
    b = i0;
  }
)"));
  }

  TEST_CASE("loops compile with no warning and no local memory") {
    LoopKernel k;
    build_uneven_loops(k);
    build_passing_loop(k);
    for (const Notation notation : {Notation::cpp, Notation::ptx}) {
      const auto binary = compile_loops(k, notation, 90);
      CHECK(binary->warnings == "");
      CHECK(binary->resources.local_bytes == 0);
    }
  }
}

TEST_CASE("loops give the simulator's bits" * doctest::test_suite("gpu") *
          doctest::skip(!runtime::has_gpu())) {
  LoopKernel k;
  build_uneven_loops(k);
  build_passing_loop(k);
  const auto device = runtime::Device::current();
  for (const Notation notation : {Notation::cpp, Notation::ptx}) {
    const runtime::Function kernel(*compile_loops(k, notation, device->arch()), "kernel", device);
    const runtime::DeviceBuffer in(4 * LoopKernel::kWords);
    const runtime::DeviceBuffer out(in.size());
    in.upload(LoopKernel::input().data(), in.size());
    out.fill(0);
    std::byte* pointers[] = {in.data(), out.data()};
    void* arguments[] = {&pointers[0], &pointers[1]};
    const runtime::DeviceStream stream;
    REQUIRE(runtime::driver().cuLaunchKernel(kernel.get(), 1, 1, 1, LoopKernel::kThreads, 1, 1,
                                             k.function().shared_bytes, stream.get(), arguments,
                                             nullptr) == CUDA_SUCCESS);
    stream.synchronize();
    Words results(LoopKernel::kWords);
    out.download(results.data(), out.size());
    CHECK(results == k.simulate());
  }
}

}  // namespace heddle::ir
