#include "runtime/bundle/precompile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "generator/support/check.hpp"
#include "heddle/error.hpp"
#include "runtime/api/access.hpp"
#include "runtime/parallel.hpp"
#include "runtime/tuning/store.hpp"

namespace heddle::runtime {
namespace {

/// A target, and whether it stands for all the GPUs that have no cubin.
struct Destination {
  Target target;
  bool portable = false;
};

std::vector<Destination> destinations_of(const std::vector<Target>& targets) {
  std::map<int, Target> by_arch;
  for (const Target& target : targets) by_arch.emplace(target.arch, target);
  std::vector<Destination> all;
  all.reserve(by_arch.size() + 1);
  for (const auto& member : by_arch) all.push_back({member.second});
  all.push_back({Target::portable(), true});
  return all;
}

/// The combinations of values for those names that the spec uses.
std::vector<SizeValues> combinations(const Spec& spec, const SizeLists& lists) {
  SizeValues first;
  for (const auto& [name, values] : lists) first[name] = values.at(0);
  std::vector<SizeValues> all(1);
  for (const auto& used : parse(spec, first).fixed_sizes) {
    std::vector<SizeValues> longer;
    for (const SizeValues& sizes : all) {
      for (const int64_t value : lists.at(used.first)) longer.emplace_back(sizes)[used.first] = value;
    }
    all = std::move(longer);
  }
  return all;
}

/// By canonical form, which drops repeats and makes the order of the request immaterial.
std::map<std::string, BundledPipeline> list_pipelines(const PrecompileRequest& request) {
  std::map<std::string, BundledPipeline> pipelines;
  SizeLists unused = request.sizes;
  for (const Spec& spec : request.pipelines) {
    for (const SizeValues& sizes : combinations(spec, request.sizes)) {
      pipelines.emplace(parse_pipeline(spec, sizes).canonical, BundledPipeline{spec, sizes, {}});
      for (const auto& size : sizes) unused.erase(size.first);
    }
  }
  if (!unused.empty()) {
    refuse(fmt::format("no spec has a size '{}'", unused.begin()->first));
  }
  return pipelines;
}

/// Drops what the destination will not load, and the log, which may name files of this machine.
std::shared_ptr<const Binary> trimmed(Binary binary, const Destination& destination, bool keep_ptx) {
  if (!destination.portable && binary.cubin.empty()) {
    refuse(fmt::format("this NVRTC cannot make cubins for sm_{}", binary.arch));
  }
  if (destination.portable) binary.cubin.clear();
  if (!destination.portable && !keep_ptx) binary.ptx.clear();
  binary.warnings.clear();
  return std::make_shared<const Binary>(std::move(binary));
}

BundledPipeline::Build build(Compiler& compiler, const BundledPipeline& entry,
                             const Destination& destination) {
  const spec::Spec spec = parse(entry.spec, entry.fixed_sizes);
  const auto build_variant = [&](Variant variant) {
    if (destination.portable) return compiler.build(spec, destination.target, {.variant = variant});
    return compiler.build(spec, destination.target,
                          compiler.tunings().options_for(spec, variant, destination.target.arch));
  };
  BundledPipeline::Build made{{destination.target.arch, destination.portable},
                              build_variant(Variant::fast),
                              build_variant(Variant::generic)};
  for (CompiledProgram* program : {&made.fast, &made.generic}) {
    for (auto& binary : program->kernels) binary = trimmed(*binary, destination, false);
    for (const auto* launches : {&program->recipe.setup, &program->recipe.launches}) {
      for (const KernelLaunch& launch : *launches) {
        made.platform.shared_bytes = std::max(made.platform.shared_bytes, launch.shared_bytes);
      }
    }
  }
  return made;
}

/// A kernel that needs more than every GPU offers has no portable build: its binary is then null.
BundledKernel::Build build(Compiler& compiler, const BundledKernel& entry, const Destination& destination) {
  BundledKernel::Build made{{destination.target.arch, destination.portable}};
  try {
    made.kernel = compile_user_kernel(compiler, entry.source, destination.target);
  } catch (const Error& error) {
    if (!destination.portable) throw;
    const std::string_view cause = error.what();
    compiler.log(fmt::format("{} gets no PTX for other GPUs: {}", entry.source.entry,
                             cause.substr(0, cause.find(":\n"))));
    return made;
  }
  made.kernel.binary = trimmed(*made.kernel.binary, destination, true);  // The PTX declares the parameters.
  for (const auto& [name, value] : made.kernel.constants) {
    if (name.ends_with("_shared_bytes"))
      made.platform.shared_bytes = std::max(made.platform.shared_bytes, value);
  }
  return made;
}

}  // namespace

Bundle precompile(Compiler& compiler, const PrecompileRequest& request) {
  Bundle bundle;
  for (auto& member : list_pipelines(request)) bundle.pipelines.push_back(std::move(member.second));
  for (const KernelSource& source : request.kernels) {
    for (const Spec& spec : source.specs) parse(spec);
    bundle.kernels.push_back({source, {}});
  }

  const std::vector<Destination> destinations = destinations_of(request.targets);
  std::vector<std::function<void()>> jobs;
  const auto add_jobs = [&](auto& entry) {
    entry.builds.resize(destinations.size());
    for (size_t i = 0; i < destinations.size(); ++i) {
      jobs.emplace_back([&, i] { entry.builds[i] = build(compiler, entry, destinations[i]); });
    }
  };
  std::ranges::for_each(bundle.pipelines, add_jobs);
  std::ranges::for_each(bundle.kernels, add_jobs);

  std::mutex mutex;
  size_t done = 0;
  const auto run = [&](size_t index) {
    jobs[index]();
    const std::lock_guard lock(mutex);
    if (request.progress) request.progress(++done, jobs.size());
  };
  parallel_for(jobs.size(), run, request.threads);
  for (BundledKernel& entry : bundle.kernels) {
    std::erase_if(entry.builds, [](const BundledKernel::Build& made) { return !made.kernel.binary; });
  }
  return bundle;
}

}  // namespace heddle::runtime
