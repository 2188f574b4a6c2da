// Reading and writing the files that a command line names. The path `-` is standard input or output.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tools/cli/console.hpp"

namespace heddle::cli {

/// At most `most_bytes` of a file. Throws `invalid_argument`.
std::string read_file(const std::string& path, const Console& console, std::size_t most_bytes = SIZE_MAX);

/// Throws `invalid_argument` if `write_file` is sure to fail, so that long work need not come first.
void check_writable(const std::string& path);

/// Whether writing to one path would overwrite what was written to the other.
bool is_same_file(const std::string& a, const std::string& b);

/// Replaces the file in one step: it ends up with all of `bytes`, or as it was.
void write_file(const std::string& path, std::string_view bytes, const Console& console);

}  // namespace heddle::cli
