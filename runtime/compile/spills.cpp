#include "runtime/compile/spills.hpp"

#include <algorithm>

#include "runtime/compile/compiler.hpp"
#include "runtime/parallel.hpp"

namespace heddle::runtime {
namespace {

constexpr size_t kMostRivals = 8;
constexpr size_t kRivalsAtOnce = 4;

/// The most of any kernel that the choice is for.
int spill_of(const SettledProgram& made, size_t choice) {
  int bytes = 0;
  for (size_t kernel = 0; kernel < made.compiled.kernels.size(); ++kernel) {
    if (made.program.settled_by[kernel] == choice)
      bytes = std::max(bytes, made.compiled.kernels[kernel]->resources.local_bytes);
  }
  return bytes;
}

}  // namespace

SettledProgram settle(Compiler& compiler, const spec::Spec& spec, const Target& target, Program program) {
  const auto compiled = [&](Program source) {
    CompiledProgram code = compiler.compile(source, spec, target.arch);
    return SettledProgram{std::move(source), std::move(code)};
  };
  SettledProgram best = compiled(std::move(program));
  for (size_t choice = best.program.options.answers.size(); choice < best.program.choices.size(); ++choice) {
    const std::vector<Answer> candidates = best.program.choices[choice].candidates;
    GenerateOptions before{best.program.options.variant};
    for (const Choice& earlier : std::span(best.program.choices).first(choice))
      before.answers.push_back(earlier.chosen);
    const size_t end = std::min(candidates.size(), 1 + kMostRivals);
    for (size_t first = 1; first < end && spill_of(best, choice) > kHarmlessSpillBytes;
         first += kRivalsAtOnce) {
      std::vector<SettledProgram> rivals(std::min(kRivalsAtOnce, end - first));
      const auto make_rival = [&](size_t number) {
        GenerateOptions options = before;
        options.answers.push_back(candidates[first + number]);
        rivals[number] = compiled(generate(spec, target, options));
      };
      parallel_for(rivals.size(), make_rival, compiler.threads());
      for (SettledProgram& rival : rivals) {
        const int spill = spill_of(best, choice);
        if (spill > kHarmlessSpillBytes && 2 * spill_of(rival, choice) <= spill) best = std::move(rival);
      }
    }
  }
  return best;
}

}  // namespace heddle::runtime
