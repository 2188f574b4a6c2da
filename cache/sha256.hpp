// SHA-256 (FIPS 180-4), which names cache entries and checks stored bytes.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace heddle::cache {

using Digest = std::array<char, 32>;

Digest sha256(std::string_view bytes);

/// A digest of several fields, to which moving a byte from one field to the next makes a difference.
Digest key_of(std::initializer_list<std::string_view> fields);

inline std::string_view view_of(const Digest& digest) { return {digest.data(), digest.size()}; }
std::string to_hex(std::string_view bytes);

}  // namespace heddle::cache
