#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

namespace heddle::cache {

/// A thread-safe map that forgets its least recently used values once they weigh more than a limit.
template <class Value>
class Lru {
 public:
  explicit Lru(std::uint64_t limit) : limit_(limit) {}

  /// Null if absent.
  std::shared_ptr<Value> find(std::string_view key) {
    const std::lock_guard lock(mutex_);
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  /// A key that is present keeps its value.
  void insert(std::string_view key, std::shared_ptr<Value> value, std::uint64_t weight) {
    std::list<Entry> evicted;  // Destroyed after the lock is released, since that can be slow.
    const std::lock_guard lock(mutex_);
    if (weight > limit_ || index_.contains(key)) return;
    entries_.push_front({std::string(key), std::move(value), weight});
    index_.emplace(entries_.front().key, entries_.begin());
    for (weight_ += weight; weight_ > limit_; weight_ -= evicted.front().weight) {
      index_.erase(entries_.back().key);
      evicted.splice(evicted.begin(), entries_, std::prev(entries_.end()));
    }
  }

  void clear() {
    std::list<Entry> evicted;
    const std::lock_guard lock(mutex_);
    index_.clear();
    evicted.swap(entries_);
    weight_ = 0;
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<Value> value;
    std::uint64_t weight;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  ///< Most recently used first.
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
  std::uint64_t limit_;
  std::uint64_t weight_ = 0;
};

}  // namespace heddle::cache
