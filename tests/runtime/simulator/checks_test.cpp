// Each of the simulator's checks passes a right kernel and fails the nearest wrong one.
#include <doctest/doctest.h>

#include <functional>
#include <numeric>
#include <optional>

#include "generator/spec/parse.hpp"
#include "runtime/simulator/launch.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tests/support/raw_ir.hpp"

namespace heddle::sim {
namespace {

using Cause = Fault::Cause;
using ir::CacheHint;
using ir::Id;
using ir::Op;
using ir::Type;

constexpr std::optional<Cause> kNoFault;

std::optional<Cause> fault_of(const std::function<void()>& run) {
  try {
    run();
  } catch (const Fault& fault) {
    return fault.cause();
  }
  return kNoFault;
}

/// A kernel of 64 threads with 64 words of shared memory, and 256 words each of input, output and workspace.
struct Trial : test::RawKernel {
  static constexpr int kWords = 256;

  explicit Trial(int cluster_blocks = 1) : RawKernel(64, 256, cluster_blocks) {}

  /// The verdict must not depend on the order of the blocks.
  std::optional<Cause> fault(int blocks = 1) {
    const std::optional<Cause> first = fault_of([&] { run(blocks, 0); });
    for (int seed = 1; seed < 8; ++seed) CHECK(fault_of([&] { run(blocks, seed); }) == first);
    return first;
  }

  /// The input and the output start as 0, 1, 2 and so on.
  void run(int blocks, unsigned seed) {
    Allocation input("input", Allocation::Use::input, 4 * kWords);
    Allocation output("output", Allocation::Use::output, 4 * kWords);
    Allocation scratch("workspace", Allocation::Use::scratch, 4 * kWords);
    for (Allocation* memory : {&input, &output}) {
      std::iota(reinterpret_cast<int*>(memory->data()), reinterpret_cast<int*>(memory->data()) + kWords, 0);
    }
    output.set(Allocation::kWritable, output.data(), output.bytes());
    output.set(Allocation::kDefined, output.data(), output.bytes());
    launch(
        function, blocks,
        {KernelArgument::pointer(input), KernelArgument::pointer(output), KernelArgument::pointer(scratch)},
        {seed});
    result.assign(reinterpret_cast<int*>(output.data()), reinterpret_cast<int*>(output.data()) + kWords);
  }

  Id in = parameter({.name = "in", .unit_bytes = 4});
  Id out = parameter({.name = "out", .unit_bytes = 4, .written = true});
  Id workspace = parameter({.name = "workspace", .unit_bytes = 4, .written = true});
  Id t = thread();
  std::vector<int> result;
};

}  // namespace

TEST_SUITE("simulator") {
  TEST_CASE("accesses must lie within their own buffer, unless they are guarded") {
    const auto read = [](int offset, int guard_below) {
      Trial k;
      k.load(k.at(k.in, k.t), Type::i32, {.offset = offset, .guard = k.with(Op::less, k.t, guard_below)});
      return k.fault();
    };
    CHECK(read(192, 64) == kNoFault);
    CHECK(read(193, 64) == Cause::out_of_bounds);
    CHECK(read(193, 63) == kNoFault);
    CHECK(read(-1, 64) == Cause::out_of_bounds);

    Trial k;
    k.store(k.at(k.shared(), k.t), {k.t}, {.offset = 1});
    CHECK(k.fault() == Cause::out_of_bounds);
    CHECK_THROWS_WITH(k.run(1, 1),
                      doctest::Contains("thread 63: the 4-byte store at byte 256 of shared memory"));
  }

  TEST_CASE("vectors and prefetches must be aligned") {
    const auto read = [](int offset) {
      Trial k;
      k.load(k.in, Type::f32, {.offset = offset, .bytes = 16});
      return k.fault();
    };
    CHECK(read(4) == kNoFault);
    CHECK(read(2) == Cause::misaligned);

    const auto prefetch = [](int bytes) {
      Trial k;
      k.add(Op::prefetch, Type::none, {k.in, k.with(Op::equal, k.t, 0), k.integer(bytes)});
      return k.fault();
    };
    CHECK(prefetch(1024) == kNoFault);
    CHECK(prefetch(1040) == Cause::out_of_bounds);
    CHECK(prefetch(24) == Cause::misaligned);
  }

  TEST_CASE("shared memory and the workspace must be written before they are read") {
    for (const bool use_shared : {true, false}) {
      const auto read_back = [&](int bytes_written, int blocks_that_write) {
        Trial k;
        const Id place = use_shared ? k.at(k.shared(), k.t) : k.at(k.workspace, k.global_thread());
        k.store(place, {k.t},
                {.bytes = bytes_written, .guard = k.with(Op::less, k.block(), blocks_that_write)});
        k.load(place);
        return k.fault(4);
      };
      CHECK(read_back(4, 4) == kNoFault);
      CHECK(read_back(2, 4) == Cause::unwritten_read);
      CHECK(read_back(4, 3) == Cause::unwritten_read);
    }
  }

  TEST_CASE(
      "an exchange needs a barrier that covers both threads, before the read and before the next write") {
    const auto exchange = [](int partner, Op before_read, Op before_rewrite) {
      Trial k;
      const Id own = k.at(k.shared(), k.t);
      k.store(own, k.t);
      k.add(before_read);
      k.load(k.at(k.shared(), k.with(Op::bit_xor, k.t, partner)));
      k.add(before_rewrite);
      k.store(own, k.t);
      return k.fault();
    };
    constexpr Op kNothing = Op::comment;
    CHECK(exchange(0, kNothing, kNothing) == kNoFault);
    CHECK(exchange(1, kNothing, Op::warp_barrier) == Cause::race);
    CHECK(exchange(1, Op::warp_barrier, kNothing) == Cause::race);
    CHECK(exchange(1, Op::warp_barrier, Op::warp_barrier) == kNoFault);
    CHECK(exchange(32, Op::warp_barrier, Op::block_barrier) == Cause::race);
    CHECK(exchange(32, Op::block_barrier, Op::warp_barrier) == Cause::race);
    CHECK(exchange(32, Op::block_barrier, Op::block_barrier) == kNoFault);
  }

  TEST_CASE("a write races with every earlier reader, not only the last") {
    const auto overwrite = [](Op barrier) {
      Trial k;
      k.load(k.out);
      k.add(barrier);
      k.store(k.out, {k.t}, {.guard = k.with(Op::equal, k.t, 63)});
      return k.fault();
    };
    CHECK(overwrite(Op::warp_barrier) == Cause::race);
    CHECK(overwrite(Op::block_barrier) == kNoFault);
  }

  TEST_CASE("threads may not write one place") {
    Trial k;
    k.store(k.at(k.shared(), k.with(Op::shift_right, k.t, 1)), k.t);
    CHECK(k.fault() == Cause::race);
  }

  TEST_CASE("in place, a block may not write what another reads") {
    const auto permute = [](int partner) {
      Trial k;
      const Id value = k.load(k.at(k.out, k.with(Op::bit_xor, k.global_thread(), partner)));
      k.add(Op::block_barrier);
      k.store(k.at(k.out, k.global_thread()), value);
      return k.fault(4);
    };
    CHECK(permute(63) == kNoFault);
    CHECK(permute(64) == Cause::race);
  }

  TEST_CASE("what a kernel writes may not be loaded as read-only") {
    for (const bool load_first : {true, false}) {
      const auto touch = [&](CacheHint hint, int store_offset) {
        Trial k;
        const Id place = k.at(k.out, k.t);
        if (load_first) k.load(place, Type::i32, {.hint = hint});
        k.store(place, {k.t}, {.offset = store_offset});
        if (!load_first) k.load(place, Type::i32, {.hint = hint});
        return k.fault();
      };
      CHECK(touch(CacheHint::streaming, 0) == kNoFault);
      CHECK(touch(CacheHint::read_only, 64) == kNoFault);
      CHECK(touch(CacheHint::read_only, 0) == Cause::false_hint);
    }
  }

  TEST_CASE("an input is never written, and an output only once") {
    Trial input;
    input.store(input.at(input.in, input.t), input.t);
    CHECK(input.fault() == Cause::stray_write);

    Trial output;
    output.store(output.at(output.out, output.t), output.t);
    CHECK(output.fault(1) == kNoFault);
    CHECK(output.fault(2) == Cause::written_twice);
  }

  TEST_CASE("shuffles and barriers need all of their threads") {
    const auto in_branch = [](Op op, int threads) {
      Trial k;
      k.add(Op::begin_if, Type::none, {k.with(Op::less, k.t, threads)});
      op == Op::shuffle ? k.add(op, Type::i32, {k.t, k.t}) : k.add(op);
      k.add(Op::end_if);
      return k.fault();
    };
    CHECK(in_branch(Op::shuffle, 32) == kNoFault);
    CHECK(in_branch(Op::shuffle, 33) == Cause::inactive_lane);
    CHECK(in_branch(Op::warp_barrier, 32) == kNoFault);
    CHECK(in_branch(Op::warp_barrier, 33) == Cause::divergent_barrier);
    CHECK(in_branch(Op::block_barrier, 0) == kNoFault);
    CHECK(in_branch(Op::block_barrier, 64) == kNoFault);
    CHECK(in_branch(Op::block_barrier, 32) == Cause::divergent_barrier);
  }

  TEST_CASE("nested branches join through phis") {
    Trial k;
    k.add(Op::begin_if, Type::none, {k.with(Op::less, k.t, 40)});
    k.add(Op::begin_if, Type::none, {k.with(Op::less, k.t, 3)});
    const Id loaded = k.load(k.at(k.in, k.with(Op::multiply, k.t, 100)));
    k.add(Op::end_if);
    const Id inner = k.add(Op::phi, Type::i32, {loaded, k.t});
    k.add(Op::begin_else);
    const Id negated = k.add(Op::negate, Type::i32, {k.t});
    k.add(Op::end_if);
    const Id outer = k.add(Op::phi, Type::i32, {inner, negated});
    k.store(k.at(k.out, k.t), k.add(Op::shuffle, Type::i32, {outer, k.with(Op::bit_xor, k.t, 65)}));
    REQUIRE(k.fault() == kNoFault);
    for (int t = 0; t < 64; ++t) CHECK(k.result[t ^ 1] == (t < 3 ? 100 * t : t < 40 ? t : -t));
  }

  TEST_CASE("an arrival for the block's own shared memory does not cover its writes to another's") {
    const auto push = [](int64_t second_arrival) {
      Trial k(2);
      const Id other = k.with(Op::bit_xor, k.with(Op::bit_and, k.block(), 1), 1);
      k.cluster_barrier();
      k.store(k.add(Op::remote, Type::pointer, {k.at(k.shared(), k.t), other}), k.t);
      k.add(Op::cluster_arrive, Type::none, {}, second_arrival);
      k.add(Op::cluster_wait);
      return k.fault(2);
    };
    CHECK(push(0) == kNoFault);
    CHECK(push(ir::kSharedOnly) != kNoFault);
    CHECK(push(ir::kStarted) == Cause::malformed);
  }

  TEST_CASE("a dead value may travel anywhere but to global memory") {
    using Step = std::function<Id(Trial&, Id value, Id live)>;
    const auto store = [](const Step& kill, const Step& then) {
      Trial k;
      const Id live = k.with(Op::less, k.t, 40);
      k.store(k.at(k.out, k.t), then(k, kill(k, k.t, live), live));
      return k.fault();
    };
    const auto loading = [](bool zeroed) -> Step {
      return [=](Trial& k, Id value, Id live) {
        return k.load(k.at(k.in, value), Type::i32, {.guard = live, .zeroed = zeroed})[0];
      };
    };
    const Step confine = [](Trial& k, Id value, Id live) {
      return k.add(Op::confine, Type::i32, {value, live});
    };
    const Step times_zero = [](Trial& k, Id value, Id) { return k.with(Op::multiply, value, 0); };
    const Step fill = [](Trial& k, Id value, Id live) {
      return k.add(Op::select, Type::i32, {live, value, k.t});
    };
    const auto bytes = [](int selector) -> Step {
      return [=](Trial& k, Id value, Id) {
        return k.add(Op::permute_bytes, Type::i32, {value, k.t}, selector);
      };
    };
    // These fill the right threads only if the value stays where it is.
    const auto shuffle = [&](int lanes) -> Step {
      return [&, lanes](Trial& k, Id value, Id live) {
        return fill(k, k.add(Op::shuffle_xor, Type::i32, {value}, lanes), live);
      };
    };
    const auto through_shared = [&](int threads) -> Step {
      return [&, threads](Trial& k, Id value, Id live) {
        k.store(k.at(k.shared(), k.t), value);
        k.add(Op::block_barrier);
        return fill(k, k.load(k.at(k.shared(), k.with(Op::bit_xor, k.t, threads))), live);
      };
    };
    for (const Step& kill : {confine, loading(false)}) {
      for (const Step& harmless : {fill, bytes(0x7654), shuffle(1), through_shared(1)})
        CHECK(store(kill, harmless) == kNoFault);
      for (const Step& harmful : {times_zero, bytes(0x7254), shuffle(16), through_shared(32)})
        CHECK(store(kill, harmful) == Cause::dead_value);
    }
    CHECK(store(loading(true), times_zero) == kNoFault);
  }

  TEST_CASE("whole warps may wait for earlier blocks, and for no others") {
    const auto wait = [](int later, int threads) {
      Trial k;
      const Id leads = k.with(Op::less, k.t, 1);
      // The second word of the output starts as 1.
      const Id finished = k.at(k.out, k.integer(1));
      k.add(Op::await, Type::none,
            {finished, k.with(Op::less, k.t, threads), k.with(Op::add, k.block(), 1 + later)});
      k.add(Op::signal, Type::none, {finished, leads});
      return k.fault(5);
    };
    CHECK(wait(0, 32) == kNoFault);
    CHECK(wait(1, 32) == Cause::deadlock);
    CHECK(wait(0, 1) == Cause::divergent_barrier);
  }

  TEST_CASE("blocks of a cluster exchange through shared memory between cluster barriers") {
    const auto exchange = [](bool pushes, bool first_barrier, bool second_barrier) {
      Trial k(2);
      const Id own = k.at(k.shared(), k.t);
      const Id other =
          k.add(Op::remote, Type::pointer, {own, k.with(Op::bit_xor, k.with(Op::bit_and, k.block(), 1), 1)});
      if (pushes && first_barrier) k.cluster_barrier();
      k.store(pushes ? other : own, k.global_thread());
      if (pushes ? second_barrier : first_barrier) k.cluster_barrier();
      k.store(k.at(k.out, k.global_thread()), k.load(pushes ? own : other));
      if (!pushes && second_barrier) k.cluster_barrier();
      if (pushes && !second_barrier) return fault_of([&] { k.run(4, 1); });
      const auto fault = k.fault(4);
      for (int t = 0; !fault && t < 256; ++t) CHECK(k.result[t] == (t ^ 64));
      return fault;
    };
    for (const bool pushes : {true, false}) {
      CHECK(exchange(pushes, true, true) == kNoFault);
      CHECK(exchange(pushes, false, true) == Cause::remote_lifetime);
    }
    CHECK(exchange(true, true, false) == Cause::unwritten_read);
    CHECK(exchange(false, true, false) == Cause::remote_lifetime);
  }

  TEST_CASE("a cluster barrier orders only what came before the arrival") {
    const auto publish = [](bool writes_before_arriving) {
      Trial k(2);
      const Id own = k.at(k.out, k.global_thread());
      if (writes_before_arriving) k.store(own, k.t);
      k.add(Op::cluster_arrive);
      if (!writes_before_arriving) k.store(own, k.t);
      k.add(Op::cluster_wait);
      k.load(k.at(k.out, k.with(Op::bit_xor, k.global_thread(), 64)));
      return k.fault(4);
    };
    CHECK(publish(true) == kNoFault);
    CHECK(publish(false) == Cause::race);
  }

  TEST_CASE("a cluster barrier that a block skips is a deadlock") {
    Trial k(2);
    k.add(Op::begin_if, Type::none, {k.with(Op::less, k.block(), 3)});
    k.cluster_barrier();
    k.add(Op::end_if);
    CHECK(k.fault(2) == kNoFault);
    CHECK(k.fault(4) == Cause::deadlock);
    CHECK(k.fault(3) == Cause::malformed);
  }

  TEST_CASE("the blocks of a cluster must take as many turns at its barrier, and may take many") {
    const auto turns_apart = [](int apart) {
      Trial k(2);
      k.add(Op::begin_loop, Type::i32, {k.with(Op::add, k.with(Op::multiply, k.block(), apart), 300)});
      k.cluster_barrier();
      k.add(Op::end_loop);
      return k.fault(2);
    };
    CHECK(turns_apart(0) == kNoFault);
    CHECK(turns_apart(1) == Cause::deadlock);
  }

  TEST_CASE("a loop carries each of its values once, and nothing else leaves it") {
    using Part = std::function<void(Trial&, Id carried, Id turn)>;
    const auto loop = [](
                          const Part& inside, const Part& after = [](Trial&, Id, Id) {}) {
      Trial k;
      const Id carried = k.add(Op::carried, Type::i32, {k.t});
      const Id turn = k.add(Op::begin_loop, Type::i32, {k.t});
      inside(k, carried, turn);
      k.add(Op::end_loop);
      after(k, carried, turn);
      return k.fault();
    };
    const Part carry = [](Trial& k, Id carried, Id turn) { k.add(Op::carry, Type::none, {carried, turn}); };
    CHECK(loop(carry, [](Trial& k, Id carried, Id) { k.with(Op::add, carried, 1); }) == kNoFault);
    CHECK(loop(carry, [](Trial& k, Id, Id turn) { k.with(Op::add, turn, 1); }) == Cause::malformed);
    CHECK(loop(carry, [](Trial& k, Id, Id) { k.add(Op::end_loop); }) == Cause::malformed);
    CHECK(loop([](Trial&, Id, Id) {}) == Cause::malformed);
    CHECK(loop([&](Trial& k, Id, Id turn) { carry(k, k.t, turn); }) == Cause::malformed);
    CHECK(loop([&](Trial& k, Id carried, Id) { carry(k, carried, k.real(1, Type::f32)); }) ==
          Cause::malformed);
    const Part stray = [](Trial& k, Id, Id) { k.thread(); };
    const Part branch = [](Trial& k, Id, Id) { k.add(Op::begin_if, Type::none, {k.with(Op::less, k.t, 1)}); };
    const auto both = [&](const Part& first, const Part& second) {
      return loop([&](Trial& k, Id carried, Id turn) {
        first(k, carried, turn);
        second(k, carried, turn);
      });
    };
    CHECK(both(stray, carry) == kNoFault);
    CHECK(both(carry, stray) == Cause::malformed);
    CHECK(both(carry, carry) == Cause::malformed);
    CHECK(both(branch, carry) == Cause::malformed);
  }

  TEST_CASE("IR that would not compile is refused") {
    Trial mixed;
    mixed.add(Op::add, Type::i64, {mixed.t, mixed.integer(1, Type::i64)});
    CHECK(mixed.fault() == Cause::malformed);

    Trial escaped;
    escaped.add(Op::begin_if, Type::none, {escaped.with(Op::less, escaped.t, 1)});
    const Id inside = escaped.with(Op::add, escaped.t, 1);
    CHECK(escaped.fault() == Cause::malformed);
    escaped.add(Op::end_if);
    CHECK(escaped.fault() == kNoFault);
    escaped.with(Op::add, inside, 1);
    CHECK(escaped.fault() == Cause::malformed);
  }

  TEST_CASE("a program must write all of the output's elements and nothing between them") {
    const spec::Spec spec = spec::parse(R"({"input": {"shape": ["n"], "dtype": "int32"}, "ops": [],
                                          "output": {"strides": [2]}})");
    std::vector<int> input(32, 7);
    std::vector<int> output(64);
    const auto copy = [&](int threads, int stride) {
      test::RawKernel k(threads);
      const Id in = k.parameter({.unit_bytes = 4});
      const Id out = k.parameter({.unit_bytes = 4, .written = true});
      k.store(k.at(out, k.with(Op::multiply, k.thread(), stride)), k.load(k.at(in, k.thread())));
      Program program{.kernels = {k.function}};
      program.recipe.launches.push_back({.entry = "kernel",
                                         .blocks = 1,
                                         .threads = threads,
                                         .arguments = {BufferArgument{BufferArgument::Role::input},
                                                       BufferArgument{BufferArgument::Role::output}}});
      const runtime::Bindings bindings{.input = {input.data()},
                                       .outputs = {runtime::Bindings::Planes{output.data()}}};
      return fault_of([&] { run(std::get<spec::Pipeline>(spec.body), program, bindings, {{"n", 32}}); });
    };
    CHECK(copy(32, 2) == kNoFault);
    CHECK(std::vector(output.end() - 3, output.end()) == std::vector{0, 7, 0});
    CHECK(copy(31, 2) == Cause::never_written);
    CHECK(copy(32, 1) == Cause::stray_write);
    CHECK(copy(33, 2) == Cause::out_of_bounds);
  }
}

}  // namespace heddle::sim
