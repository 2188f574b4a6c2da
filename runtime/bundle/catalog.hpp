// The bundles that a context knows, by what they hold.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "runtime/bundle/bundle.hpp"

namespace heddle::runtime {

/// Offers a copy of a bundle's bytes to every catalog of this process. They are first read when one is
/// searched.
void embed_bundle(std::string_view bytes);

class Catalog {
 public:
  template <class Entry>
  using Builds = std::vector<std::shared_ptr<const typename Entry::Build>>;

  explicit Catalog(std::function<void(std::string_view)> log) : log_(std::move(log)) {}

  /// An entry whose spec is no longer valid is left out, with a notice.
  void add(Bundle bundle);

  /// The builds that run on a GPU, best first: cubins, the nearest architecture leading, and then PTX.
  Builds<BundledPipeline> find(const spec::Spec& spec, const Target& gpu);
  /// A kernel that was compiled with more specs than `source` has will do.
  Builds<BundledKernel> find(const KernelSource& source, const Target& gpu);

 private:
  /// One build of an entry.
  template <class Entry>
  struct Held {
    std::set<std::string> functions;  ///< The canonical specs that a kernel was compiled with.
    std::shared_ptr<const typename Entry::Build> build;
  };

  void add_embedded();

  std::function<void(std::string_view)> log_;
  std::recursive_mutex mutex_;
  std::multimap<std::string, Held<BundledPipeline>> pipelines_;
  std::multimap<std::string, Held<BundledKernel>> kernels_;
  size_t embedded_seen_ = 0;
};

}  // namespace heddle::runtime
