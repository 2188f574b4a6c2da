// Time steps: every value has one shape, so any may meet any other, and any output may overwrite any array.
// Uniform graphs seldom get there, and it is where kernels must be ordered and memory is shared.
#include <fmt/core.h>

#include "tests/support/composer.hpp"

namespace heddle::test {
namespace {

/// The fields are [batch, side, side], and complex.
class UpdateComposer {
 public:
  explicit UpdateComposer(uint64_t seed) : dice_(seed), side_(dice_.one_of({4, 6, 16, 16, 20, 32})) {}

  Trial compose() {
    Trial trial{.target = dice_.one_of({"sm_90", "sm_86", "tiny", "tiny", "tiny_clusters"}),
                .misalignment = dice_.percent(10) ? 1 : 0,
                .seed = dice_.word() >> 40,
                .random_schedule = dice_.percent(25),
                .as_cpp = dice_.percent(25)};
    const bool is_named = dice_.percent(40);
    const int64_t batch = dice_.between(1, 3);
    if (is_named) trial.sizes["batch"] = batch;
    shape_ = {is_named ? Json("batch") : Json(batch), side_, side_};
    spec_["input"] = field();
    for (int64_t more = dice_.between(0, 2); more > 0; --more)
      spec_["operands"][names_.emplace_back(fmt::format("p{}", more))] = field();
    const std::vector<std::string> arrays = names_;
    for (int64_t links = dice_.between(1, 7); links > 0; --links) add_link();
    add_outputs(arrays);
    trial.spec = spec_.dump();
    return trial;
  }

 private:
  Json field() {
    Json array{{"shape", shape_}, {"dtype", "complex64"}};
    if (dice_.percent(20)) array["strides"] = {side_ * side_, 1, side_};
    if (dice_.percent(8)) array["planar"] = true;
    return array;
  }

  std::string any_name() { return dice_.percent(40) ? names_.back() : dice_.one_of(names_); }

  void add_link() {
    const size_t first = spec_["ops"].size();
    for (const Json& op : propose_link()) spec_["ops"].push_back(op);
    spec_["ops"][first]["from"] = any_name();
    spec_["ops"].back()["as"] = names_.emplace_back(fmt::format("v{}", first));
  }

  /// Ops that together keep the shape.
  std::vector<Json> propose_link() {
    const int64_t axis = dice_.between(1, 2);
    const int64_t cut = dice_.percent(50) ? side_ / 2 : dice_.between(1, side_ - 1);
    const Json axes = dice_.percent(40) ? Json{1, 2} : Json::array({axis});
    const auto one = [](const Json& op) { return std::vector<Json>(1, op); };
    const auto map = [&](const char* form) {
      const std::string a = any_name();
      return Json{{"op", "map"}, {"expr", fmt::format(fmt::runtime(form), a, any_name())}};
    };
    switch (dice_.between(0, 17)) {
      case 0: return one({{"op", "transpose"}, {"axes", {0, 2, 1}}});
      case 1: return one({{"op", "flip"}, {"axis", dice_.between(0, 2)}});
      case 2: return one({{"op", "roll"}, {"axis", dice_.between(0, 2)}, {"shift", cut}});
      case 3:
        return {{{"op", "slice"}, {"axis", axis}, {"start", cut}},
                {{"op", "pad"}, {"axis", axis}, {dice_.one_of({"before", "after"}), cut}}};
      case 4: {
        const std::string head = fmt::format("head{}", spec_["ops"].size());
        return {{{"op", "slice"}, {"axis", axis}, {"stop", cut}, {"as", head}},
                {{"op", "slice"}, {"from", any_name()}, {"axis", axis}, {"start", cut}},
                {{"op", "concatenate"}, {"axis", axis}, {"with", Json::array({head})}}};
      }
      case 5:
        return {{{"op", "as_real"}}, {{"op", "flip"}, {"axis", dice_.between(2, 3)}}, {{"op", "as_complex"}}};
      case 6:
        return {{{"op", "irfft"}, {"axes", axes}, {"norm", "ortho"}},
                {{"op", "rfft"}, {"axes", axes}, {"norm", "ortho"}}};
      case 7: return {{{"op", "slice"}, {"axis", axis}, {"stop", 1}}, map("cis(real(x)) * {}")};
      case 8:
      case 9:
        return one({{"op", "rearrange"},
                    {"pattern", axis == 1 ? "b (p q) w -> b (q p) w" : "b h (p q) -> b h (q p)"},
                    {"sizes", {{"p", dice_.one_of(divisors(side_))}}}});
      case 10:
      case 11:
      case 12:
      case 13: return one({{"op", dice_.one_of({"fft", "ifft"})}, {"axes", axes}, {"norm", "ortho"}});
      default:
        return one(map(dice_.one_of(
            {"x + {}", "x * conj({})", "0.5 * x - {} + {}", "x * cos(i2) + {}", "x / sqrt(1 + abs2({}))"})));
    }
  }

  void add_outputs(const std::vector<std::string>& arrays) {
    std::vector<int64_t> free = dice_.permutation(arrays.size());
    for (size_t k = names_.size(); k-- > 0;) {
      if (k + 1 < names_.size() && !dice_.percent(k < arrays.size() ? 10 : 35)) continue;
      Json& output = spec_["outputs"][names_[k]] = Json::object();
      if (free.empty() || dice_.percent(30)) continue;
      output["overwrites"] = arrays[free.back()];
      free.pop_back();
    }
  }

  reference::Dice dice_;
  int64_t side_;
  Json shape_;
  Json spec_;
  std::vector<std::string> names_{"input"};
};

}  // namespace

std::vector<Trial> random_updates(int count) {
  std::vector<Trial> trials;
  for (int i = 0; i < count; ++i)
    trials.push_back(UpdateComposer(reference::random_word(test_seed(), i)).compose());
  return trials;
}

}  // namespace heddle::test
