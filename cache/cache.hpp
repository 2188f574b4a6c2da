// Bytes by key, from memory, the user's folder or read-only shared folders, or else made once and kept.
// Trouble with files is logged and worked around: only the function that makes a value can fail a request.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cache/disk_store.hpp"
#include "cache/lru.hpp"

namespace heddle::cache {

struct CacheOptions {
  std::optional<Location> location;  ///< Without one, no file is written.
  std::vector<std::string> shared_folders;
  std::uint64_t disk_limit_bytes = UINT64_MAX;
  std::uint64_t memory_limit_bytes = UINT64_MAX;
  /// How long to wait for a live process that is making the same value.
  std::chrono::milliseconds patience = std::chrono::seconds(30);
  std::function<void(std::string_view)> log;
};

class Cache {
 public:
  using Bytes = std::shared_ptr<const std::string>;

  explicit Cache(CacheOptions options) : options_(std::move(options)), memory_(options_.memory_limit_bytes) {}

  /// Null if absent.
  Bytes find(const Digest& key);
  /// Of the threads and processes that want one key at once, one calls `make` and the others wait.
  Bytes obtain(const Digest& key, const std::string& label, const std::function<std::string()>& make);

  /// Calls the user's callback, from one thread at a time.
  void log(std::string_view message);

 private:
  /// The user's folder, if there is one and it can be trusted.
  std::optional<DiskStore> own_store();
  Bytes load(const DiskStore& store, const Digest& key);
  Bytes remember(const Digest& key, std::string payload);
  Bytes make_once(const Digest& key, const std::string& label, const std::function<std::string()>& make);
  void keep_within_limit(const DiskStore& store, std::uint64_t added_bytes);
  /// Runs `action`, and logs a `FileError` in place of throwing it.
  void tolerate(const std::function<void()>& action);
  void log_once(const std::string& message);

  CacheOptions options_;
  Lru<const std::string> memory_;
  std::mutex mutex_;  ///< Guards the next three.
  std::map<Digest, std::shared_future<Bytes>> being_made_;
  std::optional<std::uint64_t> room_bytes_;  ///< What may be saved before the folder is measured again.
  std::set<std::string> logged_;
  std::recursive_mutex log_mutex_;
};

}  // namespace heddle::cache
