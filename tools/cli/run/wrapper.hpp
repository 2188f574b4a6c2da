// Runs a device function on whole arrays: [groups, threads, items] for an exchange, and a row for each
// transform of a block FFT.
#pragma once

#include "generator/device/header.hpp"
#include "heddle/context.hpp"
#include "runtime/reference/host_array.hpp"

namespace heddle::cli {

/// A kernel that calls the function on `(data, count)` in place, where `count` is the array's first extent.
/// That of a real FFT takes `(input, output, count)`.
KernelSource wrapper_kernel(const spec::Spec& spec);

reference::HostArray run_wrapper_on_gpu(const Context& context, const spec::Spec& spec,
                                        const device::Header& header, const reference::HostArray& array);

/// Makes the same calls as that kernel.
reference::HostArray simulate_wrapper(const spec::Spec& spec, const device::Header& header,
                                      reference::HostArray array);

}  // namespace heddle::cli
