// The reference's reductions against results worked out by hand, and its cosine transforms against FFTW.
#include <doctest/doctest.h>
#include <fftw3.h>
#include <fmt/core.h>

#include "generator/spec/parse.hpp"
#include "runtime/launch/checks.hpp"
#include "runtime/reference/compare.hpp"
#include "runtime/reference/random.hpp"
#include "tests/support/cases.hpp"

namespace heddle::reference {
namespace {

using Series = std::vector<Real>;

Expected expected_for(const HostArray& input, std::string_view ops) {
  const std::string shape = to_string(Shape(input.shape.begin(), input.shape.end()));
  const spec::Spec spec =
      spec::parse(test::pipeline_of(shape.substr(1, shape.size() - 2), name_of(input.dtype), ops));
  return expect(std::get<spec::Pipeline>(spec.body), {.input = source_of(input)});
}

Expected expected_for(DType dtype, const Extents& shape, const Series& values, std::string_view ops) {
  HostArray input = HostArray::zeros(dtype, shape);
  for (int64_t i = 0; i < input.count(); ++i) input.set_value(i, values[i % values.size()]);
  return expected_for(input, ops);
}

Series series_of(const Expected& expected) {
  Series values;
  for (const Estimate& element : expected.elements) values.push_back(element.value.real());
  return values;
}

bool allows(const Expected& expected, Real result) {
  return compare(expected, [&](int64_t) { return encode(expected.dtype, result); }).passed();
}

Real largest_difference(const Series& a, const Series& b) {
  Real most = a.size() == b.size() ? 0 : HUGE_VALL;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) most = std::max(most, std::abs(a[i] - b[i]));
  return most;
}

}  // namespace

TEST_SUITE("reference") {
  TEST_CASE("reductions") {
    const auto of = [](std::string_view op) {
      return series_of(expected_for(DType::int8, {2, 4}, {3, 9, -4, 9, 100, 100, 0, -4}, op));
    };
    CHECK(of(R"({"op": "sum", "axis": 1})") == Series{17, 196});
    CHECK(of(R"({"op": "mean", "axis": 0})") == Series{51.5, 54.5, -2, 2.5});
    CHECK(of(R"({"op": "argmax", "axis": 1})") == Series{1, 0});
    CHECK(of(R"({"op": "argmin"})") == Series{2});
    CHECK(of(R"({"op": "argmin", "axes": [1, 0]})") == Series{4});
    CHECK(of(R"({"op": "max", "pattern": "a (b 2) -> b a"})") == Series{9, 100, 9, 0});
    CHECK(series_of(expected_for(DType::uint64, {3}, {0x1p63L}, R"({"op": "sum"})")) == Series{-0x1p63L});
  }

  TEST_CASE("reductions of NaNs, infinities and nothing") {
    const auto of = [](std::string_view op, const Series& values) {
      return expected_for(DType::float32, {std::ssize(values)}, values, fmt::format(R"({{"op": "{}"}})", op));
    };
    CHECK(allows(of("max", {1, NAN, 3}), NAN));
    CHECK(!allows(of("max", {1, NAN, 3}), 3));
    CHECK(series_of(of("argmin", {1, NAN, -INFINITY, NAN})) == Series{1});
    CHECK(allows(of("sum", {1, INFINITY}), INFINITY));
    CHECK(!allows(of("sum", {1, INFINITY}), NAN));
    CHECK(allows(of("sum", {-INFINITY, INFINITY}), NAN));
    CHECK(allows(of("sum", {}), 0));
    CHECK(!allows(of("sum", {}), 1e-30L));
    CHECK(allows(of("mean", {}), NAN));
    CHECK(!allows(of("mean", {}), 0));
  }

  TEST_CASE("a sum may be rounded, but may not lose a term") {
    const Expected sum = expected_for(DType::float32, {20000}, {1, 0.5}, R"({"op": "sum"})");
    CHECK(allows(sum, 15000.01L));
    CHECK(!allows(sum, 14999.5));
  }

  TEST_CASE("a zero that is guarded against does not spoil a sum") {
    const Expected sum =
        expected_for(DType::float32, {3}, {1}, R"j({"op": "map", "expr": "(i0 ** 2 + i0 ** 2) * (1 / n0)"},
        {"op": "map", "expr": "where(x == 0, 0, 1 / x)"}, {"op": "sum"})j");
    CHECK(allows(sum, 1.875));
    CHECK(!allows(sum, 1.876L));
  }

  TEST_CASE("only rounding can move an argmax") {
    const Series values{0, 2, 1, 2, 1.5};
    CHECK(!allows(expected_for(DType::float32, {5}, values, R"({"op": "argmax"})"), 3));
    const Expected rounded =
        expected_for(DType::float32, {5}, values, R"({"op": "map", "expr": "x / 3"}, {"op": "argmax"})");
    CHECK(allows(rounded, 3));
    CHECK(!allows(rounded, 4));
  }

  TEST_CASE("a launch that leaves a maximum no elements is refused") {
    const auto check = [](std::string_view op, int64_t n) {
      const spec::Spec spec = spec::parse(test::pipeline_of(R"("n", 4)", "float32", op));
      return runtime::check_sizes(std::get<spec::Pipeline>(spec.body), {{"n", n}});
    };
    CHECK_THROWS_WITH_AS(check(R"({"op": "max", "axis": 0})", 0),
                         doctest::Contains("ops[0] reduces an extent of 'n'"), Error);
    CHECK(check(R"({"op": "max", "axis": 1})", 0).writes_nothing());
    CHECK(!check(R"({"op": "sum", "axis": 0})", 0).writes_nothing());
  }

  TEST_CASE("cosine and sine transforms agree with FFTW in long double") {
    constexpr std::array kKinds{FFTW_REDFT00, FFTW_REDFT10, FFTW_REDFT01, FFTW_REDFT11,
                                FFTW_RODFT00, FFTW_RODFT10, FFTW_RODFT01, FFTW_RODFT11};
    Extents lengths = all_positions({257});
    lengths.insert(lengths.end(), {1000, 1031});
    for (int kind = 0; kind < std::ssize(kKinds); ++kind) {
      const std::string op =
          fmt::format(R"({{"op": "{}", "type": {}}})", kind < 4 ? "dct" : "dst", kind % 4 + 1);
      for (const int64_t length : std::span(lengths).subspan(kind == 0 ? 2 : 1)) {
        const HostArray input = random_array(DType::float64, {length}, length);
        Series theirs;
        for (int64_t i = 0; i < length; ++i) theirs.push_back(input.value(i).real());
        fftwl_plan plan = fftwl_plan_r2r_1d(static_cast<int>(length), theirs.data(), theirs.data(),
                                            kKinds[kind], FFTW_ESTIMATE);
        fftwl_execute(plan);
        fftwl_destroy_plan(plan);
        CHECK_MESSAGE(
            largest_difference(series_of(expected_for(input, op)), theirs) < 1e-17L * std::sqrt(length), op,
            length);
      }
    }
  }

  TEST_CASE("inverse cosine and sine transforms undo them, and ortho keeps the energy") {
    const HostArray input = random_array(DType::float64, {5, 6}, 1);
    const Series original = series_of(expected_for(input, ""));
    for (const char* name : {"dct", "dst"}) {
      for (int type = 1; type <= 4; ++type) {
        const auto op = [&](const char* prefix, const char* norm) {
          return fmt::format(R"({{"op": "{}{}n", "type": {}, "norm": "{}"}})", prefix, name, type, norm);
        };
        for (const char* norm : {"backward", "ortho", "forward"})
          CHECK(largest_difference(series_of(expected_for(input, op("", norm) + "," + op("i", norm))),
                                   original) < 1e-17L);
        const std::string energy = R"({"op": "map", "expr": "x * x"}, {"op": "sum"})";
        CHECK(largest_difference(series_of(expected_for(input, op("", "ortho") + "," + energy)),
                                 series_of(expected_for(input, energy))) < 1e-16L);
      }
    }
  }
}

}  // namespace heddle::reference
