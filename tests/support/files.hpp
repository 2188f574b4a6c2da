#pragma once

#include <filesystem>
#include <string>

namespace heddle::test {

/// A file or folder of the checkout, found from the executable's folder or the working one, so that a test
/// binary can be moved to another machine along with the tree.
std::filesystem::path repository_path(const std::string& relative);
std::string read_repository_file(const std::string& relative);

}  // namespace heddle::test
