#pragma once

#include "generator/device/header.hpp"

namespace heddle::device {

Header block_fft_header(const std::string& name, const spec::BlockFft& fft, const Target& target);

}  // namespace heddle::device
