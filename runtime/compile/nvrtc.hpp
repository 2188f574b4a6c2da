#pragma once

#include "runtime/compile/binary.hpp"
#include "runtime/compile/nvrtc_file.hpp"

namespace heddle::runtime {

/// Compiles with no cache, loading NVRTC on first use. It never starts the driver, so `fork` stays safe.
/// Throws `no_compiler`, or `compile_failed` with the log.
Binary compile_with_nvrtc(const Source& source, int arch, const NvrtcFile& file = nvrtc_file());

}  // namespace heddle::runtime
