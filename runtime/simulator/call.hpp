// Runs the functions of a header as a user's kernel would call them.
#pragma once

#include <span>

#include "generator/device/header.hpp"
#include "runtime/simulator/launch.hpp"

namespace heddle::sim {

/// Calls a routine in as many blocks as `arrays` has room for. That holds each thread's `v` in turn, aligned
/// to 16 bytes. `arguments` are those between `v` and `shared`.
Counters call(const device::Header& header, const device::Routine& routine, std::span<std::byte> arrays,
              const std::vector<KernelArgument>& arguments = {});

}  // namespace heddle::sim
