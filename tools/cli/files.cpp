#include "tools/cli/files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "cache/files.hpp"
#include "runtime/tuning/store.hpp"
#include "tools/cli/command.hpp"

namespace heddle::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_file(const char* action, const std::string& path, int cause) {
  refuse(fmt::format("cannot {} '{}': {}", action, path, std::generic_category().message(cause)));
}

/// A device or a pipe, which cannot be replaced.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

/// Returns 0, or the `errno` of the failure.
int write_stream(const std::string& path, std::string_view bytes) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return errno;
  const int cause = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() ? 0 : errno;
  return std::fclose(file) == 0 ? cause : errno;
}

void check_writable(const std::string& path) {
  if (path == "-" || is_stream(path)) return;
  const fs::path target = cache::link_target(path);
  if (std::error_code ignored; fs::is_directory(target, ignored)) refuse_file("write", path, EISDIR);
  if (access(target.parent_path().c_str(), W_OK) != 0) refuse_file("write", path, errno);
  if (access(target.c_str(), W_OK) != 0 && errno != ENOENT) refuse_file("write", path, errno);
}

}  // namespace

std::string read_file(const std::string& path, const Console& console, std::size_t most_bytes) {
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  if (!file) refuse_file("read", path, errno);
  std::istream& stream = path == "-" ? console.in : file;
  std::string bytes;
  while (stream && bytes.size() < most_bytes) {
    const std::size_t had = bytes.size();
    bytes.resize(had + std::min<std::size_t>(1 << 16, most_bytes - had));
    stream.read(&bytes[had], static_cast<std::streamsize>(bytes.size() - had));
    if (stream.bad()) refuse_file("read", path, errno);
    bytes.resize(had + stream.gcount());
  }
  return bytes;
}

void check_not_read(const std::string& path, const std::vector<std::string>& inputs) {
  if (path == "-" || is_stream(path)) return;
  for (const std::string& input : inputs) {
    if (std::error_code ignored; fs::equivalent(path, input == "-" ? "/dev/stdin" : input, ignored)) {
      refuse(fmt::format("cannot write '{}': it is {}, which this command reads", path,
                         input == "-" ? "standard input" : "'" + input + "'"));
    }
  }
}

void check_output(const std::string& path, std::vector<std::string> inputs) {
  check_writable(path);
  inputs.push_back(tuning::Store({}, {}).path());
  check_not_read(path, inputs);
}

bool is_same_file(const std::string& a, const std::string& b) {
  return a == "-" || b == "-" ? a == b : cache::link_target(a) == cache::link_target(b);
}

void write_file(const std::string& path, std::string_view bytes, const Console& console) {
  check_writable(path);
  int cause = 0;
  if (path == "-") {
    console.out << bytes;
  } else if (is_stream(path)) {
    cause = write_stream(path, bytes);
  } else {
    try {
      cache::replace_file(path, bytes);
    } catch (const cache::FileError& error) {
      cause = error.error_number();
    }
  }
  // The path was a good one, so this is no fault of the arguments.
  if (cause != 0)
    throw std::system_error(cause, std::generic_category(), fmt::format("cannot write '{}'", path));
}

}  // namespace heddle::cli
