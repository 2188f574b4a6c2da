#include "cache/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <random>
#include <system_error>
#include <thread>
#include <utility>

#include "cache/finally.hpp"

namespace heddle::cache {
namespace {

std::atomic<FaultInjector> fault_injector = nullptr;

bool fault_in(std::string_view name) {
  const FaultInjector injector = fault_injector;
  errno = injector != nullptr ? injector(name) : 0;
  return errno != 0;
}

/// Makes a system call, again if a signal interrupts it.
template <class Function, class... Arguments>
auto call(std::string_view name, Function function, Arguments... arguments) {
  while (true) {
    const auto result = fault_in(name) ? -1 : function(arguments...);
    if (result >= 0 || errno != EINTR) return result;
  }
}

int open_file(const std::string& path, int flags) {
  return call("open", [&] { return open(path.c_str(), flags | O_CLOEXEC, 0666); });
}

bool is_absence(int error_number) { return error_number == ENOENT || error_number == ENOTDIR; }

bool is_named(int file, const std::string& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file, &opened) == 0 && lstat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

void write_new_file(const std::string& path, const std::string& name_in_errors, std::string_view bytes) {
  Descriptor file(open_file(path, O_WRONLY | O_CREAT | O_EXCL));
  if (file.get() < 0) throw FileError("write", name_in_errors, errno);
  while (!bytes.empty()) {
    const ssize_t count = call("write", write, file.get(), bytes.data(), bytes.size());
    if (count < 0) throw FileError("write", name_in_errors, errno);
    bytes.remove_prefix(count);
  }
  if (file.close() != 0) throw FileError("write", name_in_errors, errno);
}

void publish(const std::string& path, std::string_view bytes, std::optional<mode_t> mode) {
  constexpr size_t kLongestStem = 200;  // Leaves a name room for its suffixes.
  // Process ids repeat across the machines that share a folder; random numbers do not.
  std::random_device random;
  const std::string temporary =
      fmt::format("{}.{:08x}{:08x}{}", path.substr(0, path.rfind('/') + 1 + kLongestStem), random(), random(),
                  kTemporarySuffix);
  try {
    write_new_file(temporary, path, bytes);
    if (mode) chmod(temporary.c_str(), *mode);
    if (call("rename", rename, temporary.c_str(), path.c_str()) != 0) throw FileError("write", path, errno);
  } catch (const FileError&) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace

FileError::FileError(std::string_view verb, const std::string& path, int error_number)
    : Error(ErrorKind::invalid_argument,
            fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(error_number))),
      error_number_(error_number) {}

void inject_faults(FaultInjector injector) { fault_injector = injector; }

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

int Descriptor::close() {
  const int result = ::close(std::exchange(number_, -1));
  return result != 0 || fault_in("close") ? -1 : 0;
}

std::optional<std::string> read_file_if_present(const std::string& path, size_t limit) {
  const Descriptor file(open_file(path, O_RDONLY));
  if (file.get() < 0 && is_absence(errno)) return std::nullopt;
  if (file.get() < 0) throw FileError("read", path, errno);
  constexpr size_t kChunkBytes = 64 << 10;
  std::string bytes;
  while (bytes.size() <= limit) {
    const size_t filled = bytes.size();
    bytes.resize(filled + kChunkBytes);
    const ssize_t count = call("read", read, file.get(), bytes.data() + filled, kChunkBytes);
    if (count < 0) throw FileError("read", path, errno);
    bytes.resize(filled + count);
    if (count == 0) break;
  }
  return bytes;
}

std::string read_file(const std::string& path, size_t limit) {
  std::optional<std::string> bytes = read_file_if_present(path, limit);
  if (!bytes) throw FileError("read", path, ENOENT);
  return *std::move(bytes);
}

void write_file_atomically(const std::string& path, std::string_view bytes) {
  publish(path, bytes, std::nullopt);
}

std::string link_target(const std::string& path) {
  std::error_code failure;
  std::string target = std::filesystem::weakly_canonical(std::filesystem::absolute(path, failure), failure);
  if (failure) throw FileError("write", path, failure.value());
  return target;
}

void replace_file(const std::string& path, std::string_view bytes) {
  const std::string target = link_target(path);
  struct stat status {};
  publish(target, bytes, stat(target.c_str(), &status) == 0 ? std::optional(status.st_mode) : std::nullopt);
}

void make_folder(const std::string& path) {
  const auto made = [&] { return call("mkdir", mkdir, path.c_str(), 0700) == 0 || errno == EEXIST; };
  if (made()) return;
  if (const size_t slash = path.rfind('/'); errno == ENOENT && slash != std::string::npos && slash > 0) {
    make_folder(path.substr(0, slash));
    if (made()) return;
  }
  throw FileError("make the folder", path, errno);
}

void remove_file(const std::string& path) {
  if (call("unlink", unlink, path.c_str()) != 0 && errno != ENOENT) throw FileError("remove", path, errno);
}

void touch(const std::string& path) {
  call("utimensat", [&] { return utimensat(AT_FDCWD, path.c_str(), nullptr, 0); });
}

bool others_can_write(const std::string& folder) {
  struct stat status {};
  if (call("stat", stat, folder.c_str(), &status) != 0) {
    if (is_absence(errno)) return false;
    throw FileError("examine", folder, errno);
  }
  return (status.st_uid != geteuid() && status.st_uid != 0) || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

std::vector<FileInfo> list_files(const std::string& folder) {
  DIR* listing = fault_in("opendir") ? nullptr : opendir(folder.c_str());
  if (listing == nullptr && errno == ENOENT) return {};
  if (listing == nullptr) throw FileError("list", folder, errno);
  const Finally close_listing([listing] { closedir(listing); });
  std::vector<FileInfo> files;
  while (const dirent* entry = readdir(listing)) {
    struct stat status {};
    if (call("fstatat", fstatat, dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (!S_ISREG(status.st_mode)) continue;
    const auto modified =
        std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
    files.push_back({entry->d_name, static_cast<std::uint64_t>(status.st_size),
                     std::chrono::system_clock::time_point(modified)});
  }
  return files;
}

FileLock::FileLock(std::string path, std::chrono::milliseconds patience) : path_(std::move(path)) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    const int file = file_.emplace(open_file(path_, O_RDWR | O_CREAT | O_NOFOLLOW)).get();
    if (file < 0) throw FileError("lock", path_, errno);
    if (call("flock", flock, file, LOCK_EX | LOCK_NB) == 0) {
      // The last holder may have removed this file, and the lock of a file that others cannot find excludes
      // nobody.
      if (is_named(file, path_)) return;
    } else if (errno != EWOULDBLOCK) {
      throw FileError("lock", path_, errno);
    }
    if (std::chrono::steady_clock::now() >= deadline) throw FileError("lock", path_, ETIMEDOUT);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

FileLock::~FileLock() {
  unlink(path_.c_str());
  flock(file_->get(), LOCK_UN);  // A forked child shares the descriptor, so closing would not be enough.
}

}  // namespace heddle::cache
