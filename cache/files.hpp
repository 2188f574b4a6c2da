// The few file operations that Heddle needs. All throw `FileError`, unless they say otherwise.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/error.hpp"

namespace heddle::cache {

class FileError : public Error {
 public:
  FileError(std::string_view verb, const std::string& path, int error_number);

  [[nodiscard]] int error_number() const { return error_number_; }

 private:
  int error_number_;
};

/// For tests. It is asked before each system call, by the call's name, and may return an `errno` with which
/// that call then fails.
using FaultInjector = int (*)(std::string_view call);
void inject_faults(FaultInjector injector);

/// Nothing if there is no such file. Reading stops once there are more than `limit` bytes.
std::optional<std::string> read_file_if_present(const std::string& path, size_t limit = SIZE_MAX);
std::string read_file(const std::string& path, size_t limit = SIZE_MAX);

inline constexpr std::string_view kTemporarySuffix = ".heddle-tmp";

/// Others see the old file or the whole new one. Until then it is `PATH.RANDOM.heddle-tmp`.
void write_file_atomically(const std::string& path, std::string_view bytes);
/// The file that a write to `path` would replace, wherever links lead.
std::string link_target(const std::string& path);
/// Writes atomically to a file of the user's, which keeps its permissions and any link that leads to it.
void replace_file(const std::string& path, std::string_view bytes);

/// With its parents, for the user alone.
void make_folder(const std::string& path);
/// A file that is gone already is no error.
void remove_file(const std::string& path);
/// Marks a file as used now, if that is allowed. It never throws.
void touch(const std::string& path);
/// Whether it exists, and someone other than the user or root could change what it holds.
bool others_can_write(const std::string& folder);

struct FileInfo {
  std::string name;
  std::uint64_t bytes = 0;
  std::chrono::system_clock::time_point modified;
};

/// The regular files of a folder; none if it is missing.
std::vector<FileInfo> list_files(const std::string& folder);

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int get() const { return number_; }
  /// Closes now, to learn of a delayed write error. Returns as `close` does.
  int close();

 private:
  int number_;
};

/// Excludes other processes. The kernel frees the lock of one that dies, and `patience` bounds the wait for
/// one that is stopped.
class FileLock {
 public:
  FileLock(std::string path, std::chrono::milliseconds patience);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  std::string path_;
  std::optional<Descriptor> file_;
};

}  // namespace heddle::cache
