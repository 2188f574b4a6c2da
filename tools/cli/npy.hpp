// numpy's .npy format. The types that numpy lacks travel as `numpy_type_of` says.
#pragma once

#include <string>
#include <string_view>

#include "runtime/reference/host_array.hpp"

namespace heddle::cli {

/// Reads versions 1.0 to 3.0, in either order of axes and of bytes. Throws `invalid_argument`.
reference::HostArray parse_npy(std::string_view bytes);

/// Version 1.0, in C order and little-endian.
std::string format_npy(const reference::HostArray& array);

}  // namespace heddle::cli
