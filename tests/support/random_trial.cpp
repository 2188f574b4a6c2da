#include "tests/support/random_trial.hpp"

#include "tests/support/composer.hpp"

namespace heddle::test {
namespace {

class ChainComposer : Composer {
 public:
  ChainComposer(uint64_t seed, const Mix& mix) : Composer(seed, mix) {}

  Trial compose() {
    start();
    const int64_t ops = dice_.between(mix_.transforms > 0 ? 1 : 0, mix_.most_ops);
    const int64_t sure_transform = mix_.transforms == 0 ? -1
                                   : mix_.length > 0    ? 0
                                                        : dice_.between(0, ops - 1);
    for (int64_t i = 0; i < ops; ++i) {
      const bool transform = i == sure_transform || (transforms_ + 1 < mix_.transforms && dice_.percent(35));
      const bool arithmetic = dice_.percent(mix_.arithmetic_percent);
      for (int attempt = 0; attempt < kAttempts; ++attempt) {
        Json spec = spec_;
        const Json op = transform    ? propose_transform()
                        : arithmetic ? propose_arithmetic(spec)
                                     : propose_view();
        spec["ops"].push_back(op);
        if (adopt(spec)) break;
      }
      if (transform && i != sure_transform) ++transforms_;
    }
    finish();
    seal();
    return trial_;
  }

 private:
  void finish() {
    Json spec = spec_;
    if (dice_.percent(15)) {
      spec["output"]["dtype"] = name_of(any_dtype());
      adopt(spec);
    }
    spec = spec_;
    if (dice_.percent(30)) spec["output"].update(random_layout(extents_, false));
    const bool in_place = dice_.percent(15);
    if (in_place) spec["in_place"] = true;
    if (in_place ? spec["input"].contains("planar") : is_complex(dtype_) && dice_.percent(15)) {
      spec["output"]["planar"] = true;
    }
    adopt(spec);
  }

  int transforms_ = 0;
};

}  // namespace

Trial random_trial(uint64_t seed, const Mix& mix) { return ChainComposer(seed, mix).compose(); }

std::vector<Trial> random_trials(int count, const Mix& mix) {
  std::vector<Trial> trials;
  trials.reserve(count);
  for (int i = 0; i < count; ++i) trials.push_back(random_trial(reference::random_word(test_seed(), i), mix));
  return trials;
}

}  // namespace heddle::test
