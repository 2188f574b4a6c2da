#include "tests/support/files.hpp"

#include <fstream>
#include <sstream>
#include <stdexcept>

namespace heddle::test {

namespace fs = std::filesystem;

fs::path repository_path(const std::string& relative) {
  std::error_code ignored;
  for (fs::path folder :
       {fs::read_symlink("/proc/self/exe", ignored), fs::current_path(), fs::path(__FILE__)}) {
    for (; folder.has_relative_path(); folder = folder.parent_path()) {
      if (fs::exists(folder / "tests/support/files.hpp", ignored)) return folder / relative;
    }
  }
  throw std::runtime_error("cannot find the checkout; run the tests from inside it");
}

std::string read_repository_file(const std::string& relative) {
  const std::ifstream file(repository_path(relative), std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + relative);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace heddle::test
