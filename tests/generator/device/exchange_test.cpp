#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "generator/device/header.hpp"
#include "runtime/reference/compare.hpp"
#include "runtime/reference/random.hpp"
#include "runtime/simulator/call.hpp"
#include "tests/support/device_specs.hpp"

namespace heddle::test {
namespace {

constexpr std::array kWidths{DType::uint8, DType::float16, DType::float32, DType::int64, DType::complex128};

struct Exchanged {
  device::Header header;
  sim::Counters counters;
};

/// Simulates one block on random bits, which must arrive unchanged.
Exchanged check_exchange(const spec::Spec& spec) {
  INFO(spec.canonical.substr(0, 200));
  const auto& exchange = std::get<spec::Exchange>(spec.body);
  const device::Header header = device::generate_header(spec, Target::portable());
  const reference::HostArray input = reference::random_array(
      exchange.dtype, {header.block_threads / exchange.threads, exchange.threads, exchange.items}, 1,
      reference::Fill::any_bits);
  reference::HostArray output = input;
  const sim::Counters counters = sim::call(header, header.routines.front(), {output.bytes});
  const reference::Comparison comparison = compare(reference::expect(exchange, input), output);
  CHECK_MESSAGE(comparison.passed(), comparison.summary());
  CHECK(comparison.exact);
  CHECK(header.shared_bytes <= 48 * 1024);
  if (exchange.threads <= 32) {
    CHECK(counters.shuffles <= exchange.items * std::max(bytes_of(exchange.dtype) / 4, 1));
    CHECK(counters.shared_stores.requests == 0);
    CHECK(header.tables.empty());
  }
  return {header, counters};
}

/// A lane table shifts a constant by the lane's number, which closed forms never do.
bool has_table(const device::Header& header) {
  const std::vector<ir::Instruction>& body = header.routines.front().function.body;
  return !header.tables.empty() || std::ranges::any_of(body, [&](const ir::Instruction& in) {
    return (in.op == ir::Op::shift_left || in.op == ir::Op::shift_right) &&
           body[in.operands[1]].op != ir::Op::constant;
  });
}

}  // namespace

TEST_SUITE("device functions") {
  TEST_CASE(
      "a warp goes from striped to blocked and back in closed form, for every item count and width (slow)") {
    for (const DType dtype : kWidths) {
      for (int items = 1; items <= 64; ++items) {
        for (const int threads : {2, 4, 8, 16, 32}) {
          INFO(name_of(dtype), ", ", threads, " threads, ", items, " items");
          CHECK_FALSE(
              has_table(check_exchange(exchange_spec(dtype, threads, items, kStriped, kBlocked)).header));
          CHECK_FALSE(
              has_table(check_exchange(exchange_spec(dtype, threads, items, kBlocked, kStriped)).header));
        }
      }
    }
  }

  TEST_CASE("a block does the same with no bank conflict (slow)") {
    const std::array block_sizes{64, 96, 128, 160, 256, 480, 1024};
    size_t turn = 0;
    for (const DType dtype : kWidths) {
      for (int items = 1; items <= 64; ++items) {
        for (const auto& [from, to] : {std::pair(kStriped, kBlocked), std::pair(kBlocked, kStriped)}) {
          const int threads = block_sizes[turn++ % block_sizes.size()];
          const spec::Spec spec = exchange_spec(dtype, threads, items, from, to);
          INFO(spec.canonical);
          const Exchanged exchanged = check_exchange(spec);
          CHECK(exchanged.counters.bank_conflicts() == 0);
          CHECK_FALSE(has_table(exchanged.header));
        }
      }
    }
  }

  TEST_CASE("random tables are exchanged, of every type (slow)") {
    std::mt19937 random(1);
    for (int trial = 0; trial < 280; ++trial) {
      const int threads = trial % 5 == 0 ? 32 * static_cast<int>(2 + random() % 7) : 2 << random() % 5;
      const int items = 1 + static_cast<int>(random() % (trial % 9 == 0 ? 64 : 9));
      const std::string from = random_layout(threads, items, random);
      check_exchange(exchange_spec(kDTypes[trial % kDTypes.size()].dtype, threads, items, from,
                                   random_layout(threads, items, random)));
    }
    CHECK(has_table(
        check_exchange(exchange_spec(DType::int32, 32, 3, kBlocked, random_layout(32, 3, random))).header));
    check_exchange(exchange_spec(DType::float64, 512, 27, kBlocked, random_layout(512, 27, random)));
  }

  TEST_CASE("a table that permutes and flips the bits of the values' numbers gets a closed form") {
    std::mt19937 random(2);
    for (int trial = 0; trial < 200; ++trial) {
      const unsigned threads = 2 << random() % 7;
      const unsigned items = 1 << random() % 5;
      std::vector<int> places(std::countr_zero(threads * items));
      std::iota(places.begin(), places.end(), 0);
      std::ranges::shuffle(places, random);
      const auto flipped = static_cast<int>(random() % (threads * items));
      const std::string table = layout_table(threads, items, [&](int thread, int slot) {
        int value = flipped;
        for (size_t bit = 0; bit < places.size(); ++bit)
          value ^= ((thread * items + slot) >> bit & 1) << places[bit];
        return value;
      });
      INFO(table);
      CHECK_FALSE(has_table(
          check_exchange(exchange_spec(kWidths[trial % kWidths.size()], threads, items, kStriped, table))
              .header));
    }
  }

  TEST_CASE("so do tables that rotate the lanes, or transpose with the slots in another order") {
    const auto check_closed = [](int items, const char* from, const std::function<int(int, int)>& value) {
      const std::string table = layout_table(16, items, value);
      INFO(table);
      CHECK_FALSE(has_table(check_exchange(exchange_spec(DType::float32, 16, items, from, table)).header));
      CHECK_FALSE(has_table(check_exchange(exchange_spec(DType::float32, 16, items, table, from)).header));
    };
    check_closed(3, kBlocked, [](int thread, int slot) { return (5 * thread + slot + 1) % 16 * 3 + slot; });
    check_closed(5, kStriped, [](int thread, int slot) { return thread * 5 + 4 - slot; });
    check_closed(6, kBlocked, [](int thread, int slot) { return (slot / 2 * 16 + thread) * 2 + slot % 2; });
    check_closed(7, kBlocked, [](int thread, int slot) { return (6 - slot) * 16 + thread; });
  }

  TEST_CASE("narrow values that travel together share a shuffle") {
    const auto shuffles = [](DType dtype, int run) {
      const std::string striped_runs = layout_table(
          32, 4 * run, [&](int thread, int slot) { return (slot / run * 32 + thread) * run + slot % run; });
      return check_exchange(exchange_spec(dtype, 32, 4 * run, striped_runs, kBlocked)).counters.shuffles;
    };
    CHECK(shuffles(DType::int8, 4) == 4);
    CHECK(shuffles(DType::int8, 2) == 4);
    CHECK(shuffles(DType::bfloat16, 2) == 4);
    CHECK(check_exchange(exchange_spec(DType::uint8, 4, 16, kStriped, kBlocked)).counters.shuffles <= 4);
  }

  TEST_CASE("an exchange that moves nothing between threads costs nothing") {
    for (const int threads : {8, 128}) {
      const std::string reversed =
          layout_table(threads, 3, [](int thread, int slot) { return thread * 3 + 2 - slot; });
      const sim::Counters counters =
          check_exchange(exchange_spec(DType::float32, threads, 3, kBlocked, reversed)).counters;
      CHECK(counters.shuffles + counters.barriers + counters.shared_stores.requests == 0);
    }
  }
}

}  // namespace heddle::test
