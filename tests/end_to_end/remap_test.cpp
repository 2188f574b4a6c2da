// Views, casts and maps, from a spec's text to its result.
#include <fmt/core.h>

#include <cstdlib>

#include "tests/support/cases.hpp"
#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {

constexpr std::string_view kTranspose = R"({"op": "transpose"})";

END_TO_END_TEST("the remap cases") { check_all(case_trials("remap", backend), backend); }

END_TO_END_TEST("a transpose with both extents given at launch") {
  std::vector<Trial> trials;
  for (const auto& [rows, columns] :
       {std::pair{127, 129}, {128, 256}, {1, 1}, {3, 1000}, {1000, 2}, {0, 7}}) {
    trials.push_back({pipeline_of(R"("r", "c")", "float32", kTranspose), {{"r", rows}, {"c", columns}}});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("reshapes and transposes that no strides describe") {
  const std::string ops = R"({"op": "reshape", "shape": [6, 10]}, {"op": "transpose"},
                             {"op": "reshape", "shape": [4, 15]}, {"op": "transpose"})";
  check_all({{pipeline_of("60", "int32", ops)}, {pipeline_of("60", "complex128", ops)}}, backend);
}

END_TO_END_TEST("views that hide a transpose, and sources in another order, still take whole sectors") {
  std::vector<Trial> trials;
  for (const char* ops : {"{'op': 'transpose'}, {'op': 'reshape', 'shape': [8, 60, 1000]}",
                          "{'op': 'transpose', 'axes': [0, 2, 1]}, {'op': 'reshape', 'shape': [4, -1]}, "
                          "{'op': 'pad', 'axis': 1, 'after': 96}",
                          "{'op': 'rearrange', 'pattern': 'b r c -> b (c r)'}, {'op': 'map', 'expr': 'x + "
                          "i1'}, {'op': 'slice', 'axis': 1, 'start': 8}",
                          "{'op': 'transpose', 'axes': [0, 2, 1]}, {'op': 'rfft', 'axes': [1, 2]}"}) {
    INFO(std::string(ops));
    trials.push_back({quoted_spec("4, 240, 500", "float32", ops)});
    for (const sim::Counters& counted : Planned(trials.back().spec).sample())
      CHECK((counted.loads.requests == 0 || counted.loads.efficiency() > 0.6));
  }
  check_all(trials, backend);
}

END_TO_END_TEST("transposes of every element size: square, odd and skinny") {
  std::vector<Trial> trials;
  for (const char* dtype : {"uint8", "float16", "float32", "float64", "complex128"}) {
    for (const char* shape : {"128, 256", "131, 67", "2048, 3", "4, 2048", "2, 1001", "512, 24"}) {
      trials.push_back({.spec = pipeline_of(shape, dtype, kTranspose), .any_bits = true});
    }
    trials.push_back({.spec = pipeline_of("128, 256", dtype, kTranspose), .misalignment = 1});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("a long chain of reshapes and transposes that no strides describe") {
  std::string ops = R"({"op": "flip", "axis": 0})";
  for (int i = 0; i < 14; ++i) {
    ops +=
        R"(, {"op": "reshape", "shape": [6, 10]}, {"op": "transpose"}, {"op": "reshape", "shape": [4, 15]}, {"op": "transpose"})";
  }
  check_all({{pipeline_of("60", "complex64", ops)}}, backend);
}

END_TO_END_TEST("rank 32, and digit reversals") {
  std::string bits = "2";
  for (int axis = 1; axis < 32; ++axis) bits += axis % 5 < 2 ? ", 2" : ", 1";
  check_all({{pipeline_of(bits, "float32", kTranspose)},
             {pipeline_of("4, 4, 4, 4, 4, 4, 4", "float32", kTranspose)},
             {pipeline_of("3, 3, 3, 3, 3, 3, 3, 3", "uint8", kTranspose)}},
            backend);
}

END_TO_END_TEST("every cast, of special values, ties and random bits") {
  const auto add_special_values = [](reference::HostArray& array) {
    int64_t position = 0;
    for (const long double value : {0.0L,
                                    0.5L,
                                    1.5L,
                                    2.5L,
                                    127.5L,
                                    128.5L,
                                    255.5L,
                                    257.0L,
                                    2049.0L,
                                    32767.5L,
                                    65519.0L,
                                    65520.0L,
                                    0x1p-25L,
                                    0x3p-25L,
                                    0x1.002000001p0L,
                                    0x1.010000001p0L,
                                    0x1p24L + 1,
                                    0x1.01p32L + 1,
                                    0x1.01p62L + 1,
                                    0x1p31L,
                                    0x1p32L,
                                    0x1p63L,
                                    0x1p64L,
                                    1e39L,
                                    HUGE_VALL,
                                    std::numeric_limits<long double>::quiet_NaN()}) {
      array.set_value(position++, {value, -value});
      array.set_value(position++, {-value, 1});
    }
  };
  std::vector<Trial> trials;
  for (const DTypeInfo& from : kDTypes) {
    for (const DTypeInfo& to : kDTypes) {
      if (is_complex(from.dtype) && !is_complex(to.dtype)) continue;
      const std::string op = fmt::format(R"({{"op": "cast", "dtype": "{}"}})", to.name);
      trials.push_back(
          {.spec = pipeline_of("512", from.name, op), .any_bits = true, .edit_input = add_special_values});
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("every operator and function of map") {
  const auto map_of = [](const char* dtype, const char* expression) {
    return Trial{pipeline_of("9, 32", dtype, fmt::format(R"({{"op": "map", "expr": "{}"}})", expression),
                             fmt::format(R"("operands": {{"y": {{"shape": [32], "dtype": "{}"}}}})", dtype))};
  };
  std::vector<Trial> trials;
  for (const char* expression :
       {"x * y - x + -y", "x // (y % 7 - 3) + x % (i1 - 16)", "min(x, y) + max(x, i0) + clip(abs(x), y, n1)",
        "where(x < y, x >= 0, (x <= y) + 2 * (x > y) + 4 * (x == y) + 8 * (x != y))"}) {
    for (const char* dtype : {"int8", "uint64", "float32", "float64"})
      trials.push_back(map_of(dtype, expression));
  }
  for (const char* expression :
       {"sqrt(x)", "log(x) + log10(abs(y))", "exp(x) + sin(x) * cos(y) / pi", "x ** y",
        "floor(x * 10) + x ** 3", "complex(x, y) * cis(i0 * y)", "min(sqrt(x), y)"}) {
    for (const char* dtype : {"float32", "float64"}) trials.push_back(map_of(dtype, expression));
  }
  for (const char* expression : {"x * conj(y) + 2j", "x / y - exp(x)", "abs(x) + abs2(y) + angle(x)",
                                 "where(x == y, real(x), imag(y) * x)"}) {
    for (const char* dtype : {"complex64", "complex128"}) trials.push_back(map_of(dtype, expression));
  }
  check_all(trials, backend);
}

END_TO_END_TEST("remaps in place") {
  std::vector<Trial> trials;
  for (const char* shape : {"128, 128", "67, 67", "30, 64", "31, 33"}) {
    for (const char* op : {R"({"op": "transpose"})", R"({"op": "fftshift", "axes": [0, 1]})",
                           R"({"op": "flip", "axes": [0, 1]})", R"({"op": "roll", "axis": 1, "shift": 5})",
                           R"({"op": "cast", "dtype": "float64"})", R"({"op": "cast", "dtype": "int8"})"}) {
      trials.push_back({pipeline_of(shape, "float32", op, R"("in_place": true)")});
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("random chains of views") {
  check_all(random_trials(trial_count(backend, 1500, 150), {.arithmetic_percent = 0}), backend);
}

END_TO_END_TEST("random chains of views, casts and maps") {
  const Mix mix{.most_ops = 6, .arithmetic_percent = 40, .most_elements = 1 << 12};
  check_all(random_trials(trial_count(backend, 1500, 150), mix), backend);
}

END_TO_END_TEST("one plan transposes rows of any length, and short ones in tiles that suit them (slow)") {
  const std::string spec = pipeline_of(R"("a", "b", "c")", "float32", R"({"op": "transpose"})");
  const Recipe recipe = program_of(spec).recipe;
  std::vector<Trial> trials;
  for (const int a : {1, 4, 5, 20, 21}) {
    for (const int c : {2, 4, 5, 20, 70}) {
      trials.push_back({.spec = spec, .sizes = {{"a", a}, {"b", 37}, {"c", c}}});
      int64_t threads = 0;
      for (const KernelLaunch& launch : recipe.launches)
        threads += launch.blocks.evaluate({{"a", a}, {"b", 1 << 16}, {"c", c}}) * launch.threads;
      CHECK(threads <= int64_t{a} * c << 17);
    }
  }
  check_all(trials, backend);
}

END_TO_END_TEST("replay the trial in HEDDLE_TEST_TRIAL, or one that was printed") {
  const char* given = std::getenv("HEDDLE_TEST_TRIAL");
  const std::string line = given != nullptr ? given : random_trial(test_seed(), {}).to_json();
  check_all({Trial::from_json(line)}, backend);
}

END_TO_END_TEST("long chains of as_real and as_complex plan in proportion to their length") {
  std::vector<Trial> trials;
  const std::string map = R"({"op": "map", "expr": "x + i2"}, )";
  const std::string mix = R"({"op": "roll", "axes": [1, 2], "shift": 1}, {"op": "transpose"},
      {"op": "reshape", "shape": [10, 10, 2]}, )";
  for (const std::string& between : {std::string(), map, mix}) {
    std::string ops;
    for (int pair = 0; pair < 24; ++pair)
      ops += R"({"op": "as_real"}, )" + between + R"({"op": "as_complex"}, )";
    trials.push_back({pipeline_of("10, 10", "complex64", ops + R"({"op": "flip", "axis": 0})")});
    CHECK(program_of(trials.back().spec).kernels.size() <= (between == mix ? 12 : 1));
  }
  check_all(trials, backend);
}

}  // namespace heddle::test
