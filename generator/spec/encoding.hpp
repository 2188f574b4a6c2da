#pragma once

#include <string>
#include <string_view>

namespace heddle::spec {

/// The text of a JSON file in UTF-8 or UTF-16, with or without a byte-order mark, as UTF-8 without one.
std::string to_utf8(std::string_view bytes);

}  // namespace heddle::spec
