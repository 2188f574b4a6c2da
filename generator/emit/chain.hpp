// Folding steps into what comes before or after them.
//
// Pulling starts from the elements that a thread wants, walks back through the steps to find what they are
// made of, fetches that, and computes forwards. Pushing starts from the elements that a thread has, and finds
// where they go. Neither knows whether global or shared memory lies at the far end, so the same two functions
// serve a kernel's load, its store, and the gaps between its transforms.
#pragma once

#include "generator/graph/step.hpp"
#include "generator/layout/tiling.hpp"

namespace heddle {

/// Supplies the elements at some sites.
using Fetch = std::function<std::vector<Element>(const std::vector<Site>&)>;

/// The result of `steps` at `sites`.
std::vector<Element> pull(KernelBuilder& kernel, Steps steps, const std::vector<Site>& sites,
                          const Fetch& fetch);

/// The items after `steps`, each of which `can_push`.
std::vector<Item> push(KernelBuilder& kernel, Steps steps, std::vector<Item> items);

/// Pulls through a kernel's load steps from its source.
std::vector<Element> load_through(KernelBuilder& kernel, const KernelPlan& plan,
                                  const std::vector<Site>& sites, ir::CacheHint hint);

/// Pushes through its store steps into its destination.
void store_through(KernelBuilder& kernel, const KernelPlan& plan, std::vector<Item> items,
                   ir::CacheHint hint);

/// Follows an element to the kernel's source or destination, and builds no code.
struct Trace {
  Site site;
  Index byte_offset;
};
Trace trace(const KernelPlan& plan, Side side, const Coordinates& at);

std::vector<Site> sites_of(const std::vector<Item>& items);
std::vector<Element> values_of(const std::vector<Item>& items);
std::vector<Item> make_items(const std::vector<Site>& sites, const std::vector<Element>& values);

}  // namespace heddle
