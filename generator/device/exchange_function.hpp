#pragma once

#include "generator/device/header.hpp"

namespace heddle::device {

/// It is the same for every target.
Header exchange_header(const std::string& name, const spec::Exchange& exchange);

}  // namespace heddle::device
