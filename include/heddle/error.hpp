#pragma once

#include <stdexcept>
#include <string>

#include "heddle/export.h"

namespace heddle {

/// What went wrong, for callers that react to some failures and report the rest.
enum class ErrorKind {
  invalid_spec,      ///< The spec is wrong; the message names the place.
  invalid_argument,  ///< A pointer, size, option or file given by the caller is wrong.
  no_gpu,            ///< There is no CUDA driver, or no device.
  no_compiler,       ///< NVRTC is needed and cannot be loaded, or compiling is switched off.
  compile_failed,    ///< NVRTC refused the source; the message holds its log.
  out_of_memory,     ///< A workspace or a table does not fit on the device.
  driver,            ///< Any other failure of a driver call.
  internal,          ///< A fault in Heddle itself.
};

/// The only exception type that the library throws, `std::bad_alloc` aside.
class HEDDLE_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace heddle
