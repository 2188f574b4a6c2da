// The reference against FFTW and against results worked out from the spec format's definitions.
#include "runtime/reference/reference.hpp"

#include <doctest/doctest.h>
#include <fftw3.h>
#include <fmt/core.h>

#include <complex>
#include <cstring>
#include <numbers>

#include "generator/spec/parse.hpp"
#include "runtime/reference/compare.hpp"
#include "runtime/reference/memory.hpp"
#include "tests/support/cases.hpp"

namespace heddle::reference {
namespace {

using test::pipeline_of;
using Numbers = std::vector<Real>;

spec::Pipeline parse(const std::string& text) { return std::get<spec::Pipeline>(spec::parse(text).body); }

HostArray array_of(DType dtype, const Extents& shape, const Numbers& values) {
  HostArray array = HostArray::zeros(dtype, shape);
  for (int64_t i = 0; i < array.count(); ++i) array.set_value(i, values.empty() ? i : values.at(i));
  return array;
}

/// Of an input with these values, or else with 0, 1, 2, ...
Expected expected_of(const std::string& text, const Numbers& values = {}) {
  const spec::Pipeline pipeline = parse(text);
  const HostArray input = array_of(pipeline.input.dtype, evaluate(pipeline.input.shape, {}), values);
  return expect(pipeline, {.input = source_of(input)});
}

Numbers result_of(std::string_view shape, std::string_view ops, const Numbers& values = {},
                  std::string_view dtype = "int32") {
  Numbers result;
  for (const Estimate& element : expected_of(pipeline_of(shape, dtype, ops), values).elements) {
    result.push_back(element.value.real());
  }
  return result;
}

std::string map_op(std::string_view expression) {
  return fmt::format(R"({{"op": "map", "expr": "{}"}})", expression);
}

/// Whether the reference accepts `result(i0)` for an expression in float32, where `x` is `i0` and the float32
/// scalar `f` is 0.2371.
template <class Result>
bool accepts_map(std::string_view expression, Result result) {
  constexpr int64_t kCount = 1 << 25;
  const spec::Pipeline pipeline = parse(fmt::format(
      R"({{"input": {{"shape": [{}], "dtype": "float32"}}, "scalars": {{"f": "float32"}}, "ops": [{}]}})",
      kCount, map_op(expression)));
  const Inputs inputs{.input = [](int64_t i) { return encode(DType::float32, i); }, .scalars = {0.2371}};
  const Comparison comparison =
      compare(expect(pipeline, inputs, sample_positions(kCount, 200, 1)), [&](int64_t i) {
        return encode(pipeline.outputs.front().dtype, Complex(result(static_cast<double>(i))));
      });
  CHECK(comparison.unchecked == 0);
  return comparison.passed();
}

std::vector<Complex> fftw_transform(std::string_view op, const std::vector<int>& lengths,
                                    const HostArray& input, size_t outputs) {
  std::vector<Complex> in;
  std::vector<Real> reals;
  for (int64_t i = 0; i < input.count(); ++i) {
    in.push_back(input.value(i));
    reals.push_back(in.back().real());
  }
  std::vector<Complex> out(outputs);
  if (op == "irfft") reals.resize(outputs);
  const auto raw = [](std::vector<Complex>& values) {
    return reinterpret_cast<fftwl_complex*>(values.data());
  };
  const auto rank = static_cast<int>(lengths.size());
  const int sign = op == "fft" ? FFTW_FORWARD : FFTW_BACKWARD;
  fftwl_plan plan =
      op == "rfft"    ? fftwl_plan_dft_r2c(rank, lengths.data(), reals.data(), raw(out), FFTW_ESTIMATE)
      : op == "irfft" ? fftwl_plan_dft_c2r(rank, lengths.data(), raw(in), reals.data(), FFTW_ESTIMATE)
                      : fftwl_plan_dft(rank, lengths.data(), raw(in), raw(out), sign, FFTW_ESTIMATE);
  fftwl_execute(plan);
  fftwl_destroy_plan(plan);
  if (op == "irfft") out.assign(reals.begin(), reals.end());
  return out;
}

Real error_against_fftw(std::string_view op, const std::vector<int>& lengths) {
  Shape shape(lengths.begin(), lengths.end());
  const std::string n = to_string(shape);
  if (op == "irfft") shape.back() = lengths.back() / 2 + 1;
  std::string axes = "0";
  for (size_t axis = 1; axis < lengths.size(); ++axis) axes += fmt::format(", {}", axis);
  const spec::Pipeline pipeline = parse(fmt::format(
      R"({{"input": {{"shape": {}, "dtype": "{}"}}, "ops": [{{"op": "{}", "axes": [{}], "n": {}, "norm": "{}"}}]}})",
      to_string(shape), op == "rfft" ? "float64" : "complex128", op, axes, n,
      op[0] == 'i' ? "forward" : "backward"));
  const HostArray input = random_array(pipeline.input.dtype, evaluate(shape, {}), 1);
  const Expected ours = expect(pipeline, {.input = source_of(input)});
  const std::vector<Complex> theirs = fftw_transform(op, lengths, input, ours.elements.size());
  Real errors = 0;
  Real values = 0;
  for (size_t i = 0; i < theirs.size(); ++i) {
    errors += std::norm(ours.elements[i].value - theirs[i]);
    values += std::norm(theirs[i]);
  }
  return std::sqrt(errors / values);
}

}  // namespace

TEST_SUITE("reference") {
  TEST_CASE("transforms agree with FFTW in long double") {
    std::vector<std::vector<int>> shapes{{1001},  {1024}, {3146},    {8738},   {10007},
                                         {6, 10}, {7, 9}, {4, 1, 6}, {5, 3, 7}};
    for (int length = 1; length <= 70; ++length) shapes.push_back({length});
    for (const std::string_view op : {"fft", "ifft", "rfft", "irfft"}) {
      for (const std::vector<int>& lengths : shapes) {
        INFO(op, " of ", to_string(Shape(lengths.begin(), lengths.end())));
        CHECK(error_against_fftw(op, lengths) < 2e-18L);
      }
    }
  }

  TEST_CASE("transforms crop, pad and normalise") {
    CHECK(result_of("4", R"({"op": "fft", "n": 2})", {3, 1, 9, 9}) == Numbers{4, 2});
    CHECK(result_of("1", R"({"op": "fft", "n": 4, "norm": "ortho"})", {6}) == Numbers{3, 3, 3, 3});
    CHECK(result_of("2", R"({"op": "fft", "norm": "forward"})", {3, 1}) == Numbers{2, 1});
    CHECK(result_of("2, 2", R"({"op": "ifft", "axis": 0})") == Numbers{1, 2, -1, -1});
    CHECK(result_of("1", R"({"op": "irfft", "n": 4})", {8}) == Numbers{2, 2, 2, 2});
  }

  TEST_CASE("views") {
    CHECK(result_of("2, 1, 3", R"({"op": "transpose", "axes": [2, 0, 1]})") == Numbers{0, 3, 1, 4, 2, 5});
    CHECK(
        result_of("8", R"({"op": "rearrange", "pattern": "(k p s) -> p k s", "sizes": {"p": 2, "s": 2}})") ==
        Numbers{0, 1, 4, 5, 2, 3, 6, 7});
    CHECK(result_of("2, 3", R"({"op": "flip", "axis": 1})") == Numbers{2, 1, 0, 5, 4, 3});
    CHECK(result_of("5", R"({"op": "roll", "axis": 0, "shift": -6})") == Numbers{1, 2, 3, 4, 0});
    CHECK(result_of("5", R"({"op": "fftshift", "axis": 0})") == Numbers{3, 4, 0, 1, 2});
    CHECK(result_of("5", R"({"op": "ifftshift", "axis": 0})") == Numbers{2, 3, 4, 0, 1});
    CHECK(result_of("7", R"({"op": "slice", "axis": 0, "start": -2, "step": -2})") == Numbers{5, 3, 1});
    CHECK(result_of("6", R"({"op": "frame", "axis": 0, "length": 3, "hop": 2})") ==
          Numbers{0, 1, 2, 2, 3, 4});
    const std::string split = R"({"op": "checkerboard", "axes": [0, 1]})";
    CHECK(result_of("2, 4", split) == Numbers{0, 2, 5, 7, 1, 3, 4, 6});
    CHECK(result_of("2, 4", split + R"(, {"op": "uncheckerboard", "axes": [0, 1]})") ==
          Numbers{0, 1, 2, 3, 4, 5, 6, 7});
    CHECK(result_of("2, 2", R"({"op": "as_complex"}, {"op": "flip", "axis": 0}, {"op": "as_real"})") ==
          Numbers{2, 3, 0, 1});
  }

  TEST_CASE("padding, wider than the array too") {
    const auto padded = [](std::string_view how) {
      return result_of("3", fmt::format(R"({{"op": "pad", "axis": 0, "before": 5, "after": 2, {}}})", how));
    };
    CHECK(padded(R"("value": -7)") == Numbers{-7, -7, -7, -7, -7, 0, 1, 2, -7, -7});
    CHECK(padded(R"("mode": "edge")") == Numbers{0, 0, 0, 0, 0, 0, 1, 2, 2, 2});
    CHECK(padded(R"("mode": "wrap")") == Numbers{1, 2, 0, 1, 2, 0, 1, 2, 0, 1});
    CHECK(padded(R"("mode": "reflect")") == Numbers{1, 0, 1, 2, 1, 0, 1, 2, 1, 0});
  }

  TEST_CASE("casts round to even, and saturate or overflow") {
    CHECK(result_of("6", R"({"op": "cast", "dtype": "int8"})", {0.5, 1.5, -2.5, 300, -HUGE_VALL, NAN},
                    "float32") == Numbers{0, 2, -2, 127, -128, 0});
    CHECK(result_of("3", R"({"op": "cast", "dtype": "uint64"})", {-1, 0x1p63L, 1e30L}, "float64") ==
          Numbers{0, 0x1p63L, 0x1p64L - 1});
    CHECK(result_of("6", R"({"op": "cast", "dtype": "float16"})",
                    {2049, 2051, 65519, 65520, 0x1p-25L, 0x3p-25L},
                    "float64") == Numbers{2048, 2052, 65504, HUGE_VALL, 0, 0x1p-23L});
    CHECK(encode(DType::float16, -1.5L)[0] == 0xbe00);
    CHECK(encode(DType::bfloat16, 257.001L)[0] == 0x4381);
    int changed = 0;
    for (uint64_t bits = 0; bits < 0x10000; ++bits) {
      for (const DType dtype : {DType::float16, DType::bfloat16}) {
        const Complex value = decode(dtype, {bits});
        if (!std::isnan(value.real()) && encode(dtype, value)[0] != bits) ++changed;
      }
    }
    CHECK(changed == 0);
  }

  TEST_CASE("integer arithmetic is floored, wraps, and is exact") {
    CHECK(result_of("4", map_op("x // (i0 - 2)"), {7, 7, 7, -7}) == Numbers{-4, -7, 0, -7});
    CHECK(result_of("4", map_op("x % (2 * i0 - 4)"), {7, 7, 7, -7}) == Numbers{-1, -1, 0, 1});
    CHECK(result_of("1", map_op("x + 1"), {0x1p63L - 1}, "int64") == Numbers{-0x1p63L});
    CHECK(result_of("1", map_op("x < 0"), {0x1p64L - 1}, "uint64") == Numbers{1});
    CHECK(result_of("2, 2", map_op("where(i1, clip(x, 2, n0), -i0)")) == Numbers{0, 2, -1, 2});
    CHECK(expected_of(pipeline_of("1", "int64", map_op("x * x")), {0x1p40L + 1}).elements[0].radius == 0);
  }

  TEST_CASE("float arithmetic") {
    CHECK(result_of("2", map_op("x // 2 + x % 2"), {-3.5, 3.5}, "float32") == Numbers{-1.5, 2.5});
    CHECK(result_of("1", map_op("abs(complex(x, 4)) + imag(conj(2j) * x)"), {3}) == Numbers{-1});
    CHECK(std::isnan(result_of("1", map_op("min(1, sqrt(x))"), {-1})[0]));
  }

  TEST_CASE("a phase that is known at launch is held to float64 arithmetic") {
    constexpr double kTurn = 2 * std::numbers::pi;
    const auto narrow = [](double phase) { return double{static_cast<float>(phase)}; };
    const auto check = [&](std::string_view expression, double rate, auto function) {
      INFO(expression);
      CHECK(accepts_map(expression, [&](double i) { return function(rate * i); }));
      CHECK(!accepts_map(expression, [&](double i) { return function(narrow(rate * i)); }));
    };
    const auto cis = [](double phase) { return std::polar(1.0, phase); };
    check("cis(2 * pi * i0 * 777777 / n0)", kTurn * 777777 / 0x1p25, cis);
    check("cis(i0)", 1, cis);
    check("sin(0.1 * i0)", 0.1, [](double phase) { return std::sin(phase); });
    check("2 * cos(f * i0)", 0.2371F, [](double phase) { return 2 * std::cos(phase); });
    check("exp(-2j * pi * i0 * 777777 / n0)", -kTurn * 777777 / 0x1p25, cis);
    check("exp(complex(0, i0))", 1, cis);
    CHECK(!accepts_map("cis(f * i0)", [&](double i) { return cis(0.2371 * i); }));

    const std::string_view damped = "exp((0.3j - 1e-6) * i0)";
    CHECK(accepts_map(damped, [&](double i) { return std::exp(narrow(-1e-6 * i)) * cis(0.3 * i); }));
    CHECK(!accepts_map(damped, [&](double i) { return std::exp(-1e-6 * i) * cis(narrow(0.3 * i)); }));
  }

  TEST_CASE("any other argument is in the working precision") {
    const auto tenth = [](double i) { return 0.1F * static_cast<float>(i); };
    CHECK(accepts_map("sin(0.1 * x)", [&](double i) { return std::sin(tenth(i)); }));
    CHECK(accepts_map("exp(0.1j * i0 + 0 * x)", [&](double i) { return std::polar(1.0F, tenth(i)); }));
    CHECK(accepts_map("exp(0.1 * i0 - i0 / 10 + 1j)", [&](double i) {
      return std::polar(std::exp(tenth(i) - static_cast<float>(i) / 10), 1.0F);
    }));
  }

  TEST_CASE("an estimate holds the rounding of every value within its radius") {
    constexpr int64_t kFar = (1 << 30) + 127;
    const Estimate converted = Precision(DType::float32).converted(Estimate::around(0, kFar));
    CHECK(converted.radius >= static_cast<float>(kFar));
  }

  TEST_CASE("a step is allowed only where rounding could cause one") {
    const Expected floors = expected_of(pipeline_of("2", "float32", map_op("floor(x * 0.1)")), {30, 35});
    CHECK(compare(floors, array_of(DType::float32, {2}, {3, 3})).passed());
    CHECK(compare(floors, array_of(DType::float32, {2}, {2, 3})).passed());
    CHECK(!compare(floors, array_of(DType::float32, {2}, {3, 2})).passed());
    CHECK(!compare(floors, array_of(DType::float32, {2}, {1, 3})).passed());

    const std::string to_int = map_op("x / 3") + R"(, {"op": "cast", "dtype": "int8"})";
    const Expected casts = expected_of(pipeline_of("2", "float32", to_int), {4.5, 4});
    CHECK(compare(casts, array_of(DType::int8, {2}, {1, 1})).passed());
    CHECK(!compare(casts, array_of(DType::int8, {2}, {2, 2})).passed());
  }

  TEST_CASE("a result keeps its meaning while 2% of it is lost, or an eighth is off by one") {
    for (const int step : {1, 5}) {
      const Expected floors = expected_of(
          pipeline_of("200", "float32", map_op(fmt::format("{} * floor(x * 0.1)", step))), Numbers(200, 30));
      HostArray result = floors.to_array();
      for (int64_t lost = 1; lost <= 30; ++lost) {
        result.set_value(lost, 2 * step);
        const Comparison comparison = compare(floors, result);
        CHECK((comparison.passed() && comparison.lost == lost));
        CHECK(comparison.meaningful() == (lost <= (step == 1 ? 25 : 4)));
      }
    }
  }

  TEST_CASE("one slightly wrong element fails a transform, and one wrong bit a view") {
    const HostArray input = random_array(DType::complex64, {4096}, 1);
    const Inputs inputs{.input = source_of(input)};
    const Expected spectrum = expect(parse(pipeline_of("4096", "complex64", R"({"op": "fft"})")), inputs);
    HostArray result = spectrum.to_array();
    CHECK(compare(spectrum, result).error < 1e-7);
    CHECK(compare(spectrum, result).passed());
    result.set_value(77, result.value(77) + 0.002L);
    CHECK(compare(spectrum, result).summary().starts_with("1 of 4096 elements wrong"));
    result.set_value(77, NAN);
    CHECK(compare(spectrum, result).first_wrong.starts_with("element [77] is nan"));

    const Expected copy = expected_of(pipeline_of("1", "float32", ""), {0});
    CHECK(compare(copy, array_of(DType::float32, {1}, {0})).exact);
    CHECK(!compare(copy, array_of(DType::float32, {1}, {-0.0L})).passed());
  }

  TEST_CASE("the ends of a real transform have an imaginary part of +0") {
    const auto spectrum = [](int length, const std::string& then) {
      Numbers samples(length, 0);
      samples[0] = -3;  // Every bin is -3.
      return expected_of(pipeline_of(std::to_string(length), "float32", R"({"op": "rfft"})" + then), samples);
    };
    const auto accepts = [](const Expected& expected, int64_t position, Complex value) {
      HostArray result = expected.to_array();
      result.set_value(position, value);
      return compare(expected, result).passed();
    };
    for (const int length : {1, 2, 7, 8, 166}) {
      const Expected bins = spectrum(length, "");
      const Expected widened = spectrum(length, R"(, {"op": "cast", "dtype": "complex128"})");
      const Expected parts = spectrum(length, R"(, {"op": "as_real"})");
      const Expected angles = spectrum(length, ", " + map_op("angle(x)"));
      for (int k = 0; k <= length / 2; ++k) {
        INFO("bin ", k, " of ", length);
        const bool is_end = k == 0 || 2 * k == length;
        CHECK(accepts(bins, k, {-3, 0}));
        CHECK(accepts(angles, k, std::numbers::pi));
        CHECK(accepts(bins, k, {-3, -0.0L}) == !is_end);
        CHECK(accepts(widened, k, {-3, 1e-20L}) == !is_end);
        CHECK(accepts(parts, 2 * k + 1, -0.0L) == !is_end);
        CHECK(accepts(angles, k, -std::numbers::pi) == !is_end);
      }
    }
  }

  TEST_CASE("device functions") {
    const spec::Exchange exchange{DType::int32, 2, 2, {{0, 2}, {1, 3}}, {{0, 1}, {3, 2}}};
    CHECK(expect(exchange, array_of(DType::int32, {2, 2, 2}, {})).to_array() ==
          array_of(DType::int32, {2, 2, 2}, {0, 2, 3, 1, 4, 6, 7, 5}));
    const Expected inverse = expect(spec::BlockFft{.length = 4, .inverse = true},
                                    array_of(DType::complex64, {1, 4}, {0, 1, 0, 0}));
    CHECK(std::abs(inverse.elements[1].value - Complex(0, 1)) < 1e-18L);
  }

  TEST_CASE("memory is laid out by strides, offset and planes, and notices stray writes") {
    const spec::Pipeline pipeline = parse(R"({
        "input": {"shape": [2, 2], "dtype": "complex64", "strides": [-1, 4], "offset": 1, "planar": true},
        "output": {"strides": [4, 1]}, "ops": []})");
    Memory memory(pipeline, {}, 1);
    HostArray input = array_of(DType::complex64, {2, 2}, {1, 2, 3, 4});
    input.set_value(3, {4, 9});
    memory.write(memory.input(), input);
    CHECK(memory.read(memory.input()) == input);
    const auto* reals = static_cast<const float*>(memory.bindings().input[0]);
    CHECK(reinterpret_cast<uintptr_t>(reals) % 256 == 4);
    CHECK(std::vector{reals[0], reals[1], reals[4], reals[5]} == std::vector<float>{3, 1, 4, 2});
    CHECK(static_cast<const float*>(memory.bindings().input[1])[4] == 9);
    CHECK_THROWS_AS(memory.write(memory.input(), HostArray::zeros(DType::complex64, {4})), Error);

    const auto stray_after = [&](bool to_output, int64_t offset) {
      Memory after = memory;
      std::memset(
          static_cast<char*>((to_output ? after.bindings().outputs[0] : after.bindings().input)[0]) + offset,
          1, 1);
      return after.stray_write(memory).has_value();
    };
    CHECK(!stray_after(true, 15));
    CHECK(stray_after(true, 16));
    CHECK(stray_after(true, -1));
    CHECK(stray_after(true, 48));
    CHECK(stray_after(false, 0));
  }
}

}  // namespace heddle::reference
