// Which values share a kernel, which go through memory, and what a tile must hold whole.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

size_t kernels_of(std::string_view shape, std::string_view dtype, std::string_view ops,
                  std::string_view more = "") {
  return Planned(quoted_spec(shape, dtype, ops, more)).kernel_count();
}

/// Of the one kernel that has these ops between two transforms along the last axis.
std::set<int> whole_axes(const char* between, const char* more = "") {
  const Planned planned(quoted_spec("4, 1, 4, 64", "complex64",
                                    fmt::format("{{'op': 'fft'}}, {}, {{'op': 'ifft'}}", between), more));
  REQUIRE(planned.kernel_count() == 1);
  return planned.kernel().whole;
}

constexpr const char* kCorrelation =
    R"({'op': 'fft', 'from': 'b', 'as': 'fb'}, {'op': 'fft', 'from': 'input'},
    {'op': 'map', 'expr': 'x * conj(fb)'}, {'op': 'ifft'})";

std::string operand_b(std::string_view shape) {
  return fmt::format("'operands': {{'b': {{'shape': [{}], 'dtype': 'complex64'}}}}", shape);
}

}  // namespace

TEST_SUITE("passes") {
  TEST_CASE("two transforms, their product and its inverse share a kernel") {
    CHECK(Planned(quoted_spec("8, 64", "complex64", kCorrelation, operand_b("8, 64"))).after("fuse") ==
          R"(kernel 1: domain [8, 64], whole along 1
pull      %0 = port 0, b : complex64[8, 64]
transform %1 = %0 recall : complex64[8, 64]
          %2 = %1 fft of 64 along 1 : complex64[8, 64]
pull      %3 = port 2, input : complex64[8, 64]
transform %4 = %3 recall : complex64[8, 64]
          %5 = %4 fft of 64 along 1 : complex64[8, 64]
push      %6 = %5 recall : complex64[8, 64]
          %7 = %2 recall : complex64[8, 64]
          %8 = map %6 * conj(%7) : complex64[8, 64]
transform %9 = %8 recall : complex64[8, 64]
          %10 = %9 ifft of 64 along 1, times 0.015625 : complex64[8, 64]
push      %11 = %10 recall : complex64[8, 64]
          port 1, output <- %11
)");
  }

  TEST_CASE("a spectrum feeds two outputs from one kernel") {
    const Planned planned(quoted_spec("'batch', 1024", "float32", R"({'op': 'rfft', 'as': 'f'},
        {'op': 'map', 'expr': 'abs(x)', 'as': 'size'}, {'op': 'map', 'from': 'f', 'expr': 'angle(x)', 'as': 'phase'})",
                                      "'outputs': {'size': {}, 'phase': {}}"));
    CHECK(planned.kernel_count() == 1);
    CHECK(occurrences(planned.after("fuse"), "rfft of") == 1);
  }

  TEST_CASE("components are mixed between transforms on one tile") {
    const Planned planned(quoted_spec("'batch', 3, 256", "complex64", R"({'op': 'fft'},
        {'op': 'unstack', 'axis': 1, 'as': ['u', 'v', 'w']},
        {'op': 'map', 'axis': 1, 'expr': ['v - w', 'w - u', 'u - v']}, {'op': 'ifft'})"));
    REQUIRE(planned.kernel_count() == 1);
    CHECK(planned.kernel().whole == std::set{1, 2});
  }

  TEST_CASE("a pad or a bank of filters after a transform is in its kernel") {
    CHECK(kernels_of("'batch', 1025", "complex64",
                     "{'op': 'irfft'}, {'op': 'pad', 'axis': 1, 'before': 16, 'after': 16}") == 1);
    CHECK(kernels_of("'batch', 1, 1024", "complex64",
                     "{'op': 'fft'}, {'op': 'map', 'expr': 'x * b'}, {'op': 'ifft'}",
                     operand_b("4, 1024")) == 1);
  }

  TEST_CASE("a pad, a broadcast or as_complex after a transform costs no trip, however long that is") {
    for (const int length : {1024, 1 << 21}) {
      const std::string shape = fmt::format("'batch', 1, {}", length / 2 + 1);
      const auto trips = [&](const std::string& after) {
        const Planned planned(quoted_spec(shape, "complex64", "{'op': 'irfft'}" + after, operand_b("3, 1")));
        // A kernel that only fills a margin reads nothing.
        return std::ranges::count_if(planned.plan().launched.kernels, [](const ScheduledKernel& one) {
          return !one.kernel.ports[kLoad].array.is_empty();
        });
      };
      const auto alone = trips("");
      for (const char* after :
           {", {'op': 'pad', 'axis': 2, 'before': 16, 'after': 48}", ", {'op': 'pad', 'axis': 1, 'after': 1}",
            ", {'op': 'map', 'expr': 'x * b'}",
            ", {'op': 'reshape', 'shape': ['batch', 1, 1, -1]}, {'op': 'map', 'expr': 'x * b'}",
            ", {'op': 'repeat', 'pattern': 'b c n -> b (c 2) n'}",
            ", {'op': 'reshape', 'shape': ['batch', 1, -1, 2]}, {'op': 'as_complex'}"}) {
        INFO(length, std::string(after));
        CHECK(trips(after) == alone);
      }
    }
  }

  TEST_CASE("a pad on the tile reads nothing outside it, though the store is skewed") {
    std::vector<Trial> trials;
    for (const int length : {719, 1001}) {
      const std::string ops = fmt::format(
          "{{'op': 'rfft'}}, {{'op': 'irfft', 'n': {}}}, {{'op': 'pad', 'axis': 1, 'before': 6, 'after': 1}}",
          length);
      for (uint64_t seed = 1; seed <= 3; ++seed) {
        trials.push_back({.spec = quoted_spec(fmt::format("'batch', {}", length), "float32", ops),
                          .sizes = {{"batch", 7}},
                          .seed = seed,
                          .random_schedule = seed > 1});
      }
    }
    check_all(trials, Backend::simulator);
  }

  TEST_CASE("a tile holds whole just the axes along which elements move") {
    CHECK(whole_axes("{'op': 'map', 'expr': 'x * i0'}") == std::set{3});
    CHECK(whole_axes("{'op': 'slice', 'axis': 3, 'stop': 32}") == std::set{3});
    CHECK(whole_axes("{'op': 'roll', 'axis': 2, 'shift': 1}") == std::set{2, 3});
    CHECK(whole_axes("{'op': 'pad', 'axis': 0, 'after': 1}") == std::set{0, 3});
    CHECK(whole_axes("{'op': 'map', 'expr': 'x * b'}", operand_b("2, 1, 1").c_str()) == std::set{1, 3});
  }

  TEST_CASE("a view along an axis that the launch gives parts two transforms") {
    const Planned planned(
        quoted_spec("'batch', 64", "complex64", "{'op': 'fft'}, {'op': 'flip', 'axis': 0}, {'op': 'ifft'}"));
    REQUIRE(planned.kernel_count() == 2);
    CHECK(planned.kernel(1).cut == "a view moves elements between tiles");
  }

  TEST_CASE("a kernel does not take in one that it waits for by way of a third") {
    const std::string spec = quoted_spec("'batch', 64", "complex64", R"({'op': 'fft', 'as': 'f'},
        {'op': 'flip', 'axis': 0}, {'op': 'ifft'}, {'op': 'flip', 'axis': 0}, {'op': 'map', 'expr': 'x * f'},
        {'op': 'fft'})");
    CHECK(Planned(spec).kernel_count() == 3);
    check_all({{spec, {{"batch", 5}}}}, Backend::simulator);
  }

  TEST_CASE("in random graphs, every array between kernels is written before it is read") {
    const Mix mix{.most_ops = 10, .transforms = 8, .most_elements = 1 << 9};
    for (const Trial& trial : random_graphs(trial_count(Backend::simulator, 30, 0), mix)) {
      INFO(trial.spec);
      const Planned planned(trial.spec, "tiny");
      if (planned.kernel_count() == 0) continue;
      const std::string& text = planned.after("fuse");
      for (size_t at = text.find("workspace "); at != std::string::npos;
           at = text.find("workspace ", at + 1)) {
        const std::string name = text.substr(at, text.find(' ', at + 10) + 1 - at);
        CHECK(text.substr(text.find(name) + name.size(), 2) == "<-");
        if (text[at + name.size()] == ':') CHECK(text.find("kernel", text.find(name)) < at);
      }
    }
  }

  TEST_CASE("a cheap value is worked out for each use, and a costly one is stored") {
    const auto kernels_with = [](const char* shape, const char* expression) {
      return kernels_of(shape, "float32",
                        fmt::format("{{'op': 'map', 'expr': '{}', 'as': 'v'}}, {{'op': 'transpose'}}, "
                                    "{{'op': 'map', 'expr': 'x + v'}}",
                                    expression));
    };
    const char* costly = "erf(tanh(sin(exp(x)) + cos(log(x)))) * atan2(tan(x), sqrt(x))";
    CHECK(kernels_with("4096, 4096", "x * 2") == 1);
    CHECK(kernels_with("4096, 4096", costly) == 2);
    // A launch costs more than all the work on a small array.
    CHECK(kernels_with("16, 16", costly) == 1);
  }

  TEST_CASE("work on a small operand is done once a launch") {
    const Planned spectrum(quoted_spec("'batch', 1024", "complex64", kCorrelation, operand_b("1024")));
    REQUIRE(spectrum.kernel_count() == 2);
    CHECK(spectrum.kernel(0).domain == Shape{1024});

    const Planned weights(quoted_spec(
        "65536, 1024", "complex64", "{'op': 'map', 'expr': 'x * exp(b) / sqrt(abs(b))'}", operand_b("1024")));
    REQUIRE(weights.kernel_count() >= 2);
    CHECK(element_count(weights.kernel(0).domain) == 1024);
    CHECK(instructions_of(weights.kernel(weights.kernel_count() - 1).steps) < 20);
  }
}

}  // namespace heddle::test
