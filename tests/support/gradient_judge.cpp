#include "tests/support/gradient_judge.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "generator/spec/parse.hpp"
#include "tests/support/named_arrays.hpp"

namespace heddle::test {
namespace {

using reference::HostArray;
using reference::Real;

void widen(nlohmann::json& json) {
  const auto* info = std::ranges::find_if(kDTypes, [&](const DTypeInfo& type) { return json == type.name; });
  if (info != kDTypes.end() && !is_integer(info->dtype))
    json = is_complex(info->dtype) ? "complex128" : "float64";
  if (json.is_object()) {
    for (const char* key : {"strides", "offset", "planar", "overwrites", "in_place"}) json.erase(key);
  }
  if (!json.is_structured()) return;
  for (nlohmann::json& item : json) widen(item);
}

/// An inner product of real vectors, and the sum of its terms' magnitudes.
struct Product {
  Real value = 0;
  Real weight = 0;

  void add(const HostArray& a, const HostArray& b) {
    for (int64_t k = 0; k < a.count(); ++k) {
      value += (a.value(k) * std::conj(b.value(k))).real();
      weight += std::abs(a.value(k)) * std::abs(b.value(k));
    }
  }
};

class Judge {
 public:
  explicit Judge(const Trial& trial)
      : trial_(trial), spec_(spec::parse(trial.spec)), pipeline_(std::get<spec::Pipeline>(spec_.body)) {
    for (spec::ValueId array = 0; array < pipeline_.array_count(); ++array)
      add_source(pipeline_.array(array));
    for (const spec::Scalar& scalar : pipeline_.scalars) add_source({scalar.name, {}, scalar.dtype});
    for (const spec::Output& output : pipeline_.outputs) {
      if (is_integer(output.dtype)) continue;
      request_.through.push_back(output.name);
      seeds_[output.name] = random(output);
    }
  }

  Verdict judge(const std::function<void(std::string&)>& tamper) {
    if (request_.of.empty() || request_.through.empty()) return {};
    rewrite::Gradient gradient = rewrite::differentiate(spec_, request_);
    if (tamper) tamper(gradient.text);
    const auto backward = std::get<spec::Pipeline>(spec::parse(gradient.text).body);
    Verdict verdict{.gradient = trial_};
    verdict.gradient.spec = gradient.text;
    verdict.gradient.sizes = sizes_for(backward, trial_.sizes);
    const Product claimed = slope_by(gradient, backward);

    // Differences at two steps disagree at a kink, or where rounding swamps them.
    constexpr Real kStep = 1e-6;
    const Product here = loss_at(1, 0);
    const Real fine = (loss_at(1, kStep).value - loss_at(1, -kStep).value) / (2 * kStep);
    const Real ahead = loss_at(1, 4 * kStep).value;
    const Real behind = loss_at(1, -4 * kStep).value;
    const Real tolerance = 1e-6 * std::abs(fine) + 1e-9 * here.weight;
    const bool is_smooth = std::abs((ahead - behind) / (8 * kStep) - fine) <= tolerance &&
                           std::abs(ahead + behind - 2 * here.value) / (4 * kStep) <= 1e3 * tolerance;
    // Like the frameworks', a gradient is NaN where a 0 meets an infinite slope, as that of a root at 0.
    if (!is_smooth || !std::isfinite(claimed.value)) return verdict;
    // Huge values come of huge integers and quotients, whose steps are so fine that they pass for a slope.
    if (here.weight > 1e12) return verdict;
    verdict.is_judged = std::abs(fine) > 100 * tolerance;
    if (std::abs(claimed.value - fine) > 4 * tolerance + 1e-9 * claimed.weight)
      verdict.failure =
          fmt::format("the gradient gives the slope {}, and differences give {}", claimed.value, fine);
    const Product along = loss_at(0, 1);
    verdict.is_linear = verdict.is_judged && std::abs(along.value - claimed.value) <= 1e-13 * along.weight;
    return verdict;
  }

 private:
  HostArray random(const spec::Array& like) {
    return reference::random_array(like.dtype, reference::evaluate(like.shape, trial_.sizes),
                                   reference::random_word(trial_.seed, drawn_++));
  }

  void add_source(const spec::Array& source) {
    point_[source.name] = random(source);
    if (is_integer(source.dtype)) return;
    request_.of.push_back(source.name);
    direction_[source.name] = random(source);
  }

  [[nodiscard]] Product slope_by(const rewrite::Gradient& gradient, const spec::Pipeline& backward) const {
    NamedArrays given = point_;
    given[gradient.primal] = point_.at("input");
    for (size_t k = 0; k < gradient.seeds.size(); ++k)
      given[gradient.seeds[k]] = seeds_.at(request_.through[k]);
    const NamedArrays results = results_of(backward, given, trial_.sizes);
    Product slope;
    for (size_t k = 0; k < request_.of.size(); ++k) {
      const HostArray& result = results.at(gradient.results[k]);
      const HostArray& direction = direction_.at(request_.of[k]);
      if (result.shape != direction.shape || result.dtype != direction.dtype)
        throw std::logic_error("the gradient of " + request_.of[k] + " has another shape or type");
      slope.add(result, direction);
    }
    return slope;
  }

  /// At so much of the point, and so much of the direction.
  [[nodiscard]] Product loss_at(Real own, Real step) const {
    NamedArrays moved = point_;
    for (const auto& [name, direction] : direction_) {
      for (int64_t k = 0; k < direction.count(); ++k)
        moved[name].set_value(k, own * point_.at(name).value(k) + step * direction.value(k));
    }
    const NamedArrays results = results_of(pipeline_, moved, trial_.sizes);
    Product loss;
    for (const auto& [name, seed] : seeds_) loss.add(results.at(name), seed);
    return loss;
  }

  const Trial& trial_;
  spec::Spec spec_;
  const spec::Pipeline& pipeline_;
  rewrite::GradientRequest request_;
  uint64_t drawn_ = 0;
  NamedArrays point_;
  NamedArrays direction_;
  NamedArrays seeds_;
};

}  // namespace

Trial in_float64(Trial trial) {
  nlohmann::json json = nlohmann::json::parse(trial.spec);
  widen(json);
  json["precision"] = "float64";
  trial.spec = json.dump();
  trial.sizes = sizes_for(std::get<spec::Pipeline>(spec::parse(trial.spec).body), trial.sizes);
  trial.any_bits = false;
  return trial;
}

Verdict judge_gradient(const Trial& trial, const std::function<void(std::string&)>& tamper) {
  try {
    return Judge(trial).judge(tamper);
  } catch (const std::exception& error) {
    return {.failure = error.what()};
  }
}

}  // namespace heddle::test
