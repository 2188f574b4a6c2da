// A folder of cache entries, which any number of processes may share.
//
// An entry is the sealed file `KEY.heddle`, published by renaming. It is not synced to disk: its checksum
// exposes a torn write. Its time of change is its last use. Files with other names are never touched.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/files.hpp"
#include "cache/sha256.hpp"

namespace heddle::cache {

struct Entry {
  std::string label;  ///< For people who list the cache.
  std::string payload;
};

struct Usage {
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

/// Its functions throw `FileError`.
class DiskStore {
 public:
  explicit DiskStore(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::string& folder() const { return folder_; }

  /// Nothing if there is no such entry. Throws `Damaged` too.
  [[nodiscard]] std::optional<Entry> load(const Digest& key) const;
  void mark_used(const Digest& key) const;
  /// Returns the bytes that it takes on disk.
  std::uint64_t save(const Digest& key, const Entry& entry) const;
  /// To hold while making an entry.
  [[nodiscard]] std::unique_ptr<FileLock> lock(const Digest& key, std::chrono::milliseconds patience) const;

  /// Most recently used first.
  [[nodiscard]] std::vector<FileInfo> entries() const;
  /// As `load`, of one of `entries`.
  [[nodiscard]] std::optional<Entry> load_file(const std::string& name) const;
  void remove(const std::string& name) const;
  [[nodiscard]] Usage usage() const;
  /// Removes the least recently used entries beyond `limit_bytes`, and the temporary and lock files that are
  /// older than `stale_after`. Returns what went.
  Usage prune(std::uint64_t limit_bytes, std::chrono::seconds stale_after = std::chrono::hours(1)) const;

 private:
  [[nodiscard]] std::string path_of(const std::string& name) const { return folder_ + "/" + name; }

  std::string folder_;
};

struct Location {
  std::string folder;  ///< Empty if there is no home folder.
  bool named = false;  ///< The user chose it, and so trusts those who can write to it.
};

/// `requested` if not empty, else `$HEDDLE_CACHE_DIR`, else `heddle` under the XDG cache folder.
Location locate(const std::string& requested = {});

}  // namespace heddle::cache
