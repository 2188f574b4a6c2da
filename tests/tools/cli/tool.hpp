// Runs the tool within the test's process, in a scratch folder that also holds its cache.
#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "tests/support/scratch.hpp"
#include "tools/cli/command_line.hpp"

namespace heddle::test {

class Tool {
 public:
  struct Result {
    int status;
    std::string out;
    std::string err;
  };

  Tool() { std::filesystem::current_path(folder_.path()); }
  ~Tool() {
    std::error_code ignored;
    std::filesystem::current_path(previous_folder_, ignored);
  }

  /// `arguments` are split at spaces.
  Result operator()(const std::string& arguments, const std::string& standard_input = "") const {
    std::istringstream words(arguments);
    std::istringstream in(standard_input);
    std::ostringstream out;
    std::ostringstream err;
    const int status = cli::run_command_line({std::istream_iterator<std::string>(words), {}},
                                             {in, out, err, out_is_terminal});
    return {status, out.str(), err.str()};
  }

  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(folder_ / name, std::ios::binary).rdbuf();
    return bytes.str();
  }

  bool out_is_terminal = false;

 private:
  std::filesystem::path previous_folder_ = std::filesystem::current_path();
  ScratchFolder folder_;
  ScopedVariable cache_{"HEDDLE_CACHE_DIR", (folder_ / "cache").c_str()};
};

inline void check_prints(const std::string& text, const std::string& part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, "no '", part, "' in: ", text);
}

inline void check_exits(const Tool::Result& result, int status, const std::string& message) {
  check_prints(result.err, message);
  CHECK_MESSAGE(result.status == status, result.err);
  CHECK(result.out.empty());
}

}  // namespace heddle::test
