#pragma once

#include <string>

#include "heddle/error.hpp"

namespace heddle::sim {

/// Something a kernel did that a GPU would punish, or only happen to forgive.
class Fault : public Error {
 public:
  enum class Cause {
    malformed,  ///< The IR, or a launch of it, breaks the rules in ir.hpp and recipe.hpp.
    out_of_bounds,
    misaligned,
    unwritten_read,
    dead_value,  ///< One that stands for no element is stored in global memory.
    race,
    false_hint,  ///< Bytes loaded as read-only are written by the same kernel.
    inactive_lane,
    divergent_barrier,
    remote_lifetime,  ///< The block accessed may not have started, or may have ended.
    deadlock,
    stray_write,  ///< To an input, or between the output's elements.
    written_twice,
    never_written,
  };

  Fault(Cause cause, const std::string& message)
      : Error(ErrorKind::internal, "simulator: " + message), cause_(cause) {}

  [[nodiscard]] Cause cause() const noexcept { return cause_; }

 private:
  Cause cause_;
};

}  // namespace heddle::sim
