#include "runtime/compile/spills.hpp"

#include <algorithm>
#include <numeric>

#include "generator/cost/features.hpp"
#include "runtime/compile/compiler.hpp"
#include "runtime/parallel.hpp"

namespace heddle::runtime {
namespace {

constexpr size_t kMostRivals = 8;
constexpr size_t kRivalsAtOnce = 4;
/// Beyond this, even a harmless spill decides between candidates whose costs are this close.
constexpr int kSlightSpillBytes = 32;
constexpr double kAlikeCosts = 1.02;

/// The most of any kernel that the choice is for.
int spill_of(const SettledProgram& made, size_t choice) {
  int bytes = 0;
  for (size_t kernel = 0; kernel < made.compiled.kernels.size(); ++kernel) {
    if (made.program.settled_by[kernel] == choice)
      bytes = std::max(bytes, made.compiled.kernels[kernel]->resources.local_bytes);
  }
  return bytes;
}

/// The next candidates, or only those that cost about as much as the first. Where the first is tight, the
/// same schedule with more registers leads them.
std::vector<Answer> rivals_of(const Choice& choice, bool only_alike, const Weights& weights) {
  const auto cost = [&](size_t rank) {
    return cost_of_record(choice.features[rank]->records.front(), weights);
  };
  const auto has_more_registers = [&](size_t rank) {
    const Answer& first = choice.candidates.front();
    const Answer& other = choice.candidates[rank];
    return first.kind == "transform" && other.fields == first.fields &&
           other.figures.at("resident") < first.figures.at("resident");
  };
  std::vector<size_t> ranks(choice.candidates.size() - 1);
  std::iota(ranks.begin(), ranks.end(), 1);
  std::stable_partition(ranks.begin(), ranks.end(), has_more_registers);
  std::vector<Answer> rivals;
  for (const size_t rank : std::span(ranks).first(std::min(ranks.size(), kMostRivals))) {
    if (!only_alike || cost(rank) <= kAlikeCosts * cost(0)) rivals.push_back(choice.candidates[rank]);
  }
  return rivals;
}

}  // namespace

SettledProgram settle(Compiler& compiler, const spec::Spec& spec, const Target& target, Program program) {
  const auto compiled = [&](Program source) {
    CompiledProgram code = compiler.compile(source, spec, target.arch);
    return SettledProgram{std::move(source), std::move(code)};
  };
  SettledProgram best = compiled(std::move(program));
  for (size_t choice = best.program.options.answers.size(); choice < best.program.choices.size(); ++choice) {
    if (spill_of(best, choice) <= kSlightSpillBytes) continue;
    const bool is_harmless = spill_of(best, choice) <= kHarmlessSpillBytes;
    const int enough = is_harmless ? kSlightSpillBytes : kHarmlessSpillBytes;
    const std::vector<Answer> answers =
        rivals_of(best.program.choices[choice], is_harmless, target.weights());
    GenerateOptions before{best.program.options.variant};
    for (const Choice& earlier : std::span(best.program.choices).first(choice))
      before.answers.push_back(earlier.chosen);
    for (size_t first = 0; first < answers.size() && spill_of(best, choice) > enough;
         first += kRivalsAtOnce) {
      std::vector<SettledProgram> rivals(std::min(kRivalsAtOnce, answers.size() - first));
      const auto make_rival = [&](size_t number) {
        GenerateOptions options = before;
        options.answers.push_back(answers[first + number]);
        rivals[number] = compiled(generate(spec, target, options));
      };
      parallel_for(rivals.size(), make_rival, compiler.threads());
      for (SettledProgram& rival : rivals) {
        const int spill = spill_of(best, choice);
        if (spill > enough && spill_of(rival, choice) <= std::max(spill / 2, enough)) best = std::move(rival);
      }
    }
  }
  return best;
}

}  // namespace heddle::runtime
