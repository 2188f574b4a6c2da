#include "cache/disk_store.hpp"

#include <algorithm>
#include <cstdlib>

#include "cache/bytes.hpp"

namespace heddle::cache {
namespace {

constexpr Format kEntryFormat{"HEDDLE CACHE\n", 1};
constexpr std::string_view kEntrySuffix = ".heddle";
constexpr std::string_view kLockSuffix = ".heddle-lock";
constexpr size_t kKeyDigits = 2 * sizeof(Digest);

std::string name_of(const Digest& key, std::string_view suffix = kEntrySuffix) {
  return to_hex(view_of(key)).append(suffix);
}

/// What follows the key in a file's name; empty if it does not start with one.
std::string_view after_key(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kKeyDigits ? name.substr(kKeyDigits) : "";
}

bool is_scratch(const FileInfo& file) {
  return after_key(file.name) == kLockSuffix || after_key(file.name).ends_with(kTemporarySuffix);
}

std::vector<FileInfo> entries_among(std::vector<FileInfo> files) {
  std::erase_if(files, [](const FileInfo& file) { return after_key(file.name) != kEntrySuffix; });
  std::sort(files.begin(), files.end(),
            [](const FileInfo& a, const FileInfo& b) { return a.modified > b.modified; });
  return files;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::optional<Entry> DiskStore::load(const Digest& key) const { return load_file(name_of(key)); }

std::optional<Entry> DiskStore::load_file(const std::string& name) const {
  const std::optional<std::string> file = read_file_if_present(path_of(name));
  if (!file) return std::nullopt;
  Reader reader(unseal(kEntryFormat, *file).payload);
  if (reader.text() != name) throw Damaged("it belongs under another name");
  return Entry{std::string(reader.text()), std::string(reader.text())};
}

void DiskStore::mark_used(const Digest& key) const { touch(path_of(name_of(key))); }

std::uint64_t DiskStore::save(const Digest& key, const Entry& entry) const {
  const std::string name = name_of(key);
  const std::string file =
      seal(kEntryFormat, Writer().text(name).text(entry.label).text(entry.payload).bytes());
  make_folder(folder_);
  write_file_atomically(path_of(name), file);
  return file.size();
}

std::unique_ptr<FileLock> DiskStore::lock(const Digest& key, std::chrono::milliseconds patience) const {
  make_folder(folder_);
  return std::make_unique<FileLock>(path_of(name_of(key, kLockSuffix)), patience);
}

std::vector<FileInfo> DiskStore::entries() const { return entries_among(list_files(folder_)); }

void DiskStore::remove(const std::string& name) const { remove_file(path_of(name)); }

Usage DiskStore::usage() const {
  Usage usage;
  for (const FileInfo& file : entries()) usage = {usage.files + 1, usage.bytes + file.bytes};
  return usage;
}

Usage DiskStore::prune(std::uint64_t limit_bytes, std::chrono::seconds stale_after) const {
  Usage removed;
  const auto drop = [&](const FileInfo& file) {
    remove(file.name);
    removed = {removed.files + 1, removed.bytes + file.bytes};
  };
  const std::vector<FileInfo> files = list_files(folder_);
  for (const FileInfo& file : files) {
    if (is_scratch(file) && file.modified + stale_after <= std::chrono::system_clock::now()) drop(file);
  }
  std::uint64_t total = 0;
  for (const FileInfo& file : entries_among(files)) {
    total += std::max<std::uint64_t>(file.bytes, 1);
    if (total > limit_bytes) drop(file);
  }
  return removed;
}

Location locate(const std::string& requested) {
  if (!requested.empty()) return {requested, true};
  if (std::string folder = environment("HEDDLE_CACHE_DIR"); !folder.empty()) return {folder, true};
  // The XDG specification has relative paths ignored.
  if (const std::string base = environment("XDG_CACHE_HOME"); base.starts_with('/'))
    return {base + "/heddle"};
  if (const std::string home = environment("HOME"); home.starts_with('/')) return {home + "/.cache/heddle"};
  return {};
}

}  // namespace heddle::cache
