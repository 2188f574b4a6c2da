// heddle cache
#include <fmt/core.h>

#include <charconv>
#include <memory>

#include "cache/bytes.hpp"
#include "cache/disk_store.hpp"
#include "heddle/context.hpp"
#include "tools/cli/command.hpp"

namespace heddle::cli {
namespace {

using cache::DiskStore;
using cache::FileInfo;

struct CacheRequest {
  std::string folder;
  std::string limit;
};

std::string shown_bytes(std::uint64_t bytes) {
  if (bytes < 1 << 10) return fmt::format("{} B", bytes);
  const int power = bytes < 1 << 20 ? 1 : bytes < 1 << 30 ? 2 : 3;
  return fmt::format("{:.1f} {}iB", static_cast<double>(bytes) / (1 << 10 * power), " KMG"[power]);
}

std::string shown_age(std::chrono::system_clock::time_point then) {
  const int64_t minutes =
      std::max<int64_t>((std::chrono::system_clock::now() - then) / std::chrono::minutes(1), 0);
  if (minutes < 120) return fmt::format("{} min", minutes);
  return minutes < 48 * 60 ? fmt::format("{} h", minutes / 60) : fmt::format("{} d", minutes / (24 * 60));
}

std::uint64_t read_limit(const std::string& text) {
  if (text.empty()) return ContextOptions().disk_limit_bytes;
  std::uint64_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  int shift = 0;
  for (const std::string_view unit : {"", "K", "M", "G"}) {
    if (failure == std::errc() && end == unit && number <= UINT64_MAX >> shift) return number << shift;
    shift += 10;
  }
  refuse(
      fmt::format("--limit {}: expected a whole number of bytes, or one with K, M or G, such as 200M", text));
}

/// What an entry holds, or what is wrong with it.
struct Inspection {
  std::string text;
  bool sound = true;
  bool is_damaged = false;  ///< One that could not be read may be whole.
};

Inspection inspect(const DiskStore& store, const FileInfo& file) {
  try {
    const auto entry = store.load_file(file.name);
    return {entry ? entry->label : "(just removed)"};
  } catch (const cache::Damaged& damage) {
    return {damage.what(), false, true};
  } catch (const Error& error) {
    return {error.what(), false};
  }
}

Status show_info(const cache::Location& location, const Console& console) {
  const cache::Usage usage = DiskStore(location.folder).usage();
  console.result(fmt::format("folder:  {}\nentries: {}\nsize:    {}", location.folder, usage.files,
                             shown_bytes(usage.bytes)));
  if (!location.named && cache::others_can_write(location.folder)) {
    console.message(
        "plans do not use this folder, since others can write to it; to trust it, name it in "
        "HEDDLE_CACHE_DIR");
  }
  return kDone;
}

Status list_entries(const DiskStore& store, const Console& console) {
  for (const FileInfo& file : store.entries()) {
    const Inspection found = inspect(store, file);
    console.result(fmt::format("{:.12}  {:>10}  {:>7}  {}{}", file.name, shown_bytes(file.bytes),
                               shown_age(file.modified), found.is_damaged ? "damaged: " : "", found.text));
  }
  return kDone;
}

Status verify_entries(const DiskStore& store, const Console& console) {
  const std::vector<FileInfo> files = store.entries();
  int damaged = 0;
  for (const FileInfo& file : files) {
    const Inspection found = inspect(store, file);
    if (found.sound) continue;
    console.result(fmt::format("{}: {}", file.name, found.text));
    ++damaged;
  }
  console.result(fmt::format("{} of {} entries are damaged", damaged, files.size()));
  return damaged == 0 ? kDone : kFailed;
}

Status report_removal(const cache::Usage& removed, const Console& console) {
  console.result(fmt::format("removed {} files, {}", removed.files, shown_bytes(removed.bytes)));
  return kDone;
}

Status prune_entries(const DiskStore& store, std::uint64_t limit, const Console& console) {
  cache::Usage damaged;
  for (const FileInfo& file : store.entries()) {
    if (!inspect(store, file).is_damaged) continue;
    store.remove(file.name);
    damaged = {damaged.files + 1, damaged.bytes + file.bytes};
  }
  const cache::Usage old = store.prune(limit);
  return report_removal({damaged.files + old.files, damaged.bytes + old.bytes}, console);
}

}  // namespace

Command cache_command() {
  const auto request = std::make_shared<CacheRequest>();
  const auto location = [request] {
    cache::Location found = cache::locate(request->folder);
    if (found.folder.empty()) refuse("there is no home folder; set HEDDLE_CACHE_DIR, or give --dir");
    return found;
  };
  const auto store = [location] { return DiskStore(location().folder); };
  const Option folder{"--dir", "FOLDER",
                      "By default $HEDDLE_CACHE_DIR, else heddle under the XDG cache folder",
                      &request->folder};
  return {.name = "cache",
          .summary = "Inspect or trim the cache of compiled code",
          .examples = {"heddle cache info", "heddle cache prune --limit 200M"},
          .subcommands = {
              {"info",
               "Show the folder and its size",
               {"heddle cache info"},
               {folder},
               [=](const Console& console) { return show_info(location(), console); }},
              {"list",
               "List the entries, the most recently used first",
               {"heddle cache list"},
               {folder},
               [=](const Console& console) { return list_entries(store(), console); }},
              {"verify",
               "Check every entry's checksum, and change nothing",
               {"heddle cache verify --dir /shared/heddle"},
               {folder},
               [=](const Console& console) { return verify_entries(store(), console); }},
              {"prune",
               "Remove damaged entries, stale temporary files, and the least recently used beyond a limit",
               {"heddle cache prune --limit 200M"},
               {folder, {"--limit", "SIZE", "Bytes, or with K, M or G (default: 1G)", &request->limit}},
               [=](const Console& console) {
                 return prune_entries(store(), read_limit(request->limit), console);
               }},
              {"clear",
               "Remove every entry; the tuning file and other files stay",
               {"heddle cache clear"},
               {folder},
               [=](const Console& console) { return report_removal(store().prune(0, {}), console); }}}};
}

}  // namespace heddle::cli
