#include "runtime/compile/compiler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/cache.hpp"
#include "generator/choice/answer_json.hpp"
#include "heddle/error.hpp"
#include "runtime/compile/nvrtc.hpp"
#include "runtime/compile/nvrtc_file.hpp"
#include "runtime/compile/spills.hpp"
#include "runtime/parallel.hpp"
#include "runtime/tuning/store.hpp"

namespace heddle::runtime {

const char* generator_hash();  // Written by the build.

namespace {

cache::CacheOptions cache_options(const ContextOptions& options) {
  return {.location = options.memory_only ? std::nullopt : std::optional(cache::locate(options.cache_dir)),
          .shared_folders = options.shared_cache_dirs,
          .disk_limit_bytes = options.disk_limit_bytes,
          .memory_limit_bytes = options.memory_limit_bytes,
          .log = options.log};
}

std::string joined(const std::vector<std::string>& texts) {
  return cache::Writer().list(texts, std::mem_fn(&cache::Writer::text)).bytes();
}

/// It is most of a program's bytes, all of which a plan from the disk must read and checksum.
void drop_spare_ptx(CompiledProgram& program) {
  for (std::shared_ptr<const Binary>& kernel : program.kernels) {
    if (kernel->cubin.empty()) continue;
    Binary lean = *kernel;
    lean.ptx.clear();
    kernel = std::make_shared<const Binary>(std::move(lean));
  }
}

std::string label_of(const spec::Spec& spec, Variant variant, const Target& target) {
  return fmt::format("{} plan of {} for sm_{}", variant == Variant::fast ? "fast" : "generic", spec.name,
                     target.arch);
}

std::string stale_notice(const std::string& label) {
  return fmt::format(
      "tuning: the entry for the {} no longer applies, and is ignored; heddle tune replaces it", label);
}

[[noreturn]] void refuse_nvrtc() { throw Error(ErrorKind::no_compiler, "no NVRTC: " + nvrtc_file().failure); }

}  // namespace

bool has_nvrtc() { return !nvrtc_file().path.empty(); }

void require_nvrtc_for_driver() {
  if (!nvrtc_file().failure.empty()) refuse_nvrtc();
}

cache::Digest binary_key(const Source& source, int arch, std::string_view compiler, int version) {
  return cache::key_of({"binary", std::to_string(version), compiler, std::to_string(arch), source.code,
                        joined(source.options), source.file_name, source.entry});
}

cache::Digest program_key(const spec::Spec& spec, const Target& target, const GenerateOptions& options,
                          std::string_view compiler, std::string_view generator, int version) {
  return cache::key_of({"plan", std::to_string(version), compiler, generator, joined(Source().options),
                        spec.canonical, target.key(), std::to_string(static_cast<int>(options.variant)),
                        to_json_text(options.answers)});
}

Compiler::Compiler(const ContextOptions& options, unsigned threads)
    : cache_(std::make_unique<cache::Cache>(cache_options(options))),
      tunings_(std::make_unique<tuning::Store>(options, [this](std::string_view notice) { log(notice); })),
      may_compile_(options.compile),
      threads_(threads) {}

Compiler::~Compiler() = default;

void Compiler::log(std::string_view message) const { cache_->log(message); }

std::shared_ptr<const std::string> Compiler::obtain(const cache::Digest& key, const std::string& label,
                                                    const std::function<std::string()>& make) {
  if (!has_nvrtc()) refuse_nvrtc();
  if (may_compile_) return cache_->obtain(key, label, make);
  if (auto bytes = cache_->find(key)) return bytes;
  throw Error(ErrorKind::no_compiler,
              fmt::format("compiling is switched off, and no cache holds the {}", label));
}

std::shared_ptr<const Binary> Compiler::compile(const Source& source, int arch) {
  const std::string label = fmt::format("code of {} for sm_{}", source.file_name, arch);
  const NvrtcFile& nvrtc = nvrtc_file();
  const auto bytes = obtain(binary_key(source, arch, nvrtc.identity), label, [&] {
    cache::Writer out;
    write_binary(out, compile_with_nvrtc(source, arch, nvrtc));
    ++kernels_compiled_;
    return out.bytes();
  });
  cache::Reader in(*bytes);
  return read_binary(in);
}

CompiledProgram Compiler::compile(const Program& program, const spec::Spec& spec, int arch,
                                  ir::Notation notation) {
  CompiledProgram compiled{program.recipe, {program.kernels.size(), nullptr}};
  const auto compile_kernel = [&](size_t index) {
    const ir::Function& kernel = program.kernels[index];
    compiled.kernels[index] = compile(
        {.code = ir::print_kernel(kernel, spec.canonical, notation), .file_name = kernel.name + ".cu"}, arch);
  };
  parallel_for(program.kernels.size(), compile_kernel, threads_);
  return compiled;
}

CompiledProgram Compiler::build(const spec::Spec& spec, const Target& target,
                                const GenerateOptions& options) {
  const std::string label = label_of(spec, options.variant, target);
  const auto bytes =
      obtain(program_key(spec, target, options, nvrtc_file().identity, generator_hash()), label, [&] {
        Program program = generate(spec, target, options);
        const bool stale = !took_answers(program.choices, options.answers);
        if (stale) program = generate(spec, target, {.variant = options.variant});
        ++programs_generated_;
        CompiledProgram compiled = settle(*this, spec, target, std::move(program)).compiled;
        if (target.key() != Target::portable().key()) drop_spare_ptx(compiled);
        cache::Writer out;
        out.integer(stale ? 1 : 0);
        write_program(out, compiled);
        return out.bytes();
      });
  cache::Reader in(*bytes);
  if (in.integer() != 0) log(stale_notice(label));
  return read_program(in);
}

GenerateOptions Compiler::tuned_options(const spec::Spec& spec, Variant variant, const Target& target) const {
  GenerateOptions options = tunings_->options_for(spec, variant, target.arch);
  if (!options.answers.empty() && !took_answers(generate(spec, target, options).choices, options.answers)) {
    log(stale_notice(label_of(spec, variant, target)));
    options.answers.clear();
  }
  return options;
}

}  // namespace heddle::runtime
