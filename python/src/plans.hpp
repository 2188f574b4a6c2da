// One spec, planned for each GPU when an array of that GPU first comes, or for the simulator.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "generator/generate.hpp"
#include "runtime/api/access.hpp"

namespace heddle::python {

/// It touches nothing of Python's, so what can be slow is called without the GIL.
class Plans : public std::enable_shared_from_this<Plans> {
 public:
  Plans(Context context, const Spec& spec, const Sizes& sizes, bool simulated);

  [[nodiscard]] const spec::Spec& parsed() const { return parsed_; }
  [[nodiscard]] const spec::Pipeline& pipeline() const { return std::get<spec::Pipeline>(parsed_.body); }
  [[nodiscard]] bool simulated() const { return simulated_; }

  Plan on_device(int device, bool prepare_generic = false);
  void simulate(const Arguments& arguments);

  // A simulated plan answers these for the default architecture.
  int kernel_count(const Sizes& sizes, int device);
  int64_t workspace_bytes(const Sizes& sizes, int device);
  std::string explanation(const Sizes& sizes, int device);

  /// Later calls on that GPU get the schedules that won.
  void tune(const Sizes& sizes, double seconds, int device);

 private:
  /// With the mutex held.
  [[nodiscard]] Plan make(int device) const;
  const Program& program(Variant variant);

  Context context_;
  Spec spec_;
  spec::Spec parsed_;
  bool simulated_;
  std::mutex mutex_;
  std::map<int, Plan> plans_;
  std::set<int> prepared_;  ///< The devices whose plans have their generic variant too.
  std::map<Variant, Program> programs_;
};

/// Whether a call must give this operand: some output depends on it, or overwrites it.
bool is_required(const spec::Pipeline& pipeline, spec::ValueId operand);

/// Binds one of the pipeline's arrays, given where its first element lies in each plane.
void point_at(Arguments& arguments, const spec::Array& array, bool is_output,
              runtime::Bindings::Planes first_elements, const SizeValues& sizes);

}  // namespace heddle::python
