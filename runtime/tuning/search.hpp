// The search for a problem's fastest schedule. It settles the generator's choices one at a time, in order:
// each round times the candidates that the cost model likes best for one choice, and keeps the winner.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "runtime/measure/testbed.hpp"

namespace heddle::tuning {

struct KernelFigures {
  std::string name;
  double ms = 0;
  int64_t blocks = 0;
  int threads = 0;
  int cluster_blocks = 1;
  int shared_bytes = 0;
  runtime::Resources resources;
};

struct Timing {
  double ms = 0;
  std::vector<KernelFigures> kernels;
};

/// Times the whole and each kernel, on the mounted problem. The whole is replayed as a graph if `by_graph`.
Timing time_program(measure::Testbed& testbed, const runtime::CompiledProgram& compiled,
                    const runtime::LoadedProgram& loaded, int runs, bool by_graph);

/// A program, compiled, with the choices that made it.
struct Build {
  Variant variant = Variant::fast;  ///< The one that a launch with aligned pointers would run.
  std::vector<Choice> choices;
  runtime::CompiledProgram compiled;

  static Build of(const measure::Problem& problem, const Target& target, const std::vector<Answer>& answers,
                  runtime::Compiler& compiler);
  [[nodiscard]] std::vector<Answer> answers() const;
};

struct Attempt {
  size_t choice = 0;
  size_t rank = 0;  ///< By the cost model, from 0.
  Answer answer;
  std::shared_ptr<const Features> features;
  Timing timing;
  std::string failure;  ///< Empty if it was timed, and its result agrees with the first schedule's.
};

using Deadline = std::chrono::steady_clock::time_point;

class Search {
 public:
  /// Starts from a schedule whose result is trusted. The problem must outlive the search.
  Search(const measure::Problem& problem, const Target& target, Build start, size_t candidates_per_choice);

  [[nodiscard]] bool finished() const { return round_.empty(); }
  [[nodiscard]] size_t round_size() const { return round_.size(); }
  /// The present one included. A change of answer may change it.
  [[nodiscard]] int64_t rounds_left() const;
  /// Threads may compile different candidates of the round at once.
  void compile(size_t candidate, runtime::Compiler& compiler);
  /// Checks and times the candidates that were compiled, and sets up the next round. Throws only if the
  /// first schedule fails or the GPU faults.
  void measure_round(measure::Testbed& testbed);

  [[nodiscard]] const Build& best() const { return best_; }
  /// Both are 0 until a round has been measured.
  [[nodiscard]] double start_ms() const { return start_ms_; }
  [[nodiscard]] double best_ms() const { return best_ms_; }
  [[nodiscard]] const std::vector<Attempt>& attempts() const { return attempts_; }

 private:
  struct Candidate {
    Attempt attempt;
    std::optional<Build> build;
  };

  void set_up_round(size_t first_choice);
  void try_out(Candidate& candidate, measure::Testbed& testbed) const;

  const measure::Problem* problem_;
  Target target_;
  size_t candidates_per_choice_;
  Build start_;
  Build best_;
  double start_ms_ = 0;
  double best_ms_ = 0;
  std::vector<Candidate> round_;
  std::vector<Attempt> attempts_;
};

/// Compiles the current rounds of all the searches on all cores, in the cost model's order. After the
/// deadline, it starts only each round's best rival.
void compile_rounds(const std::vector<Search*>& searches, runtime::Compiler& compiler,
                    Deadline deadline = Deadline::max());

}  // namespace heddle::tuning
