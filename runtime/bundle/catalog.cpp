#include "runtime/bundle/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "cache/bytes.hpp"
#include "runtime/api/access.hpp"
#include "runtime/gpu/function.hpp"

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

/// Neither the file's name nor the order of the specs makes a different kernel.
std::string key_of(const KernelSource& source) {
  std::set<std::string> specs;
  for (const Spec& spec : source.specs) specs.insert(parse(spec).canonical);
  const auto text = std::mem_fn(&cache::Writer::text);
  return cache::Writer()
      .text(source.code)
      .text(source.entry)
      .list(source.options, text)
      .list(specs, text)
      .bytes();
}

std::string key_of(const BundledKernel& entry) { return key_of(entry.source); }
std::string key_of(const BundledPipeline& entry) { return parse(entry.spec, entry.fixed_sizes).canonical; }

bool runs_on(const Platform& platform, const Target& gpu) {
  const bool loads = platform.portable ? platform.arch <= gpu.arch : cubin_runs_on(platform.arch, gpu.arch);
  return loads && platform.shared_bytes <= gpu.block_shared_bytes;
}

template <class Map>
typename Map::mapped_type usable_builds(const Map& entries, const std::string& key, const Target& gpu) {
  const auto found = entries.find(key);
  if (found == entries.end()) return {};
  auto builds = found->second;
  std::erase_if(builds, [&](const auto& build) { return !runs_on(build->platform, gpu); });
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
                                        std::map<std::string, Builds<Entry>>& index) {
    for (Entry& entry : entries) {
      try {
        Builds<Entry>& builds = index[key_of(entry)];
        for (auto& build : entry.builds)
          builds.push_back(std::make_shared<typename Entry::Build>(std::move(build)));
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
  return usable_builds(pipelines_, spec.canonical, gpu);
}

Catalog::Builds<BundledKernel> Catalog::find(const KernelSource& source, const Target& gpu) {
  const std::lock_guard lock(mutex_);
  add_embedded();
  return usable_builds(kernels_, key_of(source), gpu);
}

}  // namespace heddle::runtime
