// Uniform graphs seldom bring two spectra together on one tile, and real jobs do so all the time.
#include <fmt/core.h>

#include <algorithm>

#include "tests/support/composer.hpp"

namespace heddle::test {
namespace {

/// The input is [batch, channels, signal...], and sometimes has a short axis after the transformed ones.
class JobComposer {
 public:
  explicit JobComposer(uint64_t seed) : dice_(seed) {}

  Trial compose() {
    start();
    switch (dice_.between(0, 12)) {
      case 0: correlate(); break;
      case 1: share_spectrum(); break;
      case 2: convolve_with_taps(); break;
      case 3: mix_components(); break;
      case 4: enlarge_result(); break;
      case 5: join(); break;
      case 6: gate(); break;
      case 7: accumulate(); break;
      case 8: weigh(); break;
      case 9: share_operand(); break;
      case 10: combine_orders(); break;
      case 11: apply_bank(); break;
      default: step_two_fields();
    }
    if (!spec_.contains("outputs") && dice_.percent(15)) spec_["output"]["dtype"] = "complex128";
    return {.spec = spec_.dump(),
            .sizes = sizes_,
            .target = dice_.one_of({"sm_90", "sm_90", "sm_90", "sm_75", "sm_86", "tiny", "tiny_clusters"}),
            .misalignment = dice_.percent(10) ? 1 : 0,
            .seed = dice_.word() >> 40,
            .random_schedule = dice_.percent(30),
            .as_cpp = dice_.percent(25)};
  }

 private:
  static constexpr int kChannels = 1;

  void start() {
    const bool is_plane = dice_.percent(25);
    const bool wide = dice_.percent(15);
    real_ = dice_.percent(50);
    dtype_ = real_ ? (wide ? "float64" : "float32") : (wide ? "complex128" : "complex64");
    extents_ = {dice_.between(1, 4), dice_.between(1, 3), random_length(dice_, is_plane ? 32 : 1100)};
    if (is_plane) extents_.push_back(random_length(dice_, 40));
    axes_ = is_plane ? std::vector<int64_t>{2, 3} : std::vector<int64_t>{2};
    for (const int64_t axis : axes_) lengths_.push_back(extents_[axis]);
    if (!is_plane && extents_.back() < 300 && dice_.percent(20)) extents_.push_back(dice_.between(2, 5));
    shape_ = extents_;
    if (dice_.percent(30)) {
      sizes_["batch"] = dice_.percent(10) ? 0 : extents_[0];
      shape_[0] = "batch";
    }
    spec_["input"] = {{"shape", shape_}, {"dtype", dtype_}};
    if (!real_ && dice_.percent(10)) spec_["input"]["planar"] = true;
  }

  // Pieces of jobs.

  void add(const Json& op) { spec_["ops"].push_back(op); }
  void name_result(const char* name) { spec_["ops"].back()["as"] = name; }
  void read_from(const char* name) { spec_["ops"].back()["from"] = name; }
  void map(const Json& expression) { add({{"op", "map"}, {"expr", expression}}); }
  void declare(const char* name, const Json& shape, const char* dtype) {
    spec_["operands"][name] = {{"shape", shape}, {"dtype", dtype}};
  }
  void keep(const char* name, const Json& keys = Json::object()) { spec_["outputs"][name] = keys; }

  void forward(const char* from) {
    add({{"op", real_ ? "rfft" : "fft"}, {"from", from}, {"axes", axes_}, {"n", lengths_}});
  }
  void inverse() { add({{"op", real_ ? "irfft" : "ifft"}, {"axes", axes_}, {"n", lengths_}}); }

  /// As a linear convolution does.
  void maybe_double_length() {
    if (dice_.percent(40)) lengths_.back() *= 2;
  }
  void crop() {
    if (lengths_.back() != extents_[axes_.back()])
      add({{"op", "slice"}, {"axis", axes_.back()}, {"stop", extents_[axes_.back()]}});
  }

  [[nodiscard]] Json spectrum_shape() const {
    Json shape = shape_;
    shape[axes_.back()] = real_ ? lengths_.back() / 2 + 1 : lengths_.back();
    return shape;
  }

  // Jobs.

  void correlate() {
    Json shape = shape_;
    if (dice_.percent(30)) shape[dice_.between(0, 1)] = 1;
    declare("b", shape, dtype_);
    maybe_double_length();
    forward("b");
    name_result("fb");
    forward("input");
    map(dice_.one_of({"x * conj(fb)", "x * fb", "x * conj(fb) / (1 + abs2(fb))"}));
    inverse();
    if (dice_.percent(30)) add({{"op", "fftshift"}, {"axes", axes_}});
    if (dice_.percent(30)) map("abs(x)");
  }

  void share_spectrum() {
    forward("input");
    if (dice_.percent(25)) add({{"op", "fftshift"}, {"axes", axes_}});
    name_result("f");
    map(dice_.one_of({"abs(x)", "abs2(x)", "real(x)"}));
    name_result("power");
    keep("power", dice_.percent(20) ? Json{{"dtype", "bfloat16"}} : Json::object());
    const bool filters = dice_.percent(40);
    map(filters ? "x / (1 + i2)" : dice_.one_of({"angle(x)", "imag(x)", "x / (1 + power)"}));
    read_from("f");
    if (filters) inverse();
    if (dice_.percent(20)) add({{"op", "transpose"}});
    name_result("other");
    keep("other");
    if (dice_.percent(25)) keep("f");
  }

  /// The filter's spectrum depends on a small operand alone, or on coordinates.
  void convolve_with_taps() {
    Json shape = shape_;
    shape[0] = 1;
    if (dice_.percent(50)) shape[kChannels] = 1;
    shape[axes_.back()] = dice_.spread_between(1, extents_[axes_.back()]);
    declare("taps", shape, real_ ? "float32" : dtype_);
    maybe_double_length();
    map(dice_.one_of({"x", "x", "x * cos(0.1 * i2)", "exp(-i2 / n2)"}));
    read_from("taps");
    name_result("window");
    forward("window");
    name_result("h");
    forward("input");
    map("x * h");
    inverse();
    crop();
  }

  void mix_components() {
    const std::vector<std::string> all{"u", "v", "w"};
    const std::vector<std::string> names(all.begin(), all.begin() + extents_[kChannels]);
    forward("input");
    add({{"op", "unstack"}, {"axis", kChannels}, {"as", names}});
    Json mixed;
    for (int64_t count = dice_.between(1, 3); count > 0; --count) {
      const std::string a = dice_.one_of(names);
      const std::string b = dice_.one_of(names);
      const char* form = dice_.one_of({"{0} * conj({1})", "i1 * {0} - 0.5 * {1}", "1j * {0}", "{0} + {1}"});
      mixed.push_back(fmt::format(fmt::runtime(form), a, b));
    }
    add({{"op", "map"}, {"expr", mixed}, {"axis", kChannels}});
    inverse();
    if (dice_.percent(70)) return;
    const std::vector<const char*> parts{"p", "q", "r"};
    add({{"op", "unstack"}, {"axis", kChannels}});
    for (size_t k = 0; k < mixed.size(); ++k) {
      spec_["ops"].back()["as"].push_back(parts[k]);
      keep(parts[k]);
    }
  }

  void enlarge_result() {
    forward("input");
    const int64_t way = dice_.between(0, 4);
    if (way == 0) {
      // A filter bank.
      Json shape = spectrum_shape();
      shape[0] = 1;
      shape[kChannels] = dice_.between(2, 4);
      declare("bank", shape, "complex64");
      add({{"op", "slice"}, {"axis", kChannels}, {"stop", 1}});
      map("x * bank");
      return inverse();
    }
    if (dice_.percent(60)) inverse();
    if (way == 1)
      return add({{"op", "repeat"},
                  {"pattern", dice_.one_of({"b ... -> b 3 ...", "... -> ... 2", "b c ... -> b (c 2) ..."})}});
    if (way == 2) {
      map(Json::array({"real(x)", "imag(x) + 1"}));
      return add({{"op", "as_complex"}});
    }
    if (way == 3 && real_ && axes_.back() + 1 == std::ssize(extents_) && lengths_.back() % 2 == 0) {
      if (spec_["ops"].size() == 1) inverse();
      add({{"op", "rearrange"}, {"pattern", "... (n two) -> ... n two"}, {"sizes", {{"two", 2}}}});
      return add({{"op", "as_complex"}});
    }
    add({{"op", "pad"},
         {"axis", dice_.between(1, axes_.back())},
         {"before", dice_.between(0, 9)},
         {"after", dice_.between(1, 9)},
         {"mode", dice_.one_of({"constant", "constant", "constant", "reflect", "edge", "wrap"})}});
  }

  /// Before the transform, as a stream joins its history to a new block, or after it.
  void join() {
    const bool first = dice_.percent(50);
    const int64_t axis = dice_.percent(60) ? axes_.back() : kChannels;
    Json shape = shape_;
    const int64_t extra = dice_.spread_between(1, extents_[axis]);
    shape[axis] = extra;
    declare("b", shape, dtype_);
    if (first) {
      add({{"op", "concatenate"},
           {"from", "b"},
           {"axis", axis},
           {"with", Json::array({"input"})},
           {"as", "joined"}});
      if (axis == axes_.back()) lengths_.back() += extra;
      forward("joined");
    } else {
      forward("b");
      name_result("fb");
      forward("input");
      add({{"op", "concatenate"}, {"axis", axis}, {"with", Json::array({"fb"})}});
    }
    if (dice_.percent(50)) inverse();
    if (!first || dice_.percent(60)) return;
    name_result("result");
    keep("result");
    add({{"op", "slice"}, {"from", "joined"}, {"axis", axis}, {"start", -extra}, {"as", "history"}});
    keep("history", {{"overwrites", "b"}});
  }

  void gate() {
    const char* gate_dtype = dice_.one_of({"float16", "float32", dtype_});
    declare("pre", shape_, gate_dtype);
    Json reversed = shape_;
    std::reverse(reversed.begin(), reversed.end());
    const bool transposed = dice_.percent(50);
    declare("post", transposed ? reversed : shape_, gate_dtype);
    if (transposed) add({{"op", "transpose"}, {"from", "post"}, {"as", "turned"}});
    map("x * pre");
    read_from("input");
    name_result("gated");
    if (dice_.percent(75)) {
      maybe_double_length();
      forward("gated");
      map("x / (1 + i2)");
      inverse();
      crop();
    }
    map(fmt::format(fmt::runtime(dice_.one_of({"x * {}", "(x + gated) * {}", "x * {} + input"})),
                    transposed ? "turned" : "post"));
  }

  void accumulate() {
    declare("total", spectrum_shape(), "float32");
    forward("input");
    name_result("f");
    map(dice_.one_of({"total + abs2(x)", "0.9 * total + 0.1 * abs(x)", "max(total, abs(x))"}));
    if (dice_.percent(20)) add({{"op", "flip"}, {"axis", axes_.back()}});
    name_result("sum");
    keep("sum", {{"dtype", "float32"}, {"overwrites", "total"}});
    if (dice_.percent(30)) keep("f");
  }

  /// A window depends on coordinates, and perhaps on the launch too.
  void weigh() {
    const char* window = dice_.one_of({"cos(pi * i2 / n2)", "exp(-i2 / n2) * sqrt(i1 + 1)", "tanh(i2 / n0)",
                                       "cis(0.01 * i2 * i2)", "erf(gain * i2)"});
    if (window[1] == 'r') spec_["scalars"]["gain"] = "float32";
    const bool is_first = window[1] != 'i' && dice_.percent(50);
    if (!is_first) forward("input");
    map(fmt::format("x * {}", window));
    name_result("weighed");
    if (is_first) forward("weighed");
    if (dice_.percent(40)) inverse();
  }

  /// All entries of the first axis read one operand, which the launch may make too large for L2.
  void share_operand() {
    const int64_t length = dice_.one_of({256, 300, 2048});
    sizes_ = {{"rows", dice_.between(1, 3)}};
    spec_["input"] = {{"shape", {dice_.between(2, 3), "rows", length}}, {"dtype", dtype_}};
    declare("maps", {"rows", length}, dtype_);
    map("x * maps");
    if (dice_.percent(50)) add({{"op", "fft"}});
  }

  /// Operands and outputs each have an order in memory of their own.
  void combine_orders() {
    const auto strides_for = [&](const Json& shape) {
      Json strides = shape;
      int64_t span = 1;
      for (const int64_t axis : dice_.permutation(shape.size())) {
        strides[axis] = span;
        span *= shape[axis].is_string() ? extents_[axis] : shape[axis].get<int64_t>();
      }
      return strides;
    };
    const auto declare_strided = [&](const char* name, const Json& shape) {
      declare(name, shape, dice_.one_of({"float16", dtype_}));
      spec_["operands"][name]["strides"] = strides_for(shape);
    };
    const bool transforms = dice_.percent(65);
    const Json shape = transforms ? spectrum_shape() : shape_;
    declare_strided("a", shape_);
    declare_strided("b", shape);
    map("x + a");
    name_result("sum");
    if (transforms) forward("sum");
    map("x * b");
    name_result("product");
    keep("product", {{"strides", strides_for(shape)}});
    if (dice_.percent(40)) return;
    transforms&& dice_.percent(50) ? inverse() : map("abs(x)");
    add({{"op", "transpose"}, {"axes", dice_.permutation(extents_.size())}, {"as", "turned"}});
    keep("turned");
  }

  /// The launch may give the bank no filters, and then only the spectrum has elements.
  void apply_bank() {
    sizes_["filters"] = dice_.between(0, 2);
    Json shape = spectrum_shape();
    shape[0] = 1;
    shape.insert(shape.begin(), "filters");
    declare("bank", shape, "complex64");
    forward("input");
    if (dice_.percent(50)) add({{"op", "flip"}, {"axis", 0}});
    name_result("f");
    map("x * bank");
    if (dice_.percent(60)) add({{"op", "ifft"}, {"axis", axes_.back() + 1}});
    name_result("filtered");
    keep("filtered");
    map("abs(x)");
    read_from("f");
    name_result("size");
    keep("size");
  }

  /// Each field is overwritten by something that depends on both.
  void step_two_fields() {
    declare("velocity", shape_, dtype_);
    forward("input");
    map("-x * i2 / n2");
    inverse();
    map("velocity + 0.1 * x");
    name_result("new_velocity");
    if (dice_.percent(40))
      add({{"op", "roll"}, {"from", "velocity"}, {"axis", dice_.between(0, 2)}, {"shift", 1}});
    map("input + 0.1 * x");
    name_result("new_field");
    keep("new_velocity", {{"overwrites", "velocity"}});
    keep("new_field", {{"overwrites", "input"}});
  }

  reference::Dice dice_;
  Json spec_;
  SizeValues sizes_;
  bool real_ = false;
  const char* dtype_ = nullptr;
  std::vector<int64_t> extents_;
  Json shape_;  ///< The extents as the spec writes them.
  std::vector<int64_t> axes_;
  std::vector<int64_t> lengths_;
};

}  // namespace

std::vector<Trial> random_jobs(int count) {
  std::vector<Trial> trials;
  for (int i = 0; i < count; ++i)
    trials.push_back(JobComposer(reference::random_word(test_seed(), i)).compose());
  return trials;
}

}  // namespace heddle::test
