#include "tools/refit/refit.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <filesystem>

#include "cache/files.hpp"
#include "generator/support/check.hpp"
#include "tools/refit/fit.hpp"

namespace heddle::refit {
namespace {

/// One case in so many is held out of the fit, to judge it by.
constexpr size_t kHeldOutEvery = 4;
constexpr size_t kFolds = 3;
/// They are tried from the stiffest down, and a looser one must leave less than a share of the regret.
constexpr std::array kStiffnesses{30.0, 10.0, 3.0, 1.0};
constexpr double kWinningShare = 0.9;

struct Split {
  Rankings fitted;
  Rankings held_out;
};

/// Holds out every `count`th case, from number `first` on. A case's rankings are alike, so they stay
/// together.
Split split_cases(const Rankings& rankings, size_t first, size_t count) {
  std::map<std::string, size_t> numbers;
  Split split;
  for (const Ranking& ranking : rankings) {
    const size_t number = numbers.try_emplace(ranking.case_name, numbers.size()).first->second;
    (number % count == first ? split.held_out : split.fitted).push_back(ranking);
  }
  return split;
}

/// The regret on each of some parts of the rankings, when the fit is to the others.
double crossed_regret(const Rankings& rankings, const Weights& start, double stiffness) {
  double logs = 0;
  for (size_t fold = 0; fold < kFolds; ++fold) {
    const auto [fitted, held_out] = split_cases(rankings, fold, kFolds);
    logs += std::log1p(regret(held_out, fit_weights(fitted, start, stiffness))) *
            static_cast<double>(held_out.size());
  }
  return std::expm1(logs / static_cast<double>(rankings.size()));
}

/// It is empty if no fit does better than `start` on cases that it has not seen.
std::optional<double> best_stiffness(const Rankings& rankings, const Weights& start) {
  std::optional<double> best;
  double least = regret(rankings, start);
  for (const double stiffness : kStiffnesses) {
    const double crossed = crossed_regret(rankings, start, stiffness);
    if (crossed < kWinningShare * least) std::tie(best, least) = std::pair(stiffness, crossed);
  }
  return best;
}

std::string regret_cells(const Rankings& rankings, const Weights& before, const Weights& after) {
  if (rankings.empty()) return fmt::format("{:>9} {:>7} {:>7}", 0, "-", "-");
  return fmt::format("{:>9} {:>6.2f}% {:>6.2f}%", rankings.size(), 100 * regret(rankings, before),
                     100 * regret(rankings, after));
}

}  // namespace

Weights read_weights_file(const std::string& path) {
  const std::string text = cache::read_file(path);
  try {
    return parse_weights(text);
  } catch (const Error& error) {
    refuse(fmt::format("cannot use {}: {}", path, error.what()));
  }
}

std::string refit_files(const std::vector<std::string>& result_paths, const std::optional<Weights>& start,
                        const std::string& output) {
  for (const std::string& path : result_paths) {
    if (std::error_code ignored; std::filesystem::equivalent(path, output, ignored))
      refuse(fmt::format("the weights would replace the results in {}", path));
  }
  const Results results = read_results(result_paths);
  const Weights before = start.value_or(shipped_weights(results.arch));
  Weights after = before;
  std::string table = fmt::format(
      "Regret on {} (sm_{})\n{:<8}{:>9} {:>7} {:>7}{:>11} {:>7} {:>7}  stiffness\n", results.device,
      results.arch, "model", "fitted", "before", "after", "held out", "before", "after");
  for (const auto& [model, rankings] : results.by_model) {
    const auto [fitted, held_out] = split_cases(rankings, kHeldOutEvery - 1, kHeldOutEvery);
    const std::optional<double> stiffness = best_stiffness(fitted, before);
    if (stiffness) after = fit_weights(fitted, after, *stiffness);
    table += fmt::format("{:<8}{}  {}  {}\n", model, regret_cells(fitted, before, after),
                         regret_cells(held_out, before, after),
                         stiffness ? fmt::format("{}", *stiffness) : "left as it is");
  }
  cache::replace_file(output, print_weights(after, results.device));
  return table;
}

}  // namespace heddle::refit
