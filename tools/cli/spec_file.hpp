// The spec file that a command line names.
#pragma once

#include "tools/cli/console.hpp"
#include "tools/cli/settings.hpp"

namespace heddle::cli {

class SpecFile {
 public:
  SpecFile(const std::string& path, const Console& console);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Errors name the file.
  [[nodiscard]] spec::Spec parse(const SizeValues& fixed_sizes) const;
  [[nodiscard]] std::vector<spec::Array> sources() const;
  /// With the sizes among the settings fixed, and all of the settings checked against it.
  [[nodiscard]] spec::Spec parse(const Settings& settings) const;
  /// Beyond `fixed`, fixes only the known sizes that the spec cannot leave to the launch, so that a change of
  /// the others compiles nothing.
  [[nodiscard]] spec::Spec parse_leaving_sizes(const SizeValues& known, SizeValues fixed = {}) const;

 private:
  std::string name_;
  std::string text_;
};

}  // namespace heddle::cli
