#include "runtime/bundle/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "cache/bytes.hpp"
#include "runtime/api/access.hpp"

namespace heddle::runtime {
namespace {

struct Embedded {
  std::mutex mutex;
  std::deque<std::string> bundles;
};

Embedded& embedded() {
  static auto* const all = new Embedded;
  return *all;
}

/// The file's name makes no different kernel.
std::string key_of(const KernelSource& source) {
  return cache::Writer()
      .text(source.code)
      .text(source.entry)
      .list(source.options, std::mem_fn(&cache::Writer::text))
      .bytes();
}

std::string key_of(const BundledKernel& entry) { return key_of(entry.source); }
std::string key_of(const BundledPipeline& entry) { return parse(entry.spec, entry.fixed_sizes).canonical; }

std::set<std::string> functions_of(const KernelSource& source) {
  std::set<std::string> functions;
  for (const Spec& spec : source.specs) functions.insert(parse(spec).canonical);
  return functions;
}

std::set<std::string> functions_of(const BundledKernel& entry) { return functions_of(entry.source); }
std::set<std::string> functions_of(const BundledPipeline&) { return {}; }

bool runs_on(const Platform& platform, const Target& gpu) {
  const bool loads = platform.portable ? platform.arch <= gpu.arch : cubin_runs_on(platform.arch, gpu.arch);
  return loads && platform.shared_bytes <= gpu.block_shared_bytes;
}

template <class Index>
auto usable_builds(const Index& index, const std::string& key, const std::set<std::string>& functions,
                   const Target& gpu) {
  std::vector<decltype(Index::mapped_type::build)> builds;
  for (auto [place, end] = index.equal_range(key); place != end; ++place) {
    const auto& held = place->second;
    if (runs_on(held.build->platform, gpu) && std::ranges::includes(held.functions, functions)) {
      builds.push_back(held.build);
    }
  }
  std::ranges::stable_sort(builds, {}, [](const auto& build) {
    return std::pair(build->platform.portable, -build->platform.arch);
  });
  return builds;
}

}  // namespace

void embed_bundle(std::string_view bytes) {
  const std::lock_guard lock(embedded().mutex);
  embedded().bundles.emplace_back(bytes);
}

void Catalog::add(Bundle bundle) {
  const std::lock_guard lock(mutex_);
  const auto add_all = [&]<class Entry>(std::vector<Entry>& entries,
                                        std::multimap<std::string, Held<Entry>>& index) {
    for (Entry& entry : entries) {
      try {
        const std::string key = key_of(entry);
        const std::set<std::string> functions = functions_of(entry);
        for (auto& build : entry.builds) {
          index.emplace(key,
                        Held<Entry>{functions, std::make_shared<typename Entry::Build>(std::move(build))});
        }
      } catch (const Error& error) {
        log_(fmt::format("bundle: an entry is left out: {}", error.what()));
      }
    }
  };
  add_all(bundle.pipelines, pipelines_);
  add_all(bundle.kernels, kernels_);
}

void Catalog::add_embedded() {
  for (;; ++embedded_seen_) {
    std::unique_lock lock(embedded().mutex);
    if (embedded_seen_ == embedded().bundles.size()) return;
    const std::string_view bytes = embedded().bundles[embedded_seen_];
    lock.unlock();
    add(read_bundle(bytes, "what this program embeds"));
  }
}

Catalog::Builds<BundledPipeline> Catalog::find(const spec::Spec& spec, const Target& gpu) {
  const std::lock_guard lock(mutex_);
  add_embedded();
  return usable_builds(pipelines_, spec.canonical, {}, gpu);
}

Catalog::Builds<BundledKernel> Catalog::find(const KernelSource& source, const Target& gpu) {
  const std::lock_guard lock(mutex_);
  add_embedded();
  return usable_builds(kernels_, key_of(source), functions_of(source), gpu);
}

}  // namespace heddle::runtime
