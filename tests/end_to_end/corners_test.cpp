// Decisions of the passes that random trials seldom reach.
#include <fmt/core.h>

#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"

namespace heddle::test {
namespace {

/// A map that takes so many transcendental functions of each element.
std::string costly_map(int functions, std::string_view keys = "") {
  std::string sum = "x";
  for (int k = 1; k <= functions; ++k) sum += fmt::format(" + 0.01 * tanh(real(x) + {})", k);
  return fmt::format("{{'op': 'map', 'expr': '{}'{}}}", sum, keys);
}

void check_specs(const std::vector<std::string>& specs, Backend backend, const char* target = "sm_90",
                 const SizeValues& sizes = {}) {
  std::vector<Trial> trials;
  for (const std::string& spec : specs) {
    trials.push_back({spec, sizes, target});
    trials.push_back(
        {.spec = spec, .sizes = sizes, .target = target, .seed = test_seed(), .random_schedule = true});
  }
  check_all(trials, backend);
}

}  // namespace

END_TO_END_TEST("a cropped or padded transform keeps its scale though its other axes have a length of 1") {
  const std::string crop = "{'op': 'slice', 'axis': 1, 'stop': 20}";
  check_specs({quoted_spec("1, 2048", "complex64", "{'op': 'ifft2'}, " + crop),
               quoted_spec("1, 4096", "float32", "{'op': 'rfft2', 'norm': 'ortho'}, " + crop),
               quoted_spec("1, 20", "complex64", "{'op': 'irfft2', 'n': [1, 4096]}")},
              backend, "tiny");
}

END_TO_END_TEST("a lone element is repeated for a sum, and a summed spectrum for a map") {
  check_specs(
      {quoted_spec("", "float32", "{'op': 'repeat', 'pattern': '-> 12'}, {'op': 'sum', 'axis': 0}"),
       quoted_spec("", "float32", "{'op': 'repeat', 'pattern': '-> 30 20'}, {'op': 'sum', 'axis': 0}"),
       quoted_spec("8, 4, 1", "complex64",
                   "{'op': 'fft', 'axis': 0}, {'op': 'sum', 'axis': 1},"
                   "{'op': 'sum', 'axis': 0, 'keepdims': true}, {'op': 'map', 'expr': 'x * w'}",
                   "'operands': {'w': {'shape': [5], 'dtype': 'float32'}}")},
      backend);
}

END_TO_END_TEST("maps that are too costly to share a transform's kernel") {
  const std::string map = costly_map(20);
  const std::string fft = "{'op': 'fft'}";
  std::string many_outputs = "{'op': 'fft', 'as': 'f'}";
  for (const char* name : {"a", "b", "c", "d"})
    many_outputs += ", " + costly_map(12, fmt::format(", 'from': 'f', 'as': '{}'", name));
  const std::vector<std::string> specs{
      quoted_spec("3, 16", "complex64", map + ", " + fft),
      quoted_spec("3, 16", "complex64", fft + ", " + map),
      quoted_spec("3, 16", "complex64", fft + ", " + map + ", " + fft),
      quoted_spec("3, 16", "complex64", fmt::format("{0}, {1}, {0}, {1}, {0}", fft, costly_map(10))),
      quoted_spec("3, 16", "complex64", many_outputs, "'outputs': {'a': {}, 'b': {}, 'c': {}, 'd': {}}")};
  for (const std::string& spec : specs) CHECK(Planned(spec).kernel_count() > 1);
  check_specs(specs, backend);
}

END_TO_END_TEST("outputs in many pieces, in pieces of pieces, and in empty ones") {
  const std::string spectra = "{'op': 'ifft', 'as': 'g'}, {'op': 'fft', 'from': 'input', 'as': 'f'}, ";
  const auto joined = [&](const std::string& ops) {
    return quoted_spec("2, 32", "complex64", spectra + ops);
  };
  const std::string twelve =
      "{'op': 'concatenate', 'axis': 0, 'as': 'twelve', 'with': "
      "['g', 'f', 'g', 'f', 'g', 'f', 'g', 'f', 'g', 'f', 'g']}";
  const std::string pair = "{'op': 'concatenate', 'axis': 1, 'with': ['g'], 'as': 'pair'}";
  check_specs(
      {joined(twelve + ", {'op': 'concatenate', 'axis': 1, 'with': ['twelve']}"),
       joined(twelve + ", {'op': 'concatenate', 'axis': 1, 'with': ['twelve', 'twelve', 'twelve', 'twelve', "
                       "'twelve']}"),
       joined(pair +
              ", {'op': 'pad', 'axis': 0, 'before': 3, 'value': 2}, {'op': 'cast', 'dtype': 'complex128'}"),
       joined("{'op': 'slice', 'axis': 1, 'stop': 0}, {'op': 'concatenate', 'axis': 1, 'with': ['g', 'f']}"),
       joined("{'op': 'slice', 'axis': 1, 'stop': 0}, {'op': 'pad', 'axis': 1, 'after': 3, 'value': 1}"),
       joined("{'op': 'map', 'axis': 0, 'expr': ['f', 'g', 'f + g', 'input', 'i1']}"),
       joined("{'op': 'map', 'expr': ['f', 'g', 'input', 'i0', 'i1']}"),
       quoted_spec("2, 32", "float32",
                   "{'op': 'concatenate', 'axis': 0, 'with': ['input', 'input', 'input', 'input']}"),
       quoted_spec("4, 32", "complex64",
                   R"({'op': 'fft', 'as': 'f'}, {'op': 'slice', 'axis': 0, 'stop': 2, 'as': 'low'},
                      {'op': 'slice', 'from': 'input', 'axis': 0, 'start': 2}, {'op': 'ifft'},
                      {'op': 'concatenate', 'axis': 0, 'with': ['low']})",
                   "'in_place': true")},
      backend);
}

END_TO_END_TEST("complex elements that are put together on a tile, in place, and again and again") {
  const std::string swap =
      "{'op': 'as_real'}, {'op': 'roll', 'axes': [1, 2], 'shift': 1}, {'op': 'as_complex'}";
  const std::string pairs =
      "'operands': {'h': {'shape': [64, 32, 2], 'dtype': 'float32', 'strides': [2, 128, 1]}}";
  const std::string turned = "{'op': 'as_complex', 'from': 'h', 'as': 'c'}, ";
  check_specs(
      {quoted_spec("3, 32", "complex64", "{'op': 'fft'}, " + swap + ", {'op': 'ifft'}"),
       quoted_spec("3, 32", "complex64", "{'op': 'fft'}, " + swap, "'output': {'planar': true}"),
       quoted_spec("3, 32", "complex64",
                   fmt::format("{0}, {1}, {0}, {1}, {0}, {1}, {0}", swap, "{'op': 'map', 'expr': 'x * 1j'}")),
       quoted_spec("64, 32", "complex64", turned + "{'op': 'map', 'expr': 'x * input'}", pairs),
       quoted_spec("64, 32", "complex64",
                   turned + "{'op': 'fft', 'from': 'input'}, {'op': 'map', 'expr': 'x * c'}", pairs),
       quoted_spec("40, 32, 2", "float32", "{'op': 'as_complex'}, {'op': 'fft'}, {'op': 'as_real'}",
                   "'in_place': true"),
       quoted_spec("5, 40, 32, 2", "float32", "{'op': 'as_complex'}, {'op': 'fft'}", "'in_place': true"),
       quoted_spec(
           "40, 32", "complex64", "{'op': 'fft'}, {'op': 'as_real'}, {'op': 'map', 'expr': 'x * h'}",
           "'operands': {'h': {'shape': [40, 32, 2], 'dtype': 'float32', 'strides': [1, 40, 1280]}}")},
      backend);
}

END_TO_END_TEST("windows that are framed or shifted, and that depend on the launch") {
  const auto weighed = [](const std::string& ops) {
    return quoted_spec(
        "'batch', 7, 16", "float32",
        "{'op': 'map', 'from': 'h', 'expr': 'cos(i0 / n0)'}, " + ops + ", {'op': 'map', 'expr': 'x * input'}",
        "'operands': {'h': {'shape': [64], 'dtype': 'float32'}}");
  };
  check_specs({weighed("{'op': 'frame', 'axis': 0, 'length': 16, 'hop': 8}"),
               weighed("{'op': 'fft'}, {'op': 'fftshift', 'axis': 0}, {'op': 'slice', 'axis': 0, 'step': 4}"),
               quoted_spec("'batch', 64", "float32", "{'op': 'map', 'expr': 'x * tanh(i1 / n0)'}")},
              backend, "sm_90", {{"batch", 5}});
}

END_TO_END_TEST(
    "relays that accumulate, feed two outputs, or cannot run since an array is overwritten (slow)") {
  const auto relayed = [](const std::string& after, const std::string& outputs) {
    return quoted_spec("'batch', 32, 32", "complex64", "{'op': 'fft', 'axes': [1, 2], 'as': 'f'}, " + after,
                       "'operands': {'total': {'shape': ['batch', 32, 32], 'dtype': 'complex64'}}, "
                       "'outputs': {" +
                           outputs + "}");
  };
  const std::string add = "{'op': 'map', 'expr': 'x + total', 'as': 'y'}";
  const std::vector<std::string> specs{
      relayed(add, "'y': {'overwrites': 'total'}"), relayed(add, "'y': {'overwrites': 'input'}, 'f': {}"),
      relayed(add, "'f': {'overwrites': 'input'}, 'y': {}"),
      relayed("{'op': 'map', 'expr': 'x + input', 'as': 'y'}", "'y': {'overwrites': 'input'}"),
      relayed("{'op': 'flip', 'axis': 0, 'as': 'y'}", "'y': {'overwrites': 'input'}")};
  CHECK(Planned(specs.front(), "tiny").plan().launched.relay.has_value());
  check_specs(specs, backend, "tiny", {{"batch", 29}});
}

END_TO_END_TEST("the last float8 of an array is live, though the rest of its word is not") {
  const char* ops =
      "{'op': 'map', 'expr': 'x * x', 'as': 'a'}, {'op': 'map', 'expr': 'input + 1.5', 'as': 'b'}";
  check_specs({quoted_spec("501", "float8_e4m3fn", ops, "'outputs': {'a': {}, 'b': {}}")}, backend, "tiny");
}

END_TO_END_TEST("a long spectrum gains and loses axes of extent 1, and is repeated") {
  std::vector<std::string> specs;
  for (const char* ops :
       {"{'op': 'repeat', 'pattern': 'b c n -> b (c 2) n'}", "{'op': 'repeat', 'pattern': 'b 1 n -> b n 2'}",
        "{'op': 'reshape', 'shape': [1, 2, 1000, 1]}, {'op': 'map', 'expr': 'x * i2'}, {'op': 'ifft', "
        "'axis': 2}",
        "{'op': 'transpose'}, {'op': 'reshape', 'shape': [1, 1000, 2]}, {'op': 'ifft', 'axis': 1}"})
    specs.push_back(quoted_spec("2, 1, 1000", "complex64", std::string("{'op': 'fft'}, ") + ops));
  check_specs(specs, backend, "tiny");
}

END_TO_END_TEST("a real transform works in place if its rows are padded, and in no other layout") {
  const auto with_rows = [](int stride) {
    std::string spec = quoted_spec("70, 64", "float32", "{'op': 'rfft'}", "'in_place': true");
    return spec.insert(spec.find("\"dtype"), fmt::format(R"("strides": [{}, 1], )", stride));
  };
  CHECK(Planned(with_rows(66)).kernel_count() == 1);
  CHECK(Planned(with_rows(64)).kernel_count() == 2);
  check_specs({with_rows(66), with_rows(64)}, backend);
}

END_TO_END_TEST("ports whose digits cut one axis in different places") {
  const auto digits = [](const char* from, int count, const char* name) {
    return fmt::format(
        "{{'op': 'rearrange', 'from': '{}', 'pattern': 'b (p q) -> b (q p)', 'sizes': {{'p': {}}}, "
        "'as': '{}'}}, ",
        from, count, name);
  };
  const char* operand = "'operands': {'h': {'shape': [9, 60], 'dtype': 'float32'}}";
  std::vector<std::string> specs;
  for (const auto& [p, q] : {std::pair{4, 6}, {6, 4}, {5, 2}})
    specs.push_back(quoted_spec(
        "9, 60", "float32", digits("input", p, "a") + digits("h", q, "b") + "{'op': 'map', 'expr': 'a + b'}",
        operand));
  check_specs(specs, backend);
}

END_TO_END_TEST("more transforms in a row than a kernel takes") {
  std::string ops = "{'op': 'fft'}";
  for (int more = 0; more < 13; ++more) ops += ", {'op': 'fft', 'norm': 'ortho'}";
  const std::string spec = quoted_spec("3, 8", "complex64", ops);
  CHECK(Planned(spec).kernel_count() == 2);
  check_specs({spec}, backend);
}

END_TO_END_TEST("a cluster accumulates") {
  const std::string spec =
      quoted_spec("3, 32, 32", "complex64",
                  "{'op': 'fft', 'axes': [1, 2]}, {'op': 'map', 'expr': 'abs2(x) + total', 'as': 'y'}",
                  "'operands': {'total': {'shape': [3, 32, 32], 'dtype': 'float32'}}, "
                  "'outputs': {'y': {'overwrites': 'total'}}");
  const Planned planned(spec, "tiny_clusters");
  REQUIRE(planned.kernel_count() == 1);
  CHECK(planned.plan().launched.kernels[0].tiles().team.blocks > 1);
  // Its exchanges take two rounds, and the blocks meet between them before `total` is touched.
  const std::string in_halves =
      quoted_spec("3, 1024", "complex128",
                  "{'op': 'fft', 'as': 'f'}, {'op': 'map', 'expr': 'abs2(x) + total', 'as': 'y'}",
                  "'operands': {'total': {'shape': [3, 1024], 'dtype': 'float32'}}, "
                  "'outputs': {'y': {'dtype': 'float32', 'overwrites': 'total'}, 'f': {}}");
  check_specs({spec, in_halves}, backend, "tiny_clusters");
}

END_TO_END_TEST("a tile that divides among no cluster's blocks takes two kernels") {
  const std::string spec = quoted_spec("2, 31, 37", "complex64", "{'op': 'fft', 'axes': [1, 2]}");
  CHECK(Planned(spec, "tiny_clusters").kernel_count() == 2);
  check_specs(
      {spec, quoted_spec("2, 1021", "complex64", "{'op': 'fft'}"),
       quoted_spec("2, 41, 23", "complex128", "{'op': 'fft', 'axes': [1, 2]}, {'op': 'ifft', 'axis': 1}")},
      backend, "tiny_clusters");
}

END_TO_END_TEST("tiles that share a large operand follow each other, and two large loads are prefetched") {
  const char* operand = "'operands': {'h': {'shape': ['rows', 4096], 'dtype': 'complex64'}}";
  const char* ops = "{'op': 'map', 'expr': 'x * h'}, {'op': 'fft'}";
  const std::string shared = quoted_spec("2, 'rows', 4096", "complex64", ops, operand);
  const std::string streamed = quoted_spec("'rows', 4096", "complex64", ops, operand);
  CHECK(Planned(shared).plan().launched.kernels.at(0).tiles().tiling.sharing.size() == 1);
  CHECK(occurrences(Planned(streamed).after("schedule"), "prefetch  ") == 2);
  check_specs({shared, streamed}, backend, "sm_90", {{"rows", 3}});
}

END_TO_END_TEST("tiles with short rows prefetch in bands, which the array's edge may cut short (slow)") {
  std::vector<Trial> trials;
  for (const std::string& spec :
       {quoted_spec("1024, 1000", "complex64", "{'op': 'fft', 'axis': 0}"),
        quoted_spec("4096, 170", "complex64", "{'op': 'fft', 'axis': 0}"),
        quoted_spec("3, 512, 333", "complex128", "{'op': 'flip', 'axis': 2}, {'op': 'fft', 'axis': 1}")}) {
    INFO(spec);
    CHECK(Planned(spec).plan().launched.kernels.at(0).tiles().prefetch_band > 1);
    trials.push_back({spec});
  }
  check_all(trials, backend);
}

END_TO_END_TEST("a mask of integers from a table gives what it would in place") {
  const char* ops =
      "{'op': 'map', 'expr': 'x * ((i1 == 0) + (i1 == 20) + 16777217 * (i1 > 0) * (i1 < 20)) + "
      "where((i1 % 3 == 0) + (i1 % 5 == 0) + (i1 % 7 == 0), x, 1)'}";
  const std::string spec = quoted_spec("9, 40", "float32", ops);
  CHECK(occurrences(Planned(spec).after("precompute"), "= table") == 1);
  check_specs({spec, quoted_spec("9, 40", "float64", ops)}, backend);
}

}  // namespace heddle::test
