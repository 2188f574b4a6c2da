// Reads the values that a command line gives: numbers, lists, and `NAME=VALUE`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generator/spec/spec.hpp"

namespace heddle::cli {

/// As in a spec, `1024.0` and `1e6` are integers too.
std::optional<int64_t> read_integer(std::string_view text);
/// Without the spaces around each item.
std::vector<std::string> split_at_commas(std::string_view list);
/// A name and its value. `value_form` is what a refusal shows in the value's place.
std::pair<std::string, std::string> read_assignment(std::string_view option, const std::string& text,
                                                    std::string_view value_form);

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

}  // namespace heddle::cli
