#include "tools/cli/spec_file.hpp"

#include "generator/spec/limits.hpp"
#include "generator/spec/parse.hpp"
#include "tools/cli/files.hpp"

namespace heddle::cli {
namespace {

template <class Read>
auto naming_file(const std::string& name, Read read) {
  try {
    return read();
  } catch (const spec::SizesMustBeFixed& error) {
    throw spec::SizesMustBeFixed(name + ": " + error.what(), error.names());
  } catch (const Error& error) {
    throw Error(error.kind(), name + ": " + error.what());
  }
}

}  // namespace

SpecFile::SpecFile(const std::string& path, const Console& console)
    : name_(path == "-" ? "standard input" : path),
      text_(read_file(path, console, spec::kMaxSpecBytes + 1)) {}  // One more, for the parser to refuse.

spec::Spec SpecFile::parse(const SizeValues& fixed_sizes) const {
  return naming_file(name_, [&] { return spec::parse(text_, fixed_sizes); });
}

std::vector<spec::Array> SpecFile::sources() const {
  return naming_file(name_, [&] { return spec::parse_sources(text_); });
}

spec::Spec SpecFile::parse(const Settings& settings) const {
  spec::Spec spec = parse(settings.integers());
  settings.check_against({spec});
  return spec;
}

spec::Spec SpecFile::parse_leaving_sizes(const SizeValues& known, SizeValues fixed) const {
  while (true) {
    try {
      return parse(fixed);
    } catch (const spec::SizesMustBeFixed& refusal) {
      const std::size_t before = fixed.size();
      for (const std::string& name : refusal.names()) {
        if (known.contains(name)) fixed.emplace(name, known.at(name));
      }
      if (fixed.size() == before) return parse(known);
    } catch (const Error&) {
      return parse(known);
    }
  }
}

}  // namespace heddle::cli
