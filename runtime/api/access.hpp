// The runtime's way into the public classes.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "generator/spec/spec.hpp"
#include "heddle/context.hpp"
#include "runtime/launch/checks.hpp"

namespace heddle::runtime {

using NamedSizes = std::vector<std::pair<std::string, int64_t>>;

struct Access {
  /// Puts arrays and scalars in the spec's order. Throws `invalid_argument` for a missing or unknown name.
  static Bindings bindings(const Arguments& arguments, const spec::Pipeline& pipeline);
  /// The converse, less the workspace.
  static Arguments arguments(const spec::Pipeline& pipeline, const Bindings& bound, const SizeValues& sizes);
  static const NamedSizes& sizes(const Arguments& arguments) { return arguments.sizes_; }
  static size_t workspace_bytes(const Arguments& arguments) { return arguments.workspace_bytes_; }

  static Plan plan(std::shared_ptr<PlanState> state) { return Plan(std::move(state)); }
  static Kernel kernel(std::shared_ptr<const KernelState> state) { return Kernel(std::move(state)); }
  static PlanState& state(const Plan& plan) { return *plan.state_; }
  static ContextState& state(const Context& context) { return *context.state_; }
};

/// The place of an output in the pipeline's list. Throws `invalid_argument` if there is none of that name.
size_t output_index(const spec::Pipeline& pipeline, std::string_view name);
/// Throws `invalid_argument` if the pipeline has several outputs, so that one must be named.
void require_one_output(const spec::Pipeline& pipeline);

/// As `spec::parse`, with the spec's file named in errors.
spec::Spec parse(const Spec& spec, const SizeValues& fixed_sizes = {});
/// Also refuses another kind of spec, and a fixed size that the spec does not have.
spec::Spec parse_pipeline(const Spec& spec, const SizeValues& fixed_sizes);

}  // namespace heddle::runtime
