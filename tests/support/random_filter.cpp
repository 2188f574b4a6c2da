// Uniform chains seldom crop a spectrum and then pad it again, and real jobs do so all the time.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

class FilterComposer {
 public:
  explicit FilterComposer(uint64_t seed) : dice_(seed) {}

  Trial compose() {
    const bool is_plane = dice_.percent(25);
    const bool real = dice_.percent(60);
    const bool wide = dice_.percent(20);
    extents_ = {dice_.between(1, 3), random_length(dice_, is_plane ? 40 : 1100)};
    if (is_plane) extents_.push_back(random_length(dice_, 48));
    axes_ = is_plane ? std::vector<int64_t>{1, 2} : std::vector<int64_t>{1};
    if (!is_plane && dice_.percent(15)) extents_.push_back(dice_.between(2, 5));
    const char* dtype = real ? (wide ? "float64" : "float32") : (wide ? "complex128" : "complex64");
    spec_ = {{"input", {{"shape", extents_}, {"dtype", dtype}}}};

    std::vector<int64_t> lengths = transform(real);
    for (int64_t edits = dice_.one_of({0, 1, 1, 1, 2, 2, 3}); edits > 0; --edits) edit(dice_.one_of(axes_));
    // Another length resamples the signal.
    if (dice_.percent(25)) lengths.back() = random_length(dice_, 2 * lengths.back());
    const char* back = real && dice_.percent(80) ? "irfft" : dice_.one_of({"ifft", "ifft", "ifft", "fft"});
    add({{"op", back}, {"axes", axes_}, {"n", lengths}});
    if (dice_.percent(20)) add({{"op", "slice"}, {"axis", axes_.back()}, {"stop", (lengths.back() + 1) / 2}});

    return {.spec = spec_.dump(),
            .target = dice_.one_of({"sm_90", "sm_90", "sm_90", "sm_75", "sm_86", "tiny", "tiny_clusters"}),
            .seed = dice_.word() >> 40,
            .random_schedule = dice_.percent(30),
            .as_cpp = dice_.percent(25)};
  }

 private:
  void add(const nlohmann::ordered_json& op) { spec_["ops"].push_back(op); }

  /// Returns its lengths.
  std::vector<int64_t> transform(bool real) {
    if (dice_.percent(20)) extents_[axes_.back()] *= 2;
    std::vector<int64_t> lengths;
    for (const int64_t axis : axes_) lengths.push_back(extents_[axis]);
    add({{"op", real ? "rfft" : "fft"}, {"axes", axes_}, {"n", lengths}});
    if (real) extents_[axes_.back()] = lengths.back() / 2 + 1;
    return lengths;
  }

  void edit(int64_t axis) {
    const int64_t bins = extents_[axis];
    const int64_t low = dice_.percent(50) ? 0 : dice_.between(0, bins / 2);
    const int64_t high = dice_.percent(25) ? bins : dice_.between(low + 1, bins);
    const auto crop = [&](int64_t step) {
      add({{"op", "slice"}, {"axis", axis}, {"start", low}, {"stop", high}, {"step", step}});
      extents_[axis] = (high - low + step - 1) / step;
    };
    const auto pad = [&](int64_t before, int64_t after) {
      add({{"op", "pad"}, {"axis", axis}, {"before", before}, {"after", after}});
      if (dice_.percent(15)) spec_["ops"].back()["value"] = 2;
      extents_[axis] += before + after;
    };
    switch (dice_.between(0, 9)) {
      case 0:
      case 1: return crop(dice_.one_of({1, 1, 1, 2}));
      case 2:
      case 3: crop(1); return pad(low, bins - high);
      case 4: return pad(dice_.between(0, 3), dice_.between(0, bins));
      case 5: return add({{"op", dice_.one_of({"fftshift", "ifftshift", "flip"})}, {"axis", axis}});
      case 6: return add({{"op", "roll"}, {"axis", axis}, {"shift", dice_.between(-bins, bins)}});
      case 7: return multiply_by_operand(axis);
      default: break;
    }
    const char* form = dice_.one_of({"where(i{0} < {1}, x, 0)", "x + 1", "x * cis(-2 * pi * i{0} * 0.37)",
                                     "abs2(x)", "x / (1 + i{0} * i{0})", "conj(x)"});
    add({{"op", "map"}, {"expr", fmt::format(fmt::runtime(form), axis, high)}});
  }

  void multiply_by_operand(int64_t axis) {
    const std::string name = fmt::format("h{}", spec_["ops"].size());
    std::vector<int64_t> shape(extents_.size() - axis, 1);
    shape.front() = extents_[axis];
    spec_["operands"][name] = {{"shape", shape}, {"dtype", dice_.one_of({"float32", "complex64"})}};
    add({{"op", "map"}, {"expr", "x * " + name}});
  }

  reference::Dice dice_;
  nlohmann::ordered_json spec_;
  std::vector<int64_t> extents_;
  std::vector<int64_t> axes_;
};

}  // namespace

int64_t random_length(reference::Dice& dice, int64_t most) {
  for (;;) {
    const int64_t length = dice.percent(40)   ? int64_t{1} << dice.between(1, 10)
                           : dice.percent(40) ? dice.one_of({12, 30, 60, 100, 360, 400, 441, 1000})
                           : dice.percent(30) ? dice.one_of({17, 37, 83, 166, 257, 509, 719})
                                              : dice.spread_between(2, most);
    if (length <= most) return length;
  }
}

std::vector<Trial> random_filters(int count) {
  std::vector<Trial> trials;
  for (int i = 0; i < count; ++i)
    trials.push_back(FilterComposer(reference::random_word(test_seed(), i)).compose());
  return trials;
}

}  // namespace heddle::test
