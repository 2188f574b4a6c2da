#include "runtime/launch/checks.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "generator/spec/parse.hpp"
#include "runtime/gpu/device.hpp"
#include "tests/support/scratch.hpp"

namespace heddle::runtime {
namespace {

spec::Pipeline copy_of(const std::string& input, const std::string& more = "") {
  return std::get<spec::Pipeline>(spec::parse(R"({"input": {)" + input + "}" + more + "}").body);
}

Bindings::Planes at(int64_t real, int64_t imaginary = 0) { return {pointer_to(real), pointer_to(imaginary)}; }

void check_launch(const spec::Pipeline& pipeline, const Bindings& bindings, const SizeValues& sizes = {}) {
  check_pointers(pipeline, check_sizes(pipeline, sizes), bindings);
}

TEST_SUITE("runtime") {
  TEST_CASE("an array's range holds exactly its lowest and highest elements") {
    const spec::Pipeline pipeline =
        copy_of(R"("shape": ["a", "b"], "dtype": "int16", "strides": ["s", "t"], "offset": "o")");
    std::mt19937 random(1);
    const auto between = [&](int least, int most) {
      return std::uniform_int_distribution(least, most)(random);
    };
    for (int trial = 0; trial < 200; ++trial) {
      const int a = between(1, 4), b = between(1, 4), s = between(-9, 9), t = between(-9, 9),
                o = between(-9, 9);
      std::vector<int64_t> places;
      for (int i = 0; i < a * b; ++i) places.push_back(2 * (o + i / b * s + i % b * t));
      const ByteRange range =
          check_sizes(pipeline, {{"a", a}, {"b", b}, {"s", s}, {"t", t}, {"o", o}}).arrays[0];
      CHECK(range.begin == std::ranges::min(places));
      CHECK(range.end == std::ranges::max(places) + 2);
    }
  }

  TEST_CASE("sizes out of range are refused") {
    const spec::Pipeline pipeline = copy_of(R"("shape": ["a", "b"], "dtype": "int8", "strides": ["s", 1])");
    const auto with = [&](int64_t a, int64_t b, int64_t s) {
      check_sizes(pipeline, {{"a", a}, {"b", b}, {"s", s}});
    };
    CHECK_REFUSED(invalid_argument, with(-2, -2, 1), "size 'a' is an extent, and cannot be -2");
    CHECK_REFUSED(invalid_argument, with(INT64_MAX, INT64_MAX, 1), "2^48 elements");
    CHECK_REFUSED(invalid_argument, with(3, 1, INT64_MIN), "2^58 elements");
    CHECK_NOTHROW(with(INT64_MAX, 0, INT64_MAX));
  }

  TEST_CASE("sizes that break a condition of the spec are refused by name") {
    const auto launch = [](const std::string& extent, const std::string& op, int64_t n, int64_t m = 1) {
      const spec::Pipeline pipeline = copy_of(
          R"("dtype": "int8", "offset": "m", "shape": [")" + extent + "\"]", R"(, "ops": [)" + op + "]");
      check_sizes(pipeline, {{"n", n}, {"m", m}});
    };
    const std::string frame = R"({"op": "frame", "axis": 0, "length": 400, "hop": 160})";
    CHECK_NOTHROW(launch("n + 8", frame, 392));
    CHECK_REFUSED(invalid_argument, launch("n + 8", frame, 391), "ops[0].length");
    CHECK_REFUSED(invalid_argument, launch("n + 8", frame, 391),
                  "the length 400 is above the extent n + 8 of axis 0, where n is 391");
    CHECK_NOTHROW(launch("n - m", "", -3, -3));
    CHECK_REFUSED(invalid_argument, launch("n - m", "", 2, 3), "is negative, where m is 3 and n is 2");
    CHECK_REFUSED(invalid_argument, launch("n // (m - 1)", "", 2), "n // (m - 1) divides by 0, where m is 1");
    CHECK_REFUSED(invalid_argument, launch("n * n + 1", "", int64_t{1} << 32),
                  "the size n * n + 1 overflows 64 bits, where n is 4294967296");
    const std::string pad = R"({"op": "pad", "axis": 0, "before": "m", "mode": "edge"})";
    CHECK_NOTHROW(launch("n", pad, 0, 0));
    CHECK_REFUSED(invalid_argument, launch("n", pad, 0, 1), "axis 0 is empty, so only a constant can pad it");
    CHECK_REFUSED(invalid_argument, launch("n", pad, 5, -1), "the size m is negative, where m is -1");
    CHECK_REFUSED(invalid_argument, launch("n", pad, 5, int64_t{1} << 50), "2^48 elements");
    CHECK_NOTHROW(launch("m", R"({"op": "slice", "axis": 0, "start": "n"})", INT64_MAX, 5));
  }

  TEST_CASE("output strides given at launch must not collide") {
    const spec::Pipeline pipeline =
        copy_of(R"("shape": [2, 3], "dtype": "int8")", R"(, "output": {"strides": ["s", 1]})");
    CHECK_NOTHROW(check_sizes(pipeline, {{"s", 3}}));
    CHECK_REFUSED(invalid_argument, check_sizes(pipeline, {{"s", 2}}), "[0, 2]");
  }

  TEST_CASE("the output may touch the input but not overlap it") {
    const spec::Pipeline pipeline = copy_of(R"("shape": [4], "dtype": "complex64")");
    CHECK_NOTHROW(check_launch(pipeline, {at(1024), {at(1056)}}));
    CHECK_NOTHROW(check_launch(pipeline, {at(1024), {at(992)}}));
    CHECK_REFUSED(invalid_argument, check_launch(pipeline, {at(1024), {at(1048)}}), "in_place");
    CHECK_REFUSED(invalid_argument, check_launch(pipeline, {at(1024), {at(1000)}}), "overlaps the input");
    CHECK_REFUSED(invalid_argument, check_launch(pipeline, {at(1028), {at(2048)}}),
                  "the input is not aligned");
    CHECK_REFUSED(invalid_argument, check_launch(pipeline, {at(1024), {at(0)}}), "the output is null");
    CHECK_REFUSED(invalid_argument, check_launch(pipeline, {at(1024, 512), {at(2048)}}), "not planar");
  }

  TEST_CASE("an in-place launch has one buffer") {
    const spec::Pipeline pipeline = copy_of(R"("shape": [4], "dtype": "int8")", R"(, "in_place": true)");
    CHECK_NOTHROW(check_launch(pipeline, {at(1024), {at(1024)}}));
    CHECK_REFUSED(invalid_argument, check_launch(pipeline, {at(1024), {at(2048)}}), "one pointer");
  }

  TEST_CASE("the planes of an output may interleave but not overlap") {
    const spec::Pipeline pipeline =
        copy_of(R"("shape": [4], "dtype": "complex64")", R"(, "output": {"planar": true, "strides": [2]})");
    CHECK_NOTHROW(check_launch(pipeline, {at(1024), {at(2048, 2052)}}));
    CHECK_REFUSED(invalid_argument, check_launch(pipeline, {at(1024), {at(2048, 2056)}}), "parts overlap");
    CHECK_REFUSED(invalid_argument, check_launch(pipeline, {at(1024), {at(2048, 1028)}}),
                  "overlaps the input");
    CHECK_REFUSED(invalid_argument, check_launch(pipeline, {at(1024), {at(2048)}}),
                  "imaginary parts is null");
  }
}

}  // namespace
}  // namespace heddle::runtime
