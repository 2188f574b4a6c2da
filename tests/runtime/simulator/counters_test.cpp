#include <doctest/doctest.h>

#include "runtime/simulator/launch.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tests/support/raw_ir.hpp"

namespace heddle::sim {
namespace {

using ir::Id;
using ir::Op;
using ir::Type;

/// Of one warp in which lane t loads `bytes` bytes from byte `offset + t * stride` of a buffer.
Counters count_loads(int bytes, int stride, int offset = 0, Allocation::Use use = Allocation::Use::input) {
  test::RawKernel k(32);
  const Id in = k.parameter({.unit_bytes = 1});
  k.load(k.at(in, k.with(Op::multiply, k.thread(), stride)), Type::i32, {.offset = offset, .bytes = bytes});
  Allocation memory("input", use, 1 << 14);
  return launch(k.function, 1, {KernelArgument::pointer(memory)});
}

/// The same for shared memory, which a sample may read unwritten.
SharedTraffic count_shared_loads(int bytes, int stride) {
  test::RawKernel k(32, 1 << 14);
  k.load(k.at(k.shared(1), k.with(Op::multiply, k.thread(), stride)), Type::i32, {.bytes = bytes});
  return launch(k.function, 1, {}, {.sample_blocks = 1}).shared_loads;
}

}  // namespace

TEST_SUITE("simulator") {
  TEST_CASE("global requests count their distinct sectors and bytes") {
    CHECK(count_loads(4, 4).loads.sectors == 4);
    CHECK(count_loads(4, 4).loads.efficiency() == 1);
    CHECK(count_loads(4, 4, 4).loads.sectors == 5);
    CHECK(count_loads(4, -4, 124).loads.sectors == 4);
    CHECK(count_loads(8, 16).loads.efficiency() == 0.5);
    CHECK(count_loads(4, 128).loads.sectors == 32);
    CHECK(count_loads(16, 0).loads.useful_bytes == 16);

    const Counters table = count_loads(4, 4, 0, Allocation::Use::table);
    CHECK(table.loads.requests == 0);
    CHECK(table.table_loads.requests == 1);
  }

  TEST_CASE("bank conflicts are counted within the phases of an access") {
    struct Case {
      int bytes, stride, wavefronts, conflicts;
    };
    for (const Case& c : {Case{4, 4, 1, 0},
                          {4, 0, 1, 0},
                          {1, 1, 1, 0},
                          {4, 8, 2, 1},
                          {4, 128, 32, 31},
                          {4, 132, 1, 0},
                          {8, 8, 2, 0},
                          {8, 16, 4, 2},
                          {8, 136, 2, 0},
                          {16, 16, 4, 0},
                          {16, 32, 8, 4},
                          {16, 48, 4, 0},
                          {16, 128, 32, 28}}) {
      INFO(c.bytes, " bytes every ", c.stride);
      CHECK(count_shared_loads(c.bytes, c.stride).wavefronts == c.wavefronts);
      CHECK(count_shared_loads(c.bytes, c.stride).conflicts == c.conflicts);
    }
  }

  TEST_CASE("a sample counts a huge launch with no memory behind it") {
    test::RawKernel k(64);
    const Id out = k.parameter({.unit_bytes = 4, .written = true});
    const Id row = k.add(Op::multiply, Type::i64,
                         {k.add(Op::convert, Type::i64, {k.block()}), k.integer(64, Type::i64)});
    k.add(Op::block_barrier);
    k.store(k.at(k.at(out, row), k.thread()), k.add(Op::shuffle, Type::i32, {k.thread(), k.block()}));
    Program program{.kernels = {k.function}};
    program.recipe.launches.push_back({.entry = "kernel",
                                       .blocks = Size::named("n"),
                                       .threads = 64,
                                       .arguments = {BufferArgument{BufferArgument::Role::output}}});

    const Counters counted = sample(program, {{"n", 2'000'000'000}}, 10).at(0);
    CHECK(counted.blocks == 10);
    CHECK(counted.grid_blocks == 2'000'000'000);
    CHECK(counted.stores.sectors == 80);
    CHECK(counted.shuffles == 20);
    CHECK(counted.barriers == 10);
  }
}

}  // namespace heddle::sim
