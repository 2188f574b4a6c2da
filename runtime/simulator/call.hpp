// Runs the functions of a header as a user's kernel would call them.
#pragma once

#include <span>

#include "generator/device/header.hpp"
#include "runtime/simulator/launch.hpp"

namespace heddle::sim {

/// Calls a routine in as many blocks as `arrays` have room for. There is one for each of the routine's own,
/// which holds each thread's in turn, aligned to 16 bytes. `arguments` are those between them and `shared`.
Counters call(const device::Header& header, const device::Routine& routine,
              const std::vector<std::span<std::byte>>& arrays,
              const std::vector<KernelArgument>& arguments = {});

/// One block's worth of one of the routine's own arrays, full of zeros.
std::vector<std::byte> block_array(const device::Header& header, const device::Routine& routine,
                                   size_t array = 0);

}  // namespace heddle::sim
