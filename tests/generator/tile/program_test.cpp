// Tile programs, and whether all of a kernel's ports coalesce under them.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/support/planned.hpp"
#include "tests/support/trial.hpp"

namespace heddle::test {
namespace {

/// An array of the shape [256, 256, 256], with that axis nearest in memory.
std::string cube(const char* name, const char* dtype, int nearest) {
  constexpr std::array kStrides{"1, 256, 65536", "65536, 1, 256", "65536, 256, 1"};
  return fmt::format("'{}': {{'shape': [256, 256, 256], 'dtype': '{}', 'strides': [{}]}}", name, dtype,
                     kStrides.at(nearest));
}

void check_coalesced(const char* dtype, const std::string& ops, const std::string& more) {
  const std::string spec = quoted_spec("256, 256, 256", dtype, ops, more);
  const Planned planned(spec);
  INFO(spec, "\n", planned.after("schedule"));
  REQUIRE(planned.kernel_count() == 1);
  const sim::Counters counters = planned.sample().at(0);
  CHECK(counters.loads.efficiency() == 1);
  CHECK(counters.stores.efficiency() == 1);
}

std::vector<std::string> steering_arrays(const FusedKernel& kernel) {
  std::vector<std::string> names;
  for (PortId port = 0; port < kernel.steering; ++port) names.push_back(kernel.ports[port].array.name);
  return names;
}

}  // namespace

TEST_SUITE("passes") {
  TEST_CASE("a tile program has an exchange just where two placements differ") {
    const auto program_for = [](const char* op) {
      return Planned(quoted_spec("4096, 4096", "complex64", op)).after("schedule");
    };
    CHECK(occurrences(program_for("{'op': 'map', 'expr': 'x + 1'}"), "exchange  ") == 0);
    CHECK(occurrences(program_for("{'op': 'transpose'}"), "exchange  ") == 1);
    const std::string transform = program_for("{'op': 'fft'}");
    CHECK(occurrences(transform, "exchange  ") == occurrences(transform, ", radix ") - 1);
    // An inverse starts where its transform ended.
    const std::string filter = program_for("{'op': 'fft'}, {'op': 'map', 'expr': 'x * i1'}, {'op': 'ifft'}");
    CHECK(occurrences(filter, "through shared memory") == occurrences(filter, ", radix ") - 2);
  }

  TEST_CASE("in place, stores wait for all loads, unless each thread keeps to its own elements") {
    const auto meetings = [](const char* op) {
      const Planned planned(quoted_spec("4096, 4096", "complex64", op, "'in_place': true"));
      return occurrences(planned.after("schedule"), "meet");
    };
    CHECK(meetings("{'op': 'map', 'expr': 'x + 1'}") == 0);
    CHECK(meetings("{'op': 'fft'}") == 1);
    CHECK(meetings("{'op': 'transpose'}") == 1);
  }

  TEST_CASE("large ports steer, small ones do not, and one that lies across the store leads") {
    const Planned planned(quoted_spec(
        "256, 256, 256", "float32", "{'op': 'map', 'expr': 'x * row + across'}",
        "'operands': {'row': {'shape': [256], 'dtype': 'float32'}, " + cube("across", "float32", 0) + "}"));
    CHECK(steering_arrays(planned.kernel()) == std::vector<std::string>{"across", "output", "input"});
    CHECK(planned.kernel().ports.size() == 4);
  }

  TEST_CASE("no load is guarded against idle threads, nor a shared filter's against dead rows") {
    const auto guarded_loads = [](const std::string& spec) {
      const ir::Function kernel = program_of(spec).kernels.at(0);
      return std::ranges::count_if(kernel.body, [&](const ir::Instruction& in) {
        return in.op == ir::Op::load && !is_unguarded(kernel, in);
      });
    };
    CHECK(guarded_loads(quoted_spec("8192, 1000", "complex64", "{'op': 'fft'}")) == 0);
    const auto rows = [](const char* expression) {
      return quoted_spec(
          "'batch', 256", "complex64",
          fmt::format("{{'op': 'fft'}}, {{'op': 'map', 'expr': '{}'}}, {{'op': 'ifft'}}", expression),
          "'operands': {'h': {'shape': [256], 'dtype': 'complex64'}}");
    };
    CHECK(guarded_loads(rows("x * x")) > 0);  // The last tile may overhang the batch.
    CHECK(guarded_loads(rows("x * h")) == guarded_loads(rows("x * x")));
    const auto channels = [](const char* expression) {
      return quoted_spec(
          "'batch', 3, 256", "complex64",
          fmt::format("{{'op': 'fft'}}, {{'op': 'map', 'expr': '{}'}}, {{'op': 'ifft'}}", expression),
          "'operands': {'h': {'shape': [3, 256], 'dtype': 'complex64'}}");
    };
    CHECK(guarded_loads(channels("x * h")) == guarded_loads(channels("x * x")));
  }

  TEST_CASE("a transform and its inverse keep one layout, so that an exchange takes one barrier") {
    for (const int length : {8192, 16384}) {
      const Planned planned(quoted_spec(fmt::format("4096, {}", length), "complex64",
                                        "{'op': 'fft'}, {'op': 'map', 'expr': 'x * i1'}, {'op': 'ifft'}"));
      const int exchanges = occurrences(planned.after("schedule"), "through shared memory");
      const sim::Counters counters = planned.sample().at(0);
      REQUIRE(exchanges >= 4);
      CHECK(counters.barriers == exchanges * counters.blocks);
      CHECK(counters.bank_conflicts() == 0);
    }
  }

  TEST_CASE("a remap uses all of every sector, whatever the orders of its operands") {
    for (const auto& [a, b] : {std::pair{2, 0}, {1, 1}, {0, 1}}) {
      check_coalesced(
          "float32", "{'op': 'map', 'expr': 'x * a + b'}",
          fmt::format("'operands': {{{}, {}}}", cube("a", "float32", a), cube("b", "float32", b)));
    }
  }

  TEST_CASE("where a sector of each port is too much for a tile, that still takes a good part of one") {
    const Planned planned(
        quoted_spec("256, 256, 256", "uint8", "{'op': 'map', 'expr': 'x * a + b'}",
                    fmt::format("'operands': {{{}, {}}}", cube("a", "uint8", 0), cube("b", "uint8", 1))));
    CHECK(planned.sample().at(0).loads.efficiency() >= 0.4);
    check_all(
        {{.spec = quoted_spec("20, 33, 16", "uint8", "{'op': 'map', 'expr': 'x * a + b'}", R"('operands': {
                    'a': {'shape': [20, 33, 16], 'dtype': 'uint8', 'strides': [1, 20, 660]},
                    'b': {'shape': [20, 33, 16], 'dtype': 'uint8', 'strides': [528, 1, 33]}})")}},
        Backend::simulator);
  }

  TEST_CASE(
      "a transform uses all of every sector, with an operand before it, after it, or between it and its "
      "inverse") {
    const std::string map = "{'op': 'map', 'expr': 'x * a'}";
    for (const int nearest : {0, 1}) {
      for (const std::string& ops :
           {map + ", {'op': 'fft'}", "{'op': 'fft'}, " + map, "{'op': 'fft'}, " + map + ", {'op': 'ifft'}"})
        check_coalesced("complex64", ops, "'operands': {" + cube("a", "complex64", nearest) + "}");
    }
    check_coalesced(
        "complex64", map + ", {'op': 'fft'}, {'op': 'map', 'expr': 'x * b'}",
        fmt::format("'operands': {{{}, {}}}", cube("a", "complex64", 0), cube("b", "complex64", 1)));
  }

  TEST_CASE("so do outputs in different orders") {
    const std::string turned = R"(, {'op': 'transpose', 'axes': [0, 2, 1], 'as': 'p'},
        {'op': 'transpose', 'from': 'y', 'axes': [1, 2, 0], 'as': 'q'})";
    for (const std::string first :
         {"{'op': 'map', 'expr': 'x + 1', 'as': 'y'}", "{'op': 'fft', 'as': 'y'}"}) {
      check_coalesced("complex64", first + turned, "'outputs': {'y': {}, 'p': {}}");
      check_coalesced("complex64", first + turned, "'outputs': {'y': {}, 'p': {}, 'q': {}}");
    }
  }
}

}  // namespace heddle::test
