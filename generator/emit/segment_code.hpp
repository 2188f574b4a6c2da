// Builds the steps of a segment that pulls or pushes.
//
// First the sites are found: forwards along a push's spine, and backwards from there or from a pull's edge.
// Whoever drives the segment then supplies its sources and recalls at their sites, from global memory, shared
// memory or registers, and the other steps are computed in order.
#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"
#include "generator/fuse/kernel.hpp"

namespace heddle {

class SegmentCode {
 public:
  SegmentCode(KernelBuilder& builder, const FusedKernel& kernel, size_t segment, std::vector<Site> at_edge);

  /// The elements of a step that are worked out, in its own coordinates.
  [[nodiscard]] const std::vector<Site>& sites(StepId step) const { return wanted_of(step).sites; }
  /// For each of those, which of the edge's it serves.
  [[nodiscard]] const std::vector<size_t>& slots(StepId step) const { return wanted_of(step).slots; }
  [[nodiscard]] const std::vector<Element>& values(StepId step) const {
    return values_[step - segment_.begin];
  }

  /// The sites of a source, once the indices in them are known. Earlier sources must have been supplied.
  const std::vector<Site>& sites_to_load(StepId source);
  void supply(StepId step, std::vector<Element> values) {
    values_[step - segment_.begin] = std::move(values);
  }
  void compute();

 private:
  struct Wanted {
    std::vector<Site> sites;
    std::vector<size_t> slots;
  };

  [[nodiscard]] const Wanted& wanted_of(StepId step) const { return *wanted_[step - segment_.begin]; }
  [[nodiscard]] bool is_pushed(StepId step) const;
  [[nodiscard]] Wanted forwards(const Step& step, const Wanted& before) const;
  [[nodiscard]] Wanted backwards(StepId id, const Wanted& after) const;
  [[nodiscard]] Wanted terms(StepId reduction, const Wanted& results) const;
  [[nodiscard]] std::vector<Element> gather(StepId reduction) const;
  /// With the steps that it is made of, unless it is known.
  void compute(StepId id);
  void bind_indices(StepId id);
  std::vector<Element> push(StepId id, StepId input);
  std::vector<Element> pull(StepId id);

  KernelBuilder& builder_;
  Steps steps_;
  const Segment& segment_;
  // For each of the segment's steps. Pointwise ones share their sites with their inputs.
  std::vector<std::shared_ptr<const Wanted>> wanted_;
  std::vector<std::vector<Element>> values_;
  std::vector<bool> is_computed_;
};

/// What a remap with plain rows stores at those sites of its domain, given the source's values for them.
std::vector<Element> compute_remap(KernelBuilder& builder, const FusedKernel& kernel,
                                   const std::vector<Site>& sites, std::vector<Element> values);

}  // namespace heddle
