// Uniform graphs seldom sum spectra over many frames, or taps before a transform, and real jobs do little
// else.
#include "tests/support/composer.hpp"

namespace heddle::test {
namespace {

class ReducingComposer {
 public:
  explicit ReducingComposer(uint64_t seed) : dice_(seed) {}

  Trial compose() {
    switch (dice_.between(0, 12)) {
      case 0: filter_polyphase(); break;
      case 1: average_segments(); break;
      case 2: sum_bins(); break;
      case 3: sum_spectra(); break;
      case 4: normalise(); break;
      case 5: find_peak(); break;
      case 6: take_negative_maximum(); break;
      case 7: reduce_long_axis(); break;
      case 8: take_moments(); break;
      case 9: apply_stencil(); break;
      case 10: multiply_matrices(); break;
      case 11: combine_coils(); break;
      default: find_energy();
    }
    return {.spec = spec_.dump(),
            .sizes = sizes_,
            .target = dice_.one_of({"sm_90", "sm_90", "sm_90", "sm_75", "sm_86", "tiny", "tiny_clusters"}),
            .misalignment = dice_.percent(10) ? 1 : 0,
            .seed = dice_.word() >> 40,
            .random_schedule = dice_.percent(30),
            .as_cpp = dice_.percent(25)};
  }

 private:
  // Pieces of jobs.

  /// Sometimes a name, which the launch now and then gives its `least` value, or 1.
  Json extent(const char* name, int64_t most, int64_t least = 0) {
    const int64_t value = dice_.spread_between(1, std::max<int64_t>(most, 1));
    if (dice_.percent(65)) return value;
    sizes_[name] = dice_.percent(15) ? dice_.between(least, 1) : value;
    return name;
  }
  const char* real_type() {
    return dice_.one_of({"float32", "float32", "float32", "float64", "float16", "int16"});
  }
  const char* complex_type() { return dice_.percent(15) ? "complex128" : "complex64"; }
  const char* any_reducer() { return dice_.one_of({"sum", "sum", "mean", "max", "min", "argmax", "argmin"}); }

  void input(const Json& shape, const char* dtype) { spec_["input"] = {{"shape", shape}, {"dtype", dtype}}; }
  void declare(const char* name, const Json& shape, const char* dtype = "float32") {
    spec_["operands"][name] = {{"shape", shape}, {"dtype", dtype}};
  }
  Json& add(const Json& op) {
    spec_["ops"].push_back(op);
    return spec_["ops"].back();
  }
  Json& map(const Json& expression) { return add({{"op", "map"}, {"expr", expression}}); }
  Json& reduce(const char* fn, const std::vector<int>& axes, bool keepdims = false) {
    return add({{"op", "reduce"}, {"fn", fn}, {"axes", axes}, {"keepdims", keepdims}});
  }
  Json& frame(int axis, int64_t length, int64_t hop) {
    return add({{"op", "frame"}, {"axis", axis}, {"length", length}, {"hop", hop}});
  }
  void keep(Json& op, const char* name) {
    op["as"] = name;
    spec_["outputs"][name] = Json::object();
  }

  /// Transforms the last axis of [rows, frames, length], and returns how many bins that gives.
  int64_t transform_frames(int64_t most_elements, int64_t least_frames = 0) {
    const bool is_real = dice_.percent(50);
    const int64_t length = random_length(dice_, 1100);
    input({extent("rows", 3), extent("frames", most_elements / length, least_frames), length},
          is_real ? real_type() : complex_type());
    add({{"op", is_real ? "rfft" : "fft"}});
    if (dice_.percent(20)) add({{"op", "fftshift"}, {"axis", 2}});
    return is_real ? length / 2 + 1 : length;
  }

  // Jobs.

  void filter_polyphase() {
    const bool is_real = dice_.percent(50);
    const int64_t taps = dice_.one_of({2, 3, 4, 8, 16});
    const int64_t length = random_length(dice_, 600);
    input({extent("rows", 2), taps + dice_.spread_between(1, 1 + 1500 / length) - 1, length},
          is_real ? real_type() : complex_type());
    declare("weights", {taps, length});
    frame(1, taps, 1);
    map("x * weights");
    reduce("sum", {2});
    add({{"op", is_real ? "rfft" : "fft"}});
    if (dice_.percent(30)) add({{"op", "transpose"}, {"axes", {0, 2, 1}}});
  }

  void average_segments() {
    const int64_t length = random_length(dice_, 520);
    const int64_t hop = dice_.one_of({(length + 1) / 2, length, dice_.between(1, length)});
    input({extent("rows", 3), length + hop * dice_.spread_between(1, 4000 / length) + dice_.between(0, 2)},
          real_type());
    declare("window", Json::array({length}));
    frame(1, length, hop)["as"] = "segments";
    reduce("mean", {2}, true);
    map("(segments - x) * window");
    add({{"op", "rfft"}});
    map("abs2(x)");
    if (dice_.percent(75)) reduce("mean", {1});
  }

  /// A real transform holds some of its bins twice, and each must count once.
  void sum_bins() {
    const int64_t bins = transform_frames(3000);
    if (bins > 3 && dice_.percent(25)) add({{"op", "slice"}, {"axis", 2}, {"start", 1}, {"stop", -1}});
    const char* fn = any_reducer();
    if (fn != std::string("sum") || dice_.percent(60))
      map(dice_.one_of({"abs2(x)", "-abs(x) - 1", "real(x)"}));
    reduce(fn, {2});
  }

  void sum_spectra() {
    const bool adds = dice_.percent(75);
    const int64_t bins = transform_frames(12000, adds ? 0 : 1);
    map("abs2(x)");
    reduce(adds ? dice_.one_of({"sum", "mean"}) : "max", {1});
    if (dice_.percent(60)) return;
    declare("total", {spec_["input"]["shape"][0], bins});
    keep(map("total + x"), "running");
    spec_["outputs"]["running"] = {{"dtype", "float32"}, {"overwrites", "total"}};
  }

  void normalise() {
    transform_frames(3000, 1);
    spec_["ops"].back()["as"] = "f";
    map("abs2(x)");
    reduce(dice_.one_of({"sum", "mean", "max"}), dice_.one_of<std::vector<int>>({{2}, {2}, {1}, {1, 2}}),
           true);
    map("f / sqrt(1 + x)");
    if (dice_.percent(50)) add({{"op", "ifft"}});
  }

  void find_peak() {
    const Json shape{extent("rows", 6), random_length(dice_, 1100)};
    input(shape, "complex64");
    declare("b", shape, "complex64");
    add({{"op", "fft"}, {"from", "b"}, {"as", "fb"}});
    add({{"op", "fft"}, {"from", "input"}});
    map("x * conj(fb)");
    add({{"op", "ifft"}});
    map("abs(x)")["as"] = "strength";
    keep(reduce("argmax", {1}), "lag");
    keep(reduce("max", {1}), "peak");
    spec_["ops"].back()["from"] = "strength";
  }

  /// A slot beyond the array's end that counted as 0 would win.
  void take_negative_maximum() {
    input({extent("a", 40, 1), extent("b", 70, 1), extent("c", 9, 1)}, real_type());
    const bool is_max = dice_.percent(60);
    map(is_max ? "-1 - abs(x)" : "1 + abs(x)");
    if (dice_.percent(30)) add({{"op", "transpose"}, {"axes", dice_.permutation(3)}});
    reduce(is_max ? dice_.one_of({"max", "argmax"}) : dice_.one_of({"min", "argmin"}),
           dice_.one_of<std::vector<int>>({{0}, {1}, {2}, {0, 2}, {2, 1}, {0, 1, 2}}));
  }

  void reduce_long_axis() {
    const int64_t across = dice_.one_of({1, 1, 2, 3, 8, 33});
    const int64_t along = dice_.spread_between(8000, 80000) / across;
    const bool is_named = dice_.percent(40);
    if (is_named) sizes_["n"] = along;
    const Json n = is_named ? Json("n") : Json(along);
    const int axis = dice_.percent(50) ? 0 : 1;
    input(axis == 0 ? Json{n, across} : Json{across, n},
          dice_.one_of({real_type(), real_type(), "uint8", "bool"}));
    reduce(any_reducer(), {axis});
  }

  void take_moments() {
    input({extent("a", 60, 1), extent("b", 200, 1)}, real_type());
    const std::vector<int> axes = dice_.one_of<std::vector<int>>({{0}, {1}, {0, 1}});
    keep(reduce("mean", axes, true), "average");
    map(dice_.one_of({"input * input", "(input - average) ** 2"}));
    keep(reduce("sum", axes), "squares");
    for (const char* fn : {"max", "argmin"}) {
      keep(reduce(fn, axes), fn);
      spec_["ops"].back()["from"] = "input";
    }
  }

  void apply_stencil() {
    const int64_t high = dice_.between(1, 3);
    const int64_t wide = dice_.between(2, 7);
    input({extent("rows", 2), dice_.between(3, 14), dice_.between(7, 50)}, real_type());
    declare("mask", {high, wide});
    if (dice_.percent(60))
      add({{"op", "pad"},
           {"axis", 2},
           {"before", wide / 2},
           {"after", wide / 2},
           {"mode", dice_.one_of({"constant", "wrap", "edge"})}});
    frame(2, wide, dice_.one_of({1, 1, 2}));
    frame(1, high, 1);
    add({{"op", "rearrange"}, {"pattern", "r y a x b -> r y x a b"}});
    map("x * mask");
    reduce(dice_.one_of({"sum", "sum", "max"}), {3, 4});
  }

  /// A bank of filters over a spectrum's bins, or weights that mix the frames of each bin.
  void multiply_matrices() {
    const int64_t bins = transform_frames(1200);
    const int64_t results = dice_.between(2, 12);
    add({{"op", "rearrange"}, {"pattern", "r t f -> r 1 t f"}});
    if (dice_.percent(50)) {
      declare("bank", {results, 1, bins});
      map("abs2(x) * bank");
      reduce("sum", {3});
    } else {
      declare("weights", {results, spec_["input"]["shape"][1], bins}, "complex64");
      map("x * weights");
      reduce("sum", {2});
      add({{"op", "ifft"}});
    }
  }

  void combine_coils() {
    const Json shape{extent("slices", 2), extent("coils", 8), random_length(dice_, 32),
                     random_length(dice_, 40)};
    input(shape, complex_type());
    add({{"op", "ifft"}, {"axes", {2, 3}}});
    if (dice_.percent(50)) add({{"op", "fftshift"}, {"axes", {2, 3}}});
    const bool has_maps = dice_.percent(50);
    if (has_maps) declare("maps", shape, "complex64");
    map(has_maps ? "x * conj(maps)" : "abs2(x)");
    reduce("sum", {1});
    if (!has_maps) map("sqrt(x)");
  }

  void find_energy() {
    const Json shape{random_length(dice_, 16), random_length(dice_, 20), random_length(dice_, 40)};
    input(shape, dice_.one_of({"float32", "float64"}));
    add({{"op", "rfft"}, {"axes", {0, 1, 2}}});
    map("x / (1 + i0 + i2)");
    keep(add({{"op", "irfft"}, {"axes", {0, 1, 2}}, {"n", shape}}), "potential");
    if (dice_.percent(30)) spec_["outputs"]["potential"]["overwrites"] = "input";
    map("x * input");
    keep(reduce("sum", {0, 1, 2}), "energy");
  }

  reference::Dice dice_;
  Json spec_;
  SizeValues sizes_;
};

}  // namespace

std::vector<Trial> random_reducing_jobs(int count) {
  std::vector<Trial> trials;
  for (int i = 0; i < count; ++i)
    trials.push_back(ReducingComposer(reference::random_word(test_seed(), i)).compose());
  return trials;
}

}  // namespace heddle::test
