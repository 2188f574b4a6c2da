// heddle precompile
#include "runtime/bundle/precompile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <memory>

#include "generator/spec/text.hpp"
#include "runtime/api/access.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/options.hpp"

namespace heddle::cli {
namespace {

struct PrecompileOptions {
  std::vector<std::string> paths;
  std::vector<std::string> archs;
  std::vector<std::string> assignments;
  std::vector<std::string> kernels;
  std::vector<std::string> kernel_options;
  std::string output;
  std::string embedding;
  int threads = 0;
};

runtime::SizeLists read_size_lists(const std::vector<std::string>& assignments) {
  runtime::SizeLists lists;
  for (const std::string& assignment : assignments) {
    const auto [name, list] = read_assignment("--set", assignment, "VALUE,VALUE,...");
    for (const std::string& item : split_at_commas(list)) {
      const std::optional<int64_t> value = read_integer(item);
      if (!value) refuse(fmt::format("--set {}: '{}' is no 64-bit integer", assignment, item));
      lists[name].push_back(*value);
    }
  }
  return lists;
}

/// A folder stands for its `.json` files. As in the shell, hidden ones are left out: editors and macOS leave
/// files such as `._a.json` beside the real ones.
std::vector<std::string> spec_files_at(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) return {path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (entry.path().extension() == ".json" && !hidden && !entry.is_directory())
      files.push_back(entry.path());
  }
  if (files.empty()) refuse(fmt::format("the folder '{}' holds no .json file", path));
  std::ranges::sort(files);
  return files;
}

/// From `FILE=ENTRY`.
std::string kernel_file_of(const std::string& option) {
  const size_t equals = option.rfind('=');
  if (equals == 0 || equals == std::string::npos)
    refuse(fmt::format("--kernel {}: expected FILE=ENTRY", option));
  return option.substr(0, equals);
}

KernelSource read_kernel_source(const std::string& option, const Console& console) {
  const std::string path = kernel_file_of(option);
  return {.code = read_file(path, console),
          .entry = option.substr(path.size() + 1),
          .file_name = std::filesystem::path(path).filename()};
}

std::vector<std::string> files_read(const PrecompileOptions& options) {
  std::vector<std::string> files;
  for (const std::string& path : options.paths)
    std::ranges::copy(spec_files_at(path), std::back_inserter(files));
  std::ranges::transform(options.kernels, std::back_inserter(files), kernel_file_of);
  return files;
}

runtime::PrecompileRequest read_request(const PrecompileOptions& options, const Console& console) {
  if (options.threads < 0) refuse("-j takes a number of threads");
  runtime::PrecompileRequest request{.sizes = read_size_lists(options.assignments),
                                     .threads = static_cast<unsigned>(options.threads)};
  for (const std::string& list : options.archs) {
    for (const std::string& arch : split_at_commas(list)) request.targets.push_back(Target::parse(arch));
  }
  SizeValues some_sizes;
  for (const auto& [name, values] : request.sizes) some_sizes[name] = values.front();

  std::vector<Spec> functions;
  for (const std::string& path : options.paths) {
    for (const std::string& file : spec_files_at(path)) {
      const Spec spec = file == "-" ? Spec::from_text(SpecFile(file, console).text()) : Spec::from_file(file);
      const bool is_pipeline = std::holds_alternative<spec::Pipeline>(runtime::parse(spec, some_sizes).body);
      (is_pipeline ? request.pipelines : functions).push_back(spec);
      if (!is_pipeline && options.kernels.empty()) {
        console.message(
            fmt::format("{} is left out: a device function needs a --kernel that calls it", file));
      }
    }
  }
  for (const std::string& option : options.kernels) {
    KernelSource& source = request.kernels.emplace_back(read_kernel_source(option, console));
    source.specs = functions;
    source.options = options.kernel_options;
  }
  if (request.pipelines.empty() && request.kernels.empty()) refuse("give a pipeline's spec, or a --kernel");
  return request;
}

Status make_bundle(const PrecompileOptions& options, const Console& console) {
  if (options.output == "-" && console.out_is_terminal) refuse("a bundle is not text: name a file with -o");
  if (!options.embedding.empty() && is_same_file(options.output, options.embedding))
    refuse("-o and --embed name the same file");
  runtime::PrecompileRequest request = read_request(options, console);
  const std::vector<std::string> inputs = files_read(options);
  check_output(options.output, inputs);
  if (!options.embedding.empty()) check_output(options.embedding, inputs);

  const runtime::Bundle bundle = [&] {
    Progress progress(console, "compiling");
    request.progress = [&](size_t done, size_t total) {
      progress.update(fmt::format("compiled {} of {}", done, total));
    };
    // With -j, the builds take all the threads that are allowed, so each compiles its kernels in turn.
    runtime::Compiler compiler(context_options(console), request.threads > 0 ? 1 : 0);
    return runtime::precompile(compiler, request);
  }();
  const std::string bytes = runtime::write_bundle(bundle);
  if (!options.embedding.empty()) write_file(options.embedding, runtime::embedding_source(bytes), console);
  write_file(options.output, bytes, console);
  console.message(fmt::format("{}: {} and {} in {} bytes", options.output,
                              spec::counted(std::ssize(bundle.pipelines), "pipeline"),
                              spec::counted(std::ssize(bundle.kernels), "kernel"), bytes.size()));
  return kDone;
}

}  // namespace

Command precompile_command() {
  const auto options = std::make_shared<PrecompileOptions>();
  return {.name = "precompile",
          .summary = "Compile specs into a bundle that runs with no compiler; needs no GPU",
          .examples = {"heddle precompile fft.json --set n=256,512 --arch sm_80,sm_90 -o app.bundle",
                       "heddle precompile specs/ --arch sm_90 -o app.bundle --embed app_bundle.cpp",
                       "heddle precompile fft512.json --kernel rows.cu=rows --arch sm_90 -o app.bundle"},
          .options =
              {{"SPEC", "", "Spec files, folders of them, or - for standard input", &options->paths},
               {"--arch", "sm_XX,...", "The GPUs that get cubins; all others get PTX", &options->archs, true},
               {"-o,--output", "FILE", "The bundle", &options->output, true},
               {"--embed", "FILE.cpp", "Also writes it as C++, to link into a program", &options->embedding},
               {"--set", "NAME=VALUE,...", "Fixes a size, at each of the values", &options->assignments},
               {"--kernel", "FILE=ENTRY",
                "A kernel of your own; it may call the device functions among the specs", &options->kernels},
               {"--kernel-option", "OPTION", "For NVRTC, when it compiles those kernels",
                &options->kernel_options},
               {"-j,--jobs", "N", "Threads; by default one for each core", &options->threads}},
          .run = [options](const Console& console) { return make_bundle(*options, console); }};
}

}  // namespace heddle::cli
