// What the commands have in common: a spec file, `--set` and `--arch`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generator/spec/spec.hpp"
#include "generator/target.hpp"
#include "heddle/context.hpp"
#include "tools/cli/command.hpp"

namespace heddle::cli {

/// As in a spec, `1024.0` and `1e6` are integers too.
std::optional<int64_t> read_integer(std::string_view text);

Option spec_option(std::string& path);
Option set_option(std::vector<std::string>& assignments);
Option arch_option(std::string& arch);

/// The target that `--arch` names; if it is empty, that of the GPU present, or else sm_90.
Target choose_target(const std::string& arch);
/// The defaults, with the library's notices shown as messages.
ContextOptions context_options(const Console& console);
/// Picks from `known` the sizes that a spec leaves to the launch, and refuses if one is missing.
SizeValues launch_sizes(const spec::Spec& spec, const SizeValues& known);

/// The values given with `--set`. All methods throw `invalid_argument`.
class Settings {
 public:
  explicit Settings(const std::vector<std::string>& assignments);

  /// Every value that is an integer. The spec decides which of them are sizes.
  [[nodiscard]] SizeValues integers() const;
  /// Written as in Python: `0.5`, `2j` or `1-2e-3j`.
  [[nodiscard]] ScalarValue scalar(const spec::Scalar& scalar) const;
  /// Refuses a size that is no integer, and a name that none of the specs has.
  void check_against(const std::vector<spec::Spec>& specs) const;

 private:
  std::map<std::string, std::string> values_;
};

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
