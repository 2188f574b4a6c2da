#include "cache/cache.hpp"

#include <fmt/core.h>

#include "cache/bytes.hpp"
#include "cache/finally.hpp"

namespace heddle::cache {

Cache::Bytes Cache::find(const Digest& key) {
  if (Bytes bytes = memory_.find(view_of(key))) return bytes;
  if (const std::optional<DiskStore> store = own_store()) {
    if (Bytes bytes = load(*store, key)) {
      store->mark_used(key);
      return bytes;
    }
  }
  for (const std::string& folder : options_.shared_folders) {
    if (Bytes bytes = load(DiskStore(folder), key)) return bytes;
  }
  return nullptr;
}

Cache::Bytes Cache::obtain(const Digest& key, const std::string& label,
                           const std::function<std::string()>& make) {
  if (Bytes bytes = memory_.find(view_of(key))) return bytes;
  std::promise<Bytes> promise;
  while (true) {
    std::unique_lock lock(mutex_);
    const auto [place, first] = being_made_.try_emplace(key);
    if (first) {
      place->second = promise.get_future().share();
      break;
    }
    const std::shared_future<Bytes> other_thread = place->second;
    lock.unlock();
    if (Bytes bytes = other_thread.get()) return bytes;  // If it failed, this thread tries for itself.
  }
  Bytes bytes;
  const Finally announce([&] {
    const std::lock_guard lock(mutex_);
    being_made_.erase(key);
    promise.set_value(bytes);
  });
  bytes = find(key);
  if (!bytes) bytes = make_once(key, label, make);
  return Bytes(bytes);  // A copy, since `announce` still reads it.
}

Cache::Bytes Cache::make_once(const Digest& key, const std::string& label,
                              const std::function<std::string()>& make) {
  const std::optional<DiskStore> store = own_store();
  if (!store) return remember(key, make());

  std::unique_ptr<FileLock> lock;
  tolerate([&] { lock = store->lock(key, options_.patience); });
  if (Bytes bytes = load(*store, key)) return bytes;
  Entry entry{label, make()};
  tolerate([&] { keep_within_limit(*store, store->save(key, entry)); });
  return remember(key, std::move(entry.payload));
}

std::optional<DiskStore> Cache::own_store() {
  if (!options_.location) return std::nullopt;
  const Location& location = *options_.location;
  if (location.folder.empty()) {
    log_once("cache: there is no home folder, so nothing is kept on disk; set HEDDLE_CACHE_DIR");
    return std::nullopt;
  }
  bool trusted = location.named;
  tolerate([&] {
    if (trusted) return;
    make_folder(location.folder);  // Before the check, or someone else could make it after.
    trusted = !others_can_write(location.folder);
    if (trusted) return;
    log_once(
        fmt::format("cache: {} is not used, since others can write to it; to trust it, name it in "
                    "HEDDLE_CACHE_DIR",
                    location.folder));
  });
  return trusted ? std::optional(DiskStore(location.folder)) : std::nullopt;
}

Cache::Bytes Cache::load(const DiskStore& store, const Digest& key) {
  std::optional<Entry> entry;
  try {
    tolerate([&] { entry = store.load(key); });
  } catch (const Damaged& damage) {
    log_once(fmt::format("cache: ignoring entry {} in {}: {}", to_hex(view_of(key)), store.folder(),
                         damage.what()));
  }
  return entry ? remember(key, std::move(entry->payload)) : nullptr;
}

Cache::Bytes Cache::remember(const Digest& key, std::string payload) {
  Bytes bytes = std::make_shared<const std::string>(std::move(payload));
  memory_.insert(view_of(key), bytes, bytes->size());
  return bytes;
}

void Cache::keep_within_limit(const DiskStore& store, std::uint64_t added_bytes) {
  // Listing a large folder is slow, so each pruning makes room for a sixteenth of the limit.
  const std::uint64_t room = options_.disk_limit_bytes / 16;
  {
    const std::lock_guard lock(mutex_);
    if (room_bytes_ && *room_bytes_ >= added_bytes) {
      *room_bytes_ -= added_bytes;
      return;
    }
    room_bytes_ = room;
  }
  store.prune(options_.disk_limit_bytes - room);
}

void Cache::tolerate(const std::function<void()>& action) {
  try {
    action();
  } catch (const FileError& error) {
    log_once(fmt::format("cache: {}", error.what()));
  }
}

void Cache::log_once(const std::string& message) {
  constexpr size_t kRemembered = 64;
  {
    const std::lock_guard lock(mutex_);
    if (logged_.size() == kRemembered) logged_.clear();
    if (!logged_.insert(message).second) return;
  }
  log(message);
}

void Cache::log(std::string_view message) {
  const std::lock_guard lock(log_mutex_);
  if (options_.log) options_.log(message);
}

}  // namespace heddle::cache
