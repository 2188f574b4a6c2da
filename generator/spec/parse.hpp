// The way into the spec parser: from the bytes of a file to a validated Spec.
#pragma once

#include <string_view>
#include <utility>

#include "generator/spec/spec.hpp"
#include "heddle/error.hpp"

namespace heddle::spec {

/// The refusal of a spec that needs the values of some names before launch.
class SizesMustBeFixed : public Error {
 public:
  SizesMustBeFixed(const std::string& message, std::vector<std::string> names)
      : Error(ErrorKind::invalid_spec, message), names_(std::move(names)) {}

  /// Sorted, and never empty. Once these are fixed, a later op may ask for more.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
};

/// Parses and validates the bytes of a spec file. Names in `fixed_sizes` become constants; those that the
/// spec does not use are ignored. Throws `invalid_spec`, with the place and the cause.
Spec parse(std::string_view text, const SizeValues& fixed_sizes = {});

/// A pipeline's input and operands, whose shapes may tell the sizes that its ops need fixed. Other kinds of
/// spec have none. Throws like `parse`, but reads no further.
std::vector<Array> parse_sources(std::string_view text);

}  // namespace heddle::spec
