// A spec and what the passes make of it, for the tests of each pass.
#pragma once

#include "generator/passes.hpp"
#include "runtime/simulator/counters.hpp"
#include "tests/support/trial.hpp"

namespace heddle::test {

/// As `pipeline_of`, with ' for ".
std::string quoted_spec(std::string_view shape, std::string_view dtype, std::string_view ops,
                        std::string_view more = "");

/// How often `part` occurs in `text`.
int occurrences(std::string_view text, std::string_view part);

class Planned {
 public:
  explicit Planned(const std::string& spec, std::string_view target = "sm_90",
                   const GenerateOptions& options = {});
  /// The plan borrows from the spec.
  Planned(const Planned&) = delete;
  Planned& operator=(const Planned&) = delete;

  /// As `heddle explain --passes` shows it.
  [[nodiscard]] const std::string& after(std::string_view pass) const;
  [[nodiscard]] const PipelinePlan& plan() const { return plan_; }
  [[nodiscard]] size_t kernel_count() const { return plan_.launched.kernels.size(); }
  /// Of a kernel and its twins, a launch runs one.
  [[nodiscard]] size_t launch_count() const {
    return std::ranges::count_if(plan_.launched.kernels,
                                 [](const auto& made) { return !made.kernel.twin_of; });
  }
  [[nodiscard]] const FusedKernel& kernel(size_t number = 0) const {
    return plan_.launched.kernels.at(number).kernel;
  }
  [[nodiscard]] int64_t workspace_bytes(const SizeValues& sizes = {}) const {
    return plan_.recipe.workspace_bytes.evaluate(sizes);
  }
  [[nodiscard]] Program program() const;
  /// The simulator's counts for a few blocks of each launch.
  [[nodiscard]] std::vector<sim::Counters> sample(const SizeValues& sizes = {}) const;

 private:
  spec::Spec spec_;
  Target target_;
  std::vector<PassResult> results_;
  PipelinePlan plan_;
};

}  // namespace heddle::test
