#include "tests/support/trial.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>

#include "generator/choice/weights.hpp"
#include "generator/spec/graph.hpp"
#include "generator/spec/parse.hpp"
#include "generator/support/check.hpp"
#include "runtime/parallel.hpp"
#include "tests/support/backends.hpp"

namespace heddle::test {
namespace {

using reference::HostArray;
using reference::Memory;

constexpr size_t kFailuresShown = 8;

/// Fills the buffers, and keeps the logical arrays that they then hold.
struct Data {
  Data(const Trial& trial, const spec::Pipeline& pipeline)
      : memory(pipeline, trial.sizes, trial.misalignment) {
    const auto fill = trial.any_bits ? reference::Fill::any_bits : reference::Fill::moderate;
    for (size_t i = 0; i < memory.arrays().size(); ++i) {
      const Memory::Placed& placed = memory.arrays()[i];
      HostArray array = reference::random_array(placed.placement.dtype, placed.placement.shape,
                                                reference::random_word(trial.seed, i), fill);
      if (i == 0 && trial.edit_input) trial.edit_input(array);
      memory.write(placed, array);
      arrays.push_back(memory.read(placed));
    }
    inputs = {.input = reference::source_of(arrays[0]), .sizes = trial.sizes};
    for (size_t i = 1; i < arrays.size(); ++i) inputs.operands.push_back(reference::source_of(arrays[i]));
    for (const spec::Scalar& scalar : pipeline.scalars) {
      const HostArray value = reference::random_array(scalar.dtype, {}, trial.seed + inputs.scalars.size());
      inputs.scalars.emplace_back(value.value(0));
    }
  }

  Memory memory;
  std::vector<HostArray> arrays;
  reference::Inputs inputs;
};

Program choose_program(const Trial& trial, const spec::Spec& spec, const Target& target,
                       const runtime::Bindings& bindings) {
  GenerateOptions options;
  Program program = generate(spec, target, options);
  const Size workspace_bytes = program.recipe.workspace_bytes;
  if (trial.generic || !runtime::accepts(program.recipe, bindings, trial.sizes)) {
    options.variant = Variant::generic;
    program = generate(spec, target, options);
    ensure(program.recipe.workspace_bytes == workspace_bytes, "both variants need the same workspace");
  }
  for (size_t i = 0; trial.random_schedule && i < program.choices.size(); ++i) {
    const std::vector<Answer>& candidates = program.choices[i].candidates;
    options.answers.push_back(candidates.at(reference::random_word(trial.seed, i) % candidates.size()));
    if (options.answers.back() == program.choices[i].chosen) continue;
    Program other = generate(spec, target, options);
    ensure(other.choices.at(i).chosen == options.answers.back(), "a candidate is taken when it is asked for");
    if (!runtime::accepts(other.recipe, bindings, trial.sizes)) break;
    program = std::move(other);
  }
  return program;
}

/// Empty if every output is right.
std::string judge_outputs(const Trial& trial, const spec::Pipeline& pipeline, const Data& data,
                          const Memory& after, reference::Comparison& least_checked) {
  const std::vector<reference::Expected> expected = reference::expect_outputs(pipeline, data.inputs);
  for (size_t k = 0; k < expected.size(); ++k) {
    const reference::Comparison comparison = reference::compare(expected[k], after.read(after.outputs()[k]));
    if (k == 0 || !comparison.passed() || comparison.unchecked > least_checked.unchecked)
      least_checked = comparison;
    const std::string where = pipeline.has_named_outputs ? runtime::describe(pipeline.outputs[k]) + ": " : "";
    if (!comparison.passed()) return where + comparison.summary();
    if (trial.error_bound > 0 && !(comparison.error <= trial.error_bound))
      return fmt::format("{}relative L2 error {:.3g} exceeds {}", where, comparison.error, trial.error_bound);
  }
  return "";
}

/// The outputs start as zeros this time, so one that is left unwritten cannot pass for a NaN twice.
bool repeats(const Launcher& launcher, const spec::Pipeline& pipeline, Memory second, const Memory& first) {
  for (size_t k = 0; k < pipeline.outputs.size(); ++k) {
    const Memory::Placed& placed = first.outputs()[k];
    if (!pipeline.outputs[k].overwrites)
      second.write(placed, HostArray::zeros(placed.placement.dtype, placed.placement.shape));
  }
  launcher(second);
  return std::ranges::all_of(first.outputs(), [&](const Memory::Placed& placed) {
    return second.read(placed) == first.read(placed);
  });
}

void judge(const Trial& trial, const Launcher& launcher, const spec::Pipeline& pipeline, const Data& data,
           Outcome& outcome) {
  Memory first = data.memory;
  launcher(first);
  outcome.failure = judge_outputs(trial, pipeline, data, first, outcome.comparison);
  if (outcome.failure.empty()) outcome.failure = first.stray_write(data.memory).value_or("");
  if (outcome.failure.empty() && spec::repeats_its_bits(pipeline) &&
      !repeats(launcher, pipeline, data.memory, first))
    outcome.failure = "a second launch gave other bits";
}

std::string describe_choices(const Program& program) {
  std::string text;
  for (const Choice& choice : program.choices) text += "\n  chose " + to_string(choice.chosen);
  return text;
}

double from_environment(const char* name, double otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stod(text);
}

}  // namespace

std::string Trial::to_json() const {
  nlohmann::ordered_json json{
      {"spec", nlohmann::ordered_json::parse(spec)}, {"target", target}, {"seed", seed}};
  if (!sizes.empty()) json["sizes"] = sizes;
  if (misalignment != 0) json["misalignment"] = misalignment;
  if (any_bits) json["any_bits"] = true;
  if (generic) json["generic"] = true;
  if (random_schedule) json["random_schedule"] = true;
  if (as_cpp) json["as_cpp"] = true;
  if (may_spread) json["may_spread"] = true;
  if (error_bound > 0) json["error_bound"] = error_bound;
  return json.dump();
}

Trial Trial::from_json(std::string_view text) {
  const auto json = nlohmann::ordered_json::parse(text);
  const Trial defaults;
  return {.spec = json.at("spec").dump(),
          .sizes = json.value("sizes", SizeValues()),
          .target = json.value("target", defaults.target),
          .misalignment = json.value("misalignment", 0),
          .seed = json.value("seed", defaults.seed),
          .any_bits = json.value("any_bits", false),
          .generic = json.value("generic", false),
          .random_schedule = json.value("random_schedule", false),
          .as_cpp = json.value("as_cpp", false),
          .may_spread = json.value("may_spread", false),
          .error_bound = json.value("error_bound", 0.0)};
}

Target target_named(std::string_view name) {
  if (name == "portable") return Target::portable();
  if (name != "tiny" && name != "tiny_clusters") return Target::parse(name);
  Target target = name == "tiny" ? Target::portable() : Target::for_arch(90);
  target.block_shared_bytes = 4096;
  target.processor_shared_bytes = 4 * target.block_shared_bytes;
  target.processors = 2;
  target.few_blocks = 0;
  target.cache_bytes = 192 * 1024;
  static const Weights eager_weights = [] {
    Weights weights = Target::for_arch(90).weights();
    weights.storing.launch = 0;
    weights.relay.share /= 2;
    return weights;
  }();
  target.trial_weights = &eager_weights;
  return target;
}

Program program_of(const std::string& spec, std::string_view target) {
  return generate(spec::parse(spec), target_named(target));
}

Outcome run(const Trial& trial, Backend backend, const std::function<void(Program&)>& tamper) {
  Outcome outcome;
  Program program;
  try {
    const spec::Spec spec = spec::parse(trial.spec);
    const auto& pipeline = std::get<spec::Pipeline>(spec.body);
    const runtime::Footprint footprint = runtime::check_sizes(pipeline, trial.sizes);
    Data data(trial, pipeline);
    runtime::Bindings bindings = data.memory.bindings();
    bindings.scalars = data.inputs.scalars;
    runtime::check_pointers(pipeline, footprint, bindings);

    Target target = target_on(backend, target_named(trial.target));
    if (!trial.may_spread) target.few_blocks = 0;
    program = choose_program(trial, spec, target, bindings);
    if (tamper) tamper(program);
    const Launch launch{spec, program, trial.sizes, data.inputs.scalars,
                        trial.as_cpp ? ir::Notation::cpp : ir::Notation::ptx};
    judge(trial, load(launch, backend), pipeline, data, outcome);
  } catch (const std::exception& error) {
    outcome.failure = error.what();
  }
  if (!outcome.failure.empty()) outcome.failure += describe_choices(program);
  return outcome;
}

void check_all(const std::vector<Trial>& all, Backend backend) {
  const auto most = static_cast<size_t>(from_environment("HEDDLE_TEST_SAMPLE", 1e9));
  std::vector<Trial> trials;
  std::sample(all.begin(), all.end(), std::back_inserter(trials), most, std::mt19937_64(test_seed()));
  std::vector<Outcome> outcomes(trials.size());
  runtime::parallel_for(trials.size(), [&](size_t i) { outcomes[i] = run(trials[i], backend); });

  std::vector<size_t> failures;
  size_t mostly_unchecked = 0;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (!outcomes[i].failure.empty()) failures.push_back(i);
    if (outcomes[i].comparison.unchecked > outcomes[i].comparison.checked) ++mostly_unchecked;
  }
  std::stable_sort(failures.begin(), failures.end(),
                   [&](size_t a, size_t b) { return trials[a].spec.size() < trials[b].spec.size(); });
  for (size_t i = 0; i < std::min(failures.size(), kFailuresShown); ++i) {
    FAIL_CHECK(trials[failures[i]].to_json(), "\n  ", outcomes[failures[i]].failure);
  }
  CHECK_MESSAGE(failures.empty(), failures.size(), " of ", trials.size(), " trials failed");
  CHECK(!trials.empty());
  // A sample is too small to judge that share by.
  if (std::getenv("HEDDLE_TEST_SAMPLE") == nullptr) CHECK(mostly_unchecked <= trials.size() / 10);
}

uint64_t test_seed() { return static_cast<uint64_t>(from_environment("HEDDLE_TEST_SEED", 1)); }

int trial_count(Backend backend, int on_simulator, int on_gpu) {
  const double count =
      (backend == Backend::gpu ? on_gpu : on_simulator) * from_environment("HEDDLE_TEST_SCALE", 1);
  return std::max(1, static_cast<int>(count));
}

}  // namespace heddle::test
