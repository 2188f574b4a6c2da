#include "runtime/tuning/search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "heddle/error.hpp"
#include "runtime/compile/spills.hpp"
#include "runtime/parallel.hpp"

namespace heddle::tuning {
namespace {

constexpr int kRuns = 7;
/// Below this, events time the launches rather than the kernels.
constexpr double kGraphBelowMs = 0.05;
/// A candidate must win by more than the noise.
constexpr double kWinningRatio = 0.995;
/// The candidates of a round that no deadline leaves out. With fewer, it would compare nothing.
constexpr size_t kLeaderAndRival = 2;

/// The relative L2 distance within which two schedules agree. Only transforms and sums of floats change with
/// the schedule, and a narrow type after one turns some of their last bits into whole steps.
double agreement_of(const spec::Pipeline& pipeline) {
  double tolerance = 0;
  for (const spec::Op& op : pipeline.ops) {
    if (tolerance == 0 && !reference::adds_floats(op)) continue;
    const DType part = component_of(op.dtype);
    tolerance = std::max(tolerance, part == DType::float64 ? 1e-13 : part == DType::float32 ? 1e-5 : 1e-3);
  }
  return tolerance;
}

bool is_open(const Choice& choice, const measure::Problem& problem) {
  return choice.candidates.size() > 1 && choice.matters.evaluate(problem.sizes()) != 0;
}

}  // namespace

Timing time_program(measure::Testbed& testbed, const runtime::CompiledProgram& compiled,
                    const runtime::LoadedProgram& loaded, int runs, bool by_graph) {
  const std::vector<measure::Work> kernels = testbed.kernels(loaded);
  measure::Stopwatch& stopwatch = testbed.stopwatch();
  const measure::Work whole = measure::in_turn(kernels);
  Timing timing{.ms = by_graph ? stopwatch.graph_ms(whole, runs) : stopwatch.ms(whole, runs)};
  const std::vector<double> parts =
      kernels.size() > 1 ? stopwatch.part_ms(kernels, 3) : std::vector{timing.ms};
  for (size_t i = 0; i < kernels.size(); ++i) {
    const KernelLaunch& launch = compiled.recipe.launches[i];
    timing.kernels.push_back({launch.entry, parts[i], launch.blocks.evaluate(testbed.problem().sizes()),
                              launch.threads, launch.cluster_blocks, launch.shared_bytes,
                              compiled.kernels[launch.kernel]->resources});
  }
  return timing;
}

Build Build::of(const measure::Problem& problem, const Target& target, const std::vector<Answer>& answers,
                runtime::Compiler& compiler) {
  Program suitable = generate_suitable(
      problem.spec(), target,
      [&](Variant tried) {
        return GenerateOptions{tried, answers};
      },
      [&](const Recipe& recipe) { return recipe.accepts(problem.sizes()); });
  auto [program, compiled] = runtime::settle(compiler, problem.spec(), target, std::move(suitable));
  return {program.options.variant, std::move(program.choices), std::move(compiled)};
}

std::vector<Answer> Build::answers() const {
  std::vector<Answer> chosen;
  for (const Choice& choice : choices) chosen.push_back(choice.chosen);
  return chosen;
}

Search::Search(const measure::Problem& problem, const Target& target, Build start,
               size_t candidates_per_choice)
    : problem_(&problem),
      target_(target),
      candidates_per_choice_(candidates_per_choice),
      start_(std::move(start)),
      best_(start_) {
  set_up_round(0);
}

void Search::set_up_round(size_t first_choice) {
  round_.clear();
  for (size_t index = first_choice; index < best_.choices.size() && round_.empty(); ++index) {
    const Choice& choice = best_.choices[index];
    if (!is_open(choice, *problem_)) continue;
    const auto attempt = [&](size_t rank) {
      return Attempt{index, rank, choice.candidates[rank], choice.features[rank]};
    };
    // The schedule that leads so far comes first, to be timed again beside its rivals.
    const size_t leader = std::ranges::find(choice.candidates, choice.chosen) - choice.candidates.begin();
    round_.push_back({attempt(leader), best_});
    for (size_t rank = 0; rank < std::min(choice.candidates.size(), candidates_per_choice_); ++rank) {
      if (rank != leader) round_.push_back({attempt(rank)});
    }
    if (round_.size() == 1) round_.clear();
  }
}

int64_t Search::rounds_left() const {
  if (finished()) return 0;
  return 1 + std::count_if(best_.choices.begin() + round_.front().attempt.choice + 1, best_.choices.end(),
                           [&](const Choice& choice) { return is_open(choice, *problem_); });
}

void Search::compile(size_t candidate, runtime::Compiler& compiler) {
  auto& [attempt, build] = round_.at(candidate);
  if (build) return;
  std::vector<Answer> answers = best_.answers();
  answers.resize(attempt.choice);
  answers.push_back(attempt.answer);
  try {
    build = Build::of(*problem_, target_, answers, compiler);
    if (build->variant != start_.variant || !took_answers(build->choices, answers)) {
      attempt.failure = "it does not suit these sizes";
    }
  } catch (const Error& error) {
    attempt.failure = error.what();
  }
}

void Search::try_out(Candidate& candidate, measure::Testbed& testbed) const {
  Attempt& attempt = candidate.attempt;
  try {
    const runtime::LoadedProgram loaded(candidate.build->compiled);
    testbed.run(loaded);
    for (size_t output = 0; output < problem_->pipeline().outputs.size(); ++output) {
      const double error = testbed.difference_from_kept(output).error;
      if (error <= agreement_of(problem_->pipeline())) continue;
      attempt.failure = fmt::format("its result differs from the first schedule's by {:.2g}", error);
      return;
    }
    attempt.timing =
        time_program(testbed, candidate.build->compiled, loaded, kRuns, start_ms_ < kGraphBelowMs);
  } catch (const Error& error) {
    if (!testbed.healthy())
      throw Error(error.kind(), fmt::format("{}, with '{}'", error.what(), to_string(attempt.answer)));
    attempt.failure = error.what();
  }
}

void Search::measure_round(measure::Testbed& testbed) {
  testbed.mount(*problem_);
  const runtime::LoadedProgram start(start_.compiled);
  testbed.run(start);
  testbed.keep_outputs();
  if (attempts_.empty()) {
    start_ms_ = time_program(testbed, start_.compiled, start, kRuns, false).ms;
    if (start_ms_ < kGraphBelowMs) start_ms_ = time_program(testbed, start_.compiled, start, kRuns, true).ms;
    best_ms_ = start_ms_;
  }

  for (Candidate& candidate : round_) {
    if (!candidate.build && candidate.attempt.failure.empty()) continue;  // Time ran out.
    if (candidate.attempt.failure.empty()) try_out(candidate, testbed);
    const Attempt& attempt = attempts_.emplace_back(candidate.attempt);
    const bool leads = &candidate == &round_.front() || attempt.timing.ms < kWinningRatio * best_ms_;
    if (attempt.failure.empty() && leads) {
      best_ = std::move(*candidate.build);
      best_ms_ = attempt.timing.ms;
    }
  }
  set_up_round(round_.front().attempt.choice + 1);
}

void compile_rounds(const std::vector<Search*>& searches, runtime::Compiler& compiler, Deadline deadline) {
  std::vector<std::pair<size_t, Search*>> jobs;
  for (Search* search : searches) {
    for (size_t candidate = 0; candidate < search->round_size(); ++candidate)
      jobs.emplace_back(candidate, search);
  }
  std::stable_sort(jobs.begin(), jobs.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  runtime::parallel_for(jobs.size(), [&](size_t job) {
    const auto [candidate, search] = jobs[job];
    if (candidate < kLeaderAndRival || Deadline::clock::now() < deadline)
      search->compile(candidate, compiler);
  });
}

}  // namespace heddle::tuning
