// A trial runs one pipeline from its text to its result, on the simulator or the GPU, and judges it: the
// result against the reference, every other byte against what it was, and a second launch against the first.
//
// A trial that fails is printed as one line of JSON. To run it alone, put that line in HEDDLE_TEST_TRIAL and
// run `heddle-tests -tc='replay*'`. HEDDLE_TEST_SEED and HEDDLE_TEST_SCALE change and multiply the random
// trials.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "generator/generate.hpp"
#include "runtime/reference/compare.hpp"
#include "runtime/reference/random.hpp"

namespace heddle::test {

enum class Backend { simulator, gpu };

struct Trial {
  std::string spec;
  SizeValues sizes = {};  ///< Given at launch.
  /// As `target_named` takes it. A GPU gets the plan for these limits or its own, whichever are lower.
  std::string target = "sm_90";
  int misalignment = 0;  ///< Of every pointer, in its own elements.
  uint64_t seed = 1;
  bool any_bits = false;         ///< Inputs hold NaNs, infinities and subnormals too.
  bool generic = false;          ///< Takes the generic variant even if the fast one would do.
  bool random_schedule = false;  ///< Answers each choice with any of its candidates.
  bool as_cpp = false;           ///< A GPU runs the source that `heddle emit` writes.
  bool may_spread = false;       ///< Otherwise even a small launch takes the clusters that large ones do.
  double error_bound = 0;        ///< On the relative L2 error, unless 0.
  std::function<void(reference::HostArray&)> edit_input = {};

  [[nodiscard]] std::string to_json() const;
  static Trial from_json(std::string_view text);
};

struct Outcome {
  std::string failure;               ///< Empty if the trial passed.
  reference::Comparison comparison;  ///< Of a wrong output, or else of that with the most unchecked elements.
};

/// An architecture such as `sm_90`, `portable`, or one of two made-up GPUs whose 4 KiB of shared memory, free
/// launches and cheap relays send small arrays down the paths of large ones: `tiny`, and `tiny_clusters`.
Target target_named(std::string_view name);

/// The program of a spec, for tests that look at a plan without running it.
Program program_of(const std::string& spec, std::string_view target = "sm_90");

/// Never throws: an exception is a failure. `tamper` lets a test of the harness break the program.
Outcome run(const Trial& trial, Backend backend, const std::function<void(Program&)>& tamper = {});

/// Runs the trials on all cores and fails the test case with the shortest of those that fail. It also fails
/// if the reference had no opinion on most of their elements. HEDDLE_TEST_SAMPLE limits how many are run.
void check_all(const std::vector<Trial>& all, Backend backend);

uint64_t test_seed();
/// The count for this backend, scaled by the environment.
int trial_count(Backend backend, int on_simulator, int on_gpu);

}  // namespace heddle::test
