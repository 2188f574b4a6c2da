#include <fmt/core.h>

#include "cache/bytes.hpp"
#include "cache/files.hpp"
#include "runtime/api/context_state.hpp"
#include "runtime/tuning/store.hpp"
#include "runtime/tuning/tuner.hpp"

namespace heddle {
namespace runtime {
namespace {

/// The driver keeps more for a module than its code, and does not say how much.
constexpr size_t kModuleAllowance = 1 << 20;

std::string shown_path(const std::string& path) { return path.empty() ? "SPEC" : path; }

/// Runs `make`, adding to the lack of a compiler the command that would make up for it.
template <class Make>
auto advising(const std::string& operands, const Target& target, Make make) {
  try {
    require_nvrtc_for_driver();
    return make();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::no_compiler) throw;
    throw Error(error.kind(),
                fmt::format("{}. To run without a compiler, load the bundle from: heddle precompile "
                            "{} --arch sm_{} -o FILE",
                            error.what(), operands, target.arch));
  }
}

void note_if_portable(const Log& log, const Platform& platform, const std::string& name,
                      const Target& target) {
  if (!platform.portable) return;
  log(fmt::format("bundle: {} has no cubin for sm_{}, so the driver compiles its portable PTX", name,
                  target.arch));
}

}  // namespace

ContextState::ContextState(const ContextOptions& options)
    : compiler_(std::make_shared<Compiler>(options)),
      catalog_(log()),
      plans_(options.memory_limit_bytes),
      kernels_(options.memory_limit_bytes) {}

Log ContextState::log() const {
  return [compiler = compiler_](std::string_view message) { compiler->log(message); };
}

std::vector<ProgramSource> ContextState::sources_for(const spec::Spec& spec, const std::string& path,
                                                     const Device& device) {
  const Target target = device.target();
  std::vector<ProgramSource> sources;
  for (const auto& build : catalog_.find(spec, target)) {
    sources.emplace_back([build, notify = log(), name = spec.name, target](Variant variant) {
      if (variant == Variant::generic) return build->generic;
      note_if_portable(notify, build->platform, name, target);
      return build->fast;
    });
  }
  std::string operands = shown_path(path);
  for (const auto& [name, value] : spec.fixed_sizes) operands += fmt::format(" --set {}={}", name, value);
  for (const Target& wanted : {target, target.without_clusters()}) {
    sources.emplace_back(
        [compiler = compiler_, spec, wanted, operands, gpu = device.name()](Variant variant) {
          const GenerateOptions options = compiler->tunings().options_for(spec, variant, wanted.arch, gpu);
          return advising(operands, wanted, [&] { return compiler->build(spec, wanted, options); });
        });
  }
  return sources;
}

std::shared_ptr<PlanState> ContextState::plan(const Spec& spec, const PlanOptions& options) {
  // A wrong spec is the caller's first concern, even on a machine with no GPU.
  if (!has_gpu()) parse_pipeline(spec, options.sizes);
  const std::shared_ptr<Device> device =
      options.device == -1 ? Device::current() : Device::primary(options.device);
  cache::Writer key;
  key.integer(static_cast<int64_t>(device->id()))
      .integer(options.tuning_seconds > 0 ? 1 : 0)
      .text(spec.text());
  for (const auto& [name, value] : options.sizes) key.text(name).integer(value);

  std::shared_ptr<PlanState> plan = plans_.find(key.bytes());
  if (!plan) {
    const spec::Spec parsed = parse_pipeline(spec, options.sizes);
    if (options.tuning_seconds > 0 && catalog_.find(parsed, device->target()).empty() &&
        tuning::tune_if_new(parsed, options, *compiler_, device))
      plans_.clear();  // They may hold this spec, in any spelling, with its default schedules.
    plan = std::make_shared<PlanState>(parsed, sources_for(parsed, spec.path(), *device), device, log());
    // Room is set aside for a generic variant of the same size.
    plans_.insert(key.bytes(), plan, kModuleAllowance + 2 * plan->fast().device_bytes() + key.bytes().size());
  }
  if (options.prepare_generic) plan->prepare_generic();
  return plan;
}

void ContextState::add(Bundle bundle) {
  catalog_.add(std::move(bundle));
  // A plan that is remembered knows only the bundles that there were when it was made.
  plans_.clear();
}

std::vector<std::function<CompiledKernel()>> ContextState::sources_for(const KernelSource& source,
                                                                       const Target& target) {
  std::vector<std::function<CompiledKernel()>> sources;
  for (const auto& build : catalog_.find(source, target)) {
    sources.emplace_back([this, build, &source, target] {
      note_if_portable(log(), build->platform, source.entry, target);
      return build->kernel;
    });
  }
  std::string operands = fmt::format("--kernel '{}={}'", source.file_name, source.entry);
  for (const Spec& spec : source.specs) operands += " " + shown_path(spec.path());
  for (const std::string& option : source.options) operands += " --kernel-option=" + option;
  sources.emplace_back([this, operands, &source, target] {
    return advising(operands, target, [&] { return compile_user_kernel(*compiler_, source, target); });
  });
  return sources;
}

std::shared_ptr<const KernelState> ContextState::kernel(const KernelSource& source) {
  const std::shared_ptr<Device> device = Device::current();
  cache::Writer key;
  key.integer(static_cast<int64_t>(device->id())).text(source.code).text(source.entry);
  key.list(source.options, std::mem_fn(&cache::Writer::text));
  for (const Spec& spec : source.specs) key.text(spec.text());

  if (auto kernel = kernels_.find(key.bytes())) return kernel;
  auto sources = sources_for(source, device->target());
  return load_first(sources, log(), [&](const std::function<CompiledKernel()>& obtain) {
    const CompiledKernel compiled = obtain();
    auto kernel = std::make_shared<const KernelState>(source.entry, compiled, device);
    kernels_.insert(key.bytes(), kernel,
                    kModuleAllowance + compiled.binary->cubin.size() + key.bytes().size());
    return kernel;
  });
}

}  // namespace runtime

Context::Context(const ContextOptions& options) : state_(std::make_shared<runtime::ContextState>(options)) {}

Plan Context::plan(const Spec& spec, const PlanOptions& options) const {
  return runtime::Access::plan(state_->plan(spec, options));
}

Kernel Context::kernel(const KernelSource& source) const {
  return runtime::Access::kernel(state_->kernel(source));
}

void Context::load_bundle(const std::string& path) {
  state_->add(runtime::read_bundle(cache::read_file(path), path));
}

void Context::load_bundle(std::span<const std::byte> bytes) {
  const std::string_view view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  state_->add(runtime::read_bundle(view, "the given memory"));
}

Statistics Context::statistics() const { return state_->compiler().statistics(); }

}  // namespace heddle
