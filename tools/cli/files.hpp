// Reading and writing the files that a command line names. The path `-` is standard input or output.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/console.hpp"

namespace heddle::cli {

/// At most `most_bytes` of a file. Throws `invalid_argument`.
std::string read_file(const std::string& path, const Console& console, std::size_t most_bytes = SIZE_MAX);

/// Throws `invalid_argument` if `path` leads to one of `inputs`, by any name.
void check_not_read(const std::string& path, const std::vector<std::string>& inputs);

/// Throws `invalid_argument` if `write_file` is sure to fail, so that long work need not come first, or if it
/// would replace one of the command's `inputs` or the tuning file.
void check_output(const std::string& path, std::vector<std::string> inputs);

/// Whether writing to one path would overwrite what was written to the other.
bool is_same_file(const std::string& a, const std::string& b);

/// Replaces the file in one step: it ends up with all of `bytes`, or as it was.
void write_file(const std::string& path, std::string_view bytes, const Console& console);

}  // namespace heddle::cli
