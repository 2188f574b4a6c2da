// Where arrays lie: outputs that overwrite, and the arrays between kernels.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/support/planned.hpp"

namespace heddle::test {
namespace {

constexpr int64_t kPlaneBytes = 40 * 64 * 8;

/// Whose output `y` overwrites the input.
std::string overwriting(std::string_view ops) {
  return quoted_spec("'n', 'n'", "float32", ops, "'outputs': {'y': {'overwrites': 'input'}}");
}

/// Of so many transforms, each in a kernel of its own, and then the `last` ops.
std::string parted_transforms(int count, const std::string& last, std::string_view more = "") {
  std::string ops = "{'op': 'fft', 'as': 'first'}";
  for (int i = 1; i < count; ++i) ops += ", {'op': 'flip', 'axis': 0}, {'op': 'fft', 'norm': 'ortho'}";
  return quoted_spec("'batch', 64", "complex64", ops + last, more);
}

}  // namespace

TEST_SUITE("passes") {
  TEST_CASE("an output overwrites an array in place, by swaps, or else by a copy at the end") {
    struct Row {
      const char* ops;
      bool swaps;
      size_t kernels;
    };
    std::vector<Trial> trials;
    for (const Row& row : {
             Row{"{'op': 'map', 'expr': 'x * i0', 'as': 'y'}", false, 1},
             {"{'op': 'transpose', 'as': 'y'}", true, 1},
             {"{'op': 'flip', 'axis': 0}, {'op': 'map', 'expr': 'x + i1', 'as': 'y'}", true, 1},
             {"{'op': 'roll', 'axis': 0, 'shift': 1, 'as': 'y'}", false, 2},
             {"{'op': 'transpose'}, {'op': 'map', 'expr': 'x + input', 'as': 'y'}", false, 2},
         }) {
      INFO(std::string(row.ops));
      const std::string spec = overwriting(row.ops);
      const Planned planned(spec);
      CHECK(planned.launch_count() == row.kernels);
      CHECK(planned.kernel().swaps == row.swaps);
      CHECK(planned.workspace_bytes({{"n", 100}}) == (row.kernels == 1 ? 0 : 100 * 100 * 4));
      for (const int64_t n : {3, 13, 100}) trials.push_back({spec, {{"n", n}}});
    }
    check_all(trials, Backend::simulator);
  }

  TEST_CASE("a transform whose axes each fit on chip needs no more workspace than the limit") {
    constexpr int64_t kLimit = 64 << 20;
    for (const auto& [shape, dtype, op, axes] :
         {std::tuple{"1024, 1024, 1024", "complex64", "fft", "0, 1, 2"},
          {"'b', 1024, 1024", "complex64", "ifft", "1, 2"},
          {"'b', 512, 512", "complex128", "fft", "1, 2"},
          {"'b', 1080, 1920", "float32", "rfft", "1, 2"},
          {"'b', 300, 300, 300", "float32", "rfft", "1, 2, 3"}}) {
      const std::string ops = fmt::format("{{'op': '{}', 'axes': [{}]}}", op, axes);
      const std::string spec = quoted_spec(shape, dtype, ops);
      INFO(spec);
      CHECK(Planned(spec).workspace_bytes({{"b", 500}}) <= kLimit);
      if (*dtype == 'c')
        CHECK(Planned(quoted_spec(shape, dtype, ops, "'in_place': true")).workspace_bytes({{"b", 500}}) <=
              kLimit);
    }
  }

  TEST_CASE("a higher limit lets a transform in place share an axis among its trips") {
    const auto workspace_under = [](int64_t limit) {
      return Planned(quoted_spec("32, 1024, 1024", "complex64", "{'op': 'fft', 'axes': [1, 2]}",
                                 fmt::format("'in_place': true, 'workspace_limit': {}", limit)))
          .workspace_bytes();
    };
    CHECK(workspace_under((256 << 20) - 1) == counter_bytes(2, 32).constant());
    CHECK(workspace_under(256 << 20) == 256 << 20);
  }

  TEST_CASE("an array between two trips lies in the output with its digits where they will end") {
    std::vector<Trial> trials;
    for (const char* shape : {"3, 128, 64", "2, 90, 80", "2, 256, 36"}) {
      for (const auto& [dtype, op] : {std::pair{"complex64", "fft"}, {"float64", "rfft"}}) {
        trials.push_back(
            {.spec = quoted_spec(shape, dtype, fmt::format("{{'op': '{}', 'axes': [1, 2]}}", op)),
             .target = "tiny"});
      }
    }
    const auto lies_so = [](const Trial& trial) {
      const Planned planned(trial.spec, trial.target);
      return !planned.kernel().ports[kStore].array.is_dense() && planned.workspace_bytes() == 0;
    };
    CHECK(std::ranges::count_if(trials, lies_so) >= 3);
    check_all(trials, Backend::simulator);
  }

  TEST_CASE("the kernel that overwrites an array runs after all others that read it") {
    const std::string spec = quoted_spec("40, 64", "float32", R"({'op': 'map', 'expr': 'x + 1', 'as': 'y'},
        {'op': 'slice', 'from': 'input', 'axis': 0, 'step': 2, 'as': 'z'})",
                                         "'outputs': {'y': {'overwrites': 'input'}, 'z': {}}");
    const Planned planned(spec);
    REQUIRE(planned.kernel_count() == 2);
    CHECK(planned.kernel(1).ports[kStore].array.aliased);
    CHECK(planned.workspace_bytes() == 0);
    check_all({{spec}}, Backend::simulator);
  }

  TEST_CASE("two arrays can change places") {
    const auto spec = [](const char* view) {
      return quoted_spec("'n', 64", "float32",
                         fmt::format("{{{0}, 'as': 'y'}}, {{{0}, 'from': 'b', 'as': 'z'}}", view),
                         "'operands': {'b': {'shape': ['n', 64], 'dtype': 'float32'}}, "
                         "'outputs': {'y': {'overwrites': 'b'}, 'z': {'overwrites': 'input'}}");
    };
    check_all({{spec("'op': 'map', 'expr': 'x + 1'"), {{"n", 70}}},
               {spec("'op': 'flip', 'axis': 0"), {{"n", 70}}},
               {spec("'op': 'roll', 'axis': 0, 'shift': 3"), {{"n", 70}}}},
              Backend::simulator);
  }

  TEST_CASE("arrays between kernels take memory only while they are needed") {
    const SizeValues sizes{{"batch", 40}};
    const char* narrow = "'output': {'dtype': 'float32'}";
    const std::string magnitude = ", {'op': 'map', 'expr': 'abs(x)'}";
    const std::string with_first = ", {'op': 'map', 'expr': 'abs(x + first)'}";
    std::vector<Trial> trials;
    const auto planes = [&](const std::string& spec) {
      trials.push_back({spec, sizes});
      return Planned(spec).workspace_bytes(sizes) / kPlaneBytes;
    };
    // The output lends its memory, if it is large enough.
    CHECK(planes(parted_transforms(6, "")) <= 1);
    CHECK(planes(parted_transforms(6, magnitude, narrow)) == 2);
    CHECK(planes(parted_transforms(6, with_first, narrow)) == 3);
    check_all(trials, Backend::simulator);
  }

  TEST_CASE(
      "a relay follows the small kernel that prepares its filter, and leaves that one's result alone "
      "(slow)") {
    const auto convolution = [](int side) {
      return quoted_spec(
          fmt::format("'batch', {0}, {0}", side), "complex64", R"(
          {'op': 'fft', 'from': 'taps', 'axes': [0, 1], 'as': 'h'}, {'op': 'fft', 'from': 'input', 'axes': [1, 2]},
          {'op': 'map', 'expr': 'x * h'}, {'op': 'ifft', 'axes': [1, 2]})",
          fmt::format("'operands': {{'taps': {{'shape': [{0}, {0}], 'dtype': 'complex64'}}}}", side));
    };
    const Planned large(convolution(512));
    const std::optional<Relay>& relay = large.plan().launched.relay;
    REQUIRE(relay.has_value());
    CHECK(relay->room.space.first_kernel > 0);
    CHECK(relay->kernels.size() == 3);

    std::vector<Trial> trials;
    for (uint64_t seed = 1; seed <= 4; ++seed)
      trials.push_back({convolution(32), {{"batch", 37}}, "tiny", 0, seed, false, false, seed > 1});
    check_all(trials, Backend::simulator);
  }
}

}  // namespace heddle::test
