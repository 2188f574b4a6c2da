// Real data in jobs that do not say so, and real filters that are too long for one trip.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/end_to_end.hpp"
#include "tests/support/planned.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

using Json = nlohmann::ordered_json;

/// Transforms of a batch of lines or planes, with maps between them.
class SpectralJob {
 public:
  SpectralJob(reference::Dice& dice, std::vector<int64_t> lengths, const char* dtype)
      : dice_(dice), lengths_(std::move(lengths)) {
    shape_ = lengths_;
    shape_.insert(shape_.begin(), dice.between(1, 4));
    for (int axis = 1; axis < std::ssize(shape_); ++axis) axes_.push_back(axis);
    if (axes_.size() == 1 && dice.percent(15)) shape_.push_back(dice.between(2, 3));
    std::vector<int64_t> given = shape_;
    if (*dtype != 'c' && dice.percent(25)) given[1] = dice.between(1, given[1] + 3);
    spec_ = {{"input", {{"shape", given}, {"dtype", dtype}}}};
  }

  void add(const Json& op) { spec_["ops"].push_back(op); }
  void map(const std::string& expression) { add({{"op", "map"}, {"expr", expression}}); }

  void output(const std::string& name) { spec_["outputs"][name] = Json::object(); }

  void transform(std::string_view name, const Json& more = Json::object()) {
    Json op{{"op", name},
            {"axes", axes_},
            {"n", lengths_},
            {"norm", dice_.one_of({"backward", "ortho", "forward"})}};
    op.update(more);
    add(op);
    if (name == "rfft") shape_[axes_.back()] = lengths_.back() / 2 + 1;
  }

  /// Returns its name.
  std::string operand(const char* dtype) {
    std::vector<int64_t> shape(shape_.begin() + dice_.between(0, 1), shape_.end());
    for (int64_t& extent : shape) extent = dice_.percent(15) ? 1 : extent;
    std::string name = fmt::format("h{}", spec_["ops"].size());
    spec_["operands"][name] = {{"shape", shape}, {"dtype", dtype}};
    return name;
  }

  /// None of these keeps the symmetry of a real signal's spectrum, but by chance.
  void edit_bins() {
    for (int64_t edits = dice_.between(0, 2); edits > 0; --edits) {
      const char* form = dice_.one_of({"x * cis(0.37 * i{0})", "where(3 * i{0} < n{0}, x, 1j)",
                                       "conj(x) + i{0} / n{0}", "x * x / n{0}", "x + 2j"});
      dice_.percent(50) ? map("x * " + operand(dice_.one_of({"complex64", "complex64", "float32"})))
                        : map(fmt::format(fmt::runtime(form), dice_.one_of(axes_)));
    }
  }

  void crop(int64_t most) {
    add({{"op", "slice"},
         {"axis", axes_.back()},
         {"start", dice_.between(0, most / 4)},
         {"stop", dice_.between(most / 4 + 1, most)}});
  }

  [[nodiscard]] Trial on(const char* target) const {
    return {.spec = spec_.dump(),
            .target = target,
            .seed = dice_.word() >> 40,
            .random_schedule = dice_.percent(25)};
  }

 private:
  reference::Dice& dice_;
  std::vector<int64_t> lengths_;
  std::vector<int64_t> shape_;
  std::vector<int64_t> axes_;
  Json spec_;
};

/// How many of the trials have that in their steps.
int count_lowered_to(const std::vector<Trial>& trials, std::string_view step) {
  return static_cast<int>(std::ranges::count_if(trials, [&](const Trial& trial) {
    return occurrences(Planned(trial.spec, trial.target).after("lower"), step) > 0;
  }));
}

std::vector<Trial> complex_transforms_of_real_data(int count) {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = 0; i < count; ++i) {
    const bool is_plane = dice.percent(40);
    const std::vector<int64_t> lengths = is_plane ? std::vector{dice.between(12, 40), dice.between(20, 50)}
                                                  : std::vector{random_length(dice, 1100)};
    const bool starts_with_bins = i % 5 == 0;
    SpectralJob job(dice, lengths,
                    starts_with_bins ? "complex64" : dice.one_of({"float32", "float32", "float64", "int8"}));
    const auto direction = [&] { return dice.one_of({"fft", "ifft"}); };
    if (!starts_with_bins) job.transform(direction());
    job.edit_bins();
    if (i % 5 < 3) {
      job.transform(direction());
      if (dice.percent(30)) job.crop(lengths.back());
      job.map(dice.one_of({"real(x)", "real(x)", "2 * real(x) + i0", "real(x) * real(x)"}));
    } else {
      job.map(dice.one_of({"abs(x)", "real(x)", "imag(x) + i1"}));
      if (i % 5 == 3) job.crop(lengths.back() / 2 + 1);
    }
    trials.push_back(job.on(dice.one_of({"sm_90", "tiny", "tiny", "tiny_clusters"})));
  }
  return trials;
}

std::vector<Trial> long_real_filters(int count) {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = 0; i < count; ++i) {
    SpectralJob job(dice, {dice.one_of({2048, 4096, 3000, 2205, 3375, 6561, 5000, 16384, 40000})},
                    dice.one_of({"float32", "float32", "float64"}));
    job.transform("rfft", {{"as", "spectrum"}});
    job.edit_bins();
    if (dice.percent(25)) job.map("x * conj(spectrum)");
    job.transform("irfft");
    trials.push_back(job.on(dice.one_of({"tiny", "tiny", "tiny_clusters"})));
  }
  return trials;
}

/// Two long spectra are each filtered on their digits, and wanted in order too, as in the gradient of a
/// filter.
std::vector<Trial> shared_long_spectra(int count) {
  reference::Dice dice(test_seed());
  std::vector<Trial> trials;
  for (int i = 0; i < count; ++i) {
    SpectralJob job(dice, {dice.one_of({2048, 3000, 2205, 5000, 16384})},
                    dice.one_of({"float32", "float64"}));
    for (const std::string name : {"a", "b"}) {
      job.add({{"op", "map"}, {"from", "input"}, {"expr", name == "a" ? "x" : "x * i0 + i1 % 5"}});
      job.transform("rfft", {{"as", name}});
      job.edit_bins();
      job.transform("irfft", {{"as", "filtered_" + name}});
      job.output("filtered_" + name);
    }
    if (dice.percent(25)) job.output("a");
    job.add({{"op", "map"},
             {"from", "a"},
             {"expr", dice.one_of({"x * conj(b)", "x * conj(b)", "abs2(x)", "x + i1"})}});
    if (dice.percent(50)) job.add({{"op", "sum"}, {"axis", 0}, {"keepdims", true}});
    if (dice.percent(25)) job.add({{"op", "flip"}, {"axis", 1}});
    dice.percent(50) ? job.transform("irfft", {{"as", "last"}})
                     : job.add({{"op", "map"}, {"expr", "2 * x"}, {"as", "last"}});
    job.output("last");
    trials.push_back(job.on(dice.one_of({"tiny", "tiny", "tiny_clusters"})));
  }
  return trials;
}

}  // namespace

END_TO_END_TEST("complex transforms of real data, and real parts of complex transforms") {
  check_all(complex_transforms_of_real_data(trial_count(backend, 200, 100)), backend);
}

END_TO_END_TEST("real filters that take several trips") {
  check_all(long_real_filters(trial_count(backend, 40, 40)), backend);
}

END_TO_END_TEST("long real spectra that are filtered, and have other readers too") {
  check_all(shared_long_spectra(trial_count(backend, 24, 24)), backend);
}

TEST_SUITE("passes") {
  TEST_CASE("most of those trials reach the real transforms, and the digits of a spectrum") {
    CHECK(count_lowered_to(complex_transforms_of_real_data(30), "rfft") >= 18);
    CHECK(count_lowered_to(long_real_filters(12), "fold") == 0);
    const auto stores_a_fold = [](const Trial& trial) {
      const Planned planned(trial.spec, trial.target);
      return std::ranges::any_of(planned.plan().launched.kernels, [](const ScheduledKernel& own) {
        return own.kernel.cut == "its bins are folded in memory";
      });
    };
    CHECK(std::ranges::count_if(shared_long_spectra(12), stores_a_fold) >= 3);
  }

  TEST_CASE("a complex transform stays if its imaginary part, or the whole of its spectrum, is wanted") {
    const auto is_halved = [](const char* ops, const char* more = "") {
      return occurrences(Planned(quoted_spec("8, 256", "float32", ops, more)).after("lower"), "rfft") > 0;
    };
    CHECK(is_halved("{'op': 'fft'}, {'op': 'ifft'}, {'op': 'map', 'expr': 'real(x)'}"));
    CHECK(is_halved("{'op': 'fft'}, {'op': 'slice', 'axis': 1, 'stop': 129}"));
    CHECK(!is_halved("{'op': 'fft'}, {'op': 'slice', 'axis': 1, 'stop': 130}"));
    CHECK(!is_halved("{'op': 'fft'}, {'op': 'ifft'}, {'op': 'map', 'expr': 'real(x) + abs(x)'}"));
    CHECK(!is_halved("{'op': 'fft', 'as': 'a'}, {'op': 'slice', 'axis': 1, 'stop': 9, 'as': 'b'}",
                     "'outputs': {'a': {}, 'b': {}}"));
  }

  TEST_CASE("a long real convolution takes three trips, and its filter is put in order once") {
    const auto planned = [](const char* more) {
      return quoted_spec(
          "16, 1048576", "float32", "{'op': 'rfft'}, {'op': 'map', 'expr': 'x * h'}, {'op': 'irfft'}",
          fmt::format("'operands': {{'h': {{'shape': [524289], 'dtype': 'complex64'}}}}{}", more));
    };
    const Planned roomy(planned(""));
    REQUIRE(roomy.kernel_count() == 4);
    CHECK(!roomy.kernel(0).has_transforms());
    CHECK(Planned(planned(", 'workspace_limit': 0")).kernel_count() == 3);
  }
}

}  // namespace heddle::test
