#include "runtime/bundle/bundle.hpp"

#include <fmt/core.h>

#include "generator/support/check.hpp"
#include "runtime/compile/encoding.hpp"

namespace heddle::runtime {
namespace {

using cache::Reader;
using cache::Writer;

constexpr cache::Format kBundleFormat{"HEDDLE BUNDLE\n", kEncodingVersion};

std::string read_text(Reader& in) { return std::string(in.text()); }

void write_spec(Writer& out, const Spec& spec) { out.text(spec.text()); }
Spec read_spec(Reader& in) { return Spec::from_text(read_text(in)); }

template <class Map>
void write_numbers(Writer& out, const Map& numbers) {
  out.list(numbers, [](Writer& to, const auto& member) { to.text(member.first).integer(member.second); });
}

template <class Map>
Map read_numbers(Reader& in) {
  const auto members = in.list([](Reader& from) { return std::pair{read_text(from), from.integer()}; });
  return {members.begin(), members.end()};
}

void write_platform(Writer& out, const Platform& platform) {
  out.integer(platform.arch).integer(platform.portable ? 1 : 0).integer(platform.shared_bytes);
}

Platform read_platform(Reader& in) { return {in.integer_in(0), in.integer_in(0, 1) == 1, in.integer_in(0)}; }

void write_pipeline(Writer& out, const BundledPipeline& pipeline) {
  write_spec(out, pipeline.spec);
  write_numbers(out, pipeline.fixed_sizes);
  out.list(pipeline.builds, [](Writer& to, const BundledPipeline::Build& build) {
    write_platform(to, build.platform);
    write_program(to, build.fast);
    write_program(to, build.generic);
  });
}

BundledPipeline read_pipeline(int version, Reader& in) {
  return {read_spec(in), read_numbers<SizeValues>(in), in.list([&](Reader& from) {
            return BundledPipeline::Build{read_platform(from), read_program(from, version),
                                          read_program(from, version)};
          })};
}

void write_kernel(Writer& out, const BundledKernel& kernel) {
  const KernelSource& source = kernel.source;
  out.text(source.code).text(source.entry).list(source.specs, write_spec).text(source.file_name);
  out.list(source.options, std::mem_fn(&Writer::text));
  out.list(kernel.builds, [](Writer& to, const BundledKernel::Build& build) {
    write_platform(to, build.platform);
    write_binary(to, *build.kernel.binary);
    write_numbers(to, build.kernel.constants);
  });
}

BundledKernel read_kernel(Reader& in) {
  return {{read_text(in), read_text(in), in.list(read_spec), read_text(in), in.list(read_text)},
          in.list([](Reader& from) {
            return BundledKernel::Build{read_platform(from),
                                        {read_binary(from), read_numbers<std::map<std::string, int>>(from)}};
          })};
}

}  // namespace

std::string write_bundle(const Bundle& bundle) {
  return seal(kBundleFormat,
              Writer().list(bundle.pipelines, write_pipeline).list(bundle.kernels, write_kernel).bytes());
}

Bundle read_bundle(std::string_view bytes, std::string_view origin) {
  try {
    const auto [version, payload] = unseal(kBundleFormat, bytes);
    Reader in(payload);
    return {in.list(std::bind_front(read_pipeline, version)), in.list(read_kernel)};
  } catch (const Error& error) {
    refuse(fmt::format("{} cannot be loaded as a bundle: {}", origin, error.what()));
  }
}

std::string embedding_source(std::string_view bundle) {
  // Compilers take a string literal far faster than a list of numbers. Octal escapes end after three digits.
  constexpr size_t kBytesPerLine = 64;
  std::string source =
      "// Written by `heddle precompile`. Linked into a program, it offers a bundle to each "
      "heddle::Context.\n"
      "#include <heddle/heddle.h>\n\nnamespace {\n\nconst char bundle[] =\n    \"";
  for (size_t i = 0; i < bundle.size(); ++i) {
    if (i > 0 && i % kBytesPerLine == 0) source += "\"\n    \"";
    const auto byte = static_cast<unsigned char>(bundle[i]);
    const bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?';
    source += plain ? std::string(1, bundle[i]) : fmt::format("\\{:03o}", byte);
  }
  return source +
         "\";\n\n[[maybe_unused]] const heddle_status embedded = heddle_embed_bundle(bundle, sizeof bundle - "
         "1);\n\n"
         "}  // namespace\n";
}

}  // namespace heddle::runtime
