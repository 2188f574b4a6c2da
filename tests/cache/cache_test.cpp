#include "cache/cache.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "cache/bytes.hpp"
#include "cache/finally.hpp"
#include "runtime/parallel.hpp"
#include "tests/support/scratch.hpp"

namespace heddle::cache {
namespace {

using test::ScopedVariable;
using test::ScratchFolder;

std::string value_of(int number) { return std::string(1000, static_cast<char>('a' + number % 26)); }
Digest key_for(int number) { return sha256(std::to_string(number)); }
std::string entry_path(const std::string& folder, int number) {
  return folder + "/" + to_hex(view_of(key_for(number))) + ".heddle";
}

/// A cache as a new process would see it, which counts what it makes and hears.
struct Client {
  explicit Client(const std::string& folder) : Client(CacheOptions{.location = locate(folder)}) {}
  explicit Client(CacheOptions options)
      : cache((
            options.log = [this](auto text) { log.append(text); }, options)) {}

  bool gets(int number) {
    return *cache.obtain(key_for(number), "label", [&] { return ++made, value_of(number); }) ==
           value_of(number);
  }

  std::atomic<int> made = 0;
  std::string log;
  Cache cache;
};

int makes(Client&& client, int number) {
  CHECK(client.gets(number));
  return client.made;
}

void age(const std::string& path, int seconds) {
  const timespec then{.tv_sec = time(nullptr) - seconds};
  const std::array times{then, then};
  REQUIRE(utimensat(AT_FDCWD, path.c_str(), times.data(), 0) == 0);
}

int calls_until_fault = 0;
bool fault_persists = false;
std::string failed_call;

int failing_in_turn(std::string_view call) {
  if (--calls_until_fault == 0) failed_call = call;
  return calls_until_fault == 0 || (fault_persists && calls_until_fault < 0) ? EIO : 0;
}

TEST_SUITE("cache") {
  TEST_CASE("SHA-256 gives the digests that the standard lists") {
    const auto hex = [](const std::string& text) { return to_hex(view_of(sha256(text))); };
    CHECK(hex("") == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    CHECK(hex("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    CHECK(hex("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq") ==
          "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
    CHECK(hex(std::string(1000000, 'a')) ==
          "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
    CHECK(key_of({"ab", "c"}) != key_of({"a", "bc"}));
  }

  TEST_CASE("a sealed file of a later version is refused by name") {
    CHECK(unseal({"MAGIC", 2}, seal({"MAGIC", 1}, "old")).payload == "old");
    CHECK_REFUSED(invalid_argument, unseal({"MAGIC", 2}, seal({"MAGIC", 3}, "new")), "version 3");
  }

  TEST_CASE("memory forgets what was used least recently") {
    Lru<int> lru(30);
    for (const char* key : {"a", "b", "c"}) lru.insert(key, std::make_shared<int>(), 10);
    lru.find("a");
    lru.insert("d", std::make_shared<int>(), 10);
    lru.insert("too heavy", std::make_shared<int>(), 31);
    std::string kept;
    for (const char* key : {"a", "b", "c", "d", "too heavy"}) kept += lru.find(key) ? key : "";
    CHECK(kept == "acd");
  }

  TEST_CASE("a value is made once, in a folder made on demand") {
    const ScratchFolder scratch;
    Client first(scratch / "a/b");
    CHECK((first.gets(1) && first.gets(1) && first.gets(2)));
    CHECK(first.made == 2);
    CHECK(first.log.empty());
    CHECK(makes(Client(scratch / "a/b"), 1) == 0);
    CHECK(list_files(scratch / "a/b").size() == 2);
  }

  TEST_CASE("a damaged entry is made again and replaced") {
    const ScratchFolder scratch;
    makes(Client(scratch.path()), 1);
    makes(Client(scratch.path()), 2);
    const std::string path = entry_path(scratch.path(), 1);
    const std::string whole = read_file(path);
    std::vector<std::string> damaged{read_file(entry_path(scratch.path(), 2)), whole + "x"};
    for (size_t at = 0; at < whole.size(); at += 13) {
      damaged.push_back(whole.substr(0, at));
      damaged.emplace_back(whole)[at] ^= static_cast<char>(1 << at % 8);
    }
    for (const std::string& bytes : damaged) {
      write_file_atomically(path, bytes);
      REQUIRE(makes(Client(scratch.path()), 1) == 1);
      REQUIRE(read_file(path) == whole);
    }
  }

  TEST_CASE("each file operation may fail, once or from then on") {
    std::set<std::string> failed;
    for (int trial = 0; trial < 200; ++trial) {
      const ScratchFolder scratch;
      const Location home{scratch / "home/heddle", false};
      makes(Client(CacheOptions{.location = home}), 1);
      write_file_atomically(entry_path(home.folder, 9) + "-lock", "");
      age(entry_path(home.folder, 9) + "-lock", 7200);

      Client client(CacheOptions{.location = home});
      calls_until_fault = 1 + trial / 2;
      fault_persists = trial % 2 == 1;
      inject_faults(failing_in_turn);
      const Finally restore([] { inject_faults(nullptr); });
      REQUIRE((client.gets(1) && client.gets(2)));
      if (calls_until_fault > 0) break;
      failed.insert(failed_call);
      CAPTURE(failed_call);
      if (failed_call != "utimensat" && failed_call != "fstatat")
        CHECK(client.log.find("cache: cannot") == 0);

      inject_faults(nullptr);
      for (const FileInfo& file : list_files(home.folder)) CHECK(!file.name.ends_with(kTemporarySuffix));
      for (const FileInfo& file : DiskStore(home.folder).entries())
        CHECK(DiskStore(home.folder).load_file(file.name));
    }
    CHECK(failed == std::set<std::string>{"close", "flock", "fstatat", "mkdir", "open", "opendir", "read",
                                          "rename", "stat", "unlink", "utimensat", "write"});
  }

  TEST_CASE("the folder comes from the option, the variable, XDG or the home folder") {
    const ScopedVariable named("HEDDLE_CACHE_DIR", "/named");
    const ScopedVariable xdg("XDG_CACHE_HOME", "/xdg");
    const ScopedVariable home("HOME", "/home/someone");
    CHECK(locate("/option").folder == "/option");
    CHECK((locate().folder == "/named" && locate().named));
    const ScopedVariable unnamed("HEDDLE_CACHE_DIR", nullptr);
    CHECK((locate().folder == "/xdg/heddle" && !locate().named));
    const ScopedVariable relative("XDG_CACHE_HOME", "xdg");
    CHECK(locate().folder == "/home/someone/.cache/heddle");
    const ScopedVariable homeless("HOME", nullptr);
    Client client("");
    CHECK(client.gets(1));
    CHECK(client.log.find("no home folder") != std::string::npos);
  }

  TEST_CASE("a folder that cannot be made fails nothing") {
    const ScratchFolder scratch;
    write_file_atomically(scratch / "file", "");
    Client client(scratch / "file/cache");
    CHECK(client.gets(1));
    CHECK(client.log.find("cannot make the folder") != std::string::npos);
  }

  TEST_CASE("a folder that others can write is used only if it is named") {
    const ScratchFolder scratch;
    makes(Client(scratch.path()), 1);
    chmod(scratch.path().c_str(), 0777);
    Client wary(CacheOptions{.location = Location{scratch.path(), false}});
    CHECK((wary.gets(1) && wary.gets(2)));
    CHECK(wary.made == 2);
    CHECK(wary.log.find("others can write") != std::string::npos);
    CHECK(list_files(scratch.path()).size() == 1);
    CHECK(makes(Client(scratch.path()), 1) == 0);
  }

  TEST_CASE("a shared folder is read and never changed") {
    const ScratchFolder shared;
    makes(Client(shared.path()), 1);
    age(entry_path(shared.path(), 1), 1000);
    const auto before = list_files(shared.path()).at(0).modified;
    Client client(CacheOptions{.shared_folders = {shared / "missing", shared.path()}});
    CHECK((client.gets(1) && client.gets(2)));
    CHECK(client.made == 1);
    REQUIRE(list_files(shared.path()).size() == 1);
    CHECK(list_files(shared.path())[0].modified == before);
  }

  TEST_CASE("the disk keeps to its limit by dropping what was used least recently") {
    const ScratchFolder scratch;
    for (int number = 0; number < 4; ++number) {
      makes(Client(scratch.path()), number);
      age(entry_path(scratch.path(), number), 1000 - number);
    }
    const std::uint64_t limit = DiskStore(scratch.path()).usage().bytes;
    Client client(CacheOptions{.location = locate(scratch.path()), .disk_limit_bytes = limit});
    CHECK((client.gets(0) && client.gets(4)));
    std::string kept;
    for (int number = 0; number < 5; ++number)
      kept += read_file_if_present(entry_path(scratch.path(), number)) ? 'y' : 'n';
    CHECK(kept == "ynnyy");
    for (int number = 5; number < 40; ++number) {
      client.gets(number);
      REQUIRE(DiskStore(scratch.path()).usage().bytes <= limit);
    }
  }

  TEST_CASE("pruning sweeps stale scratch files and spares files that are not the cache's") {
    const ScratchFolder scratch;
    const std::string entry = entry_path(scratch.path(), 1);
    const std::vector<std::string> foreign{scratch / "notes.heddle", entry + ".bak",
                                           scratch / "a.1.heddle-tmp"};
    for (const std::string& path : {foreign[0], foreign[1], foreign[2], entry, entry + ".1.heddle-tmp"}) {
      write_file_atomically(path, "");
      age(path, 7200);
    }
    write_file_atomically(entry + ".2.heddle-tmp", "being written");
    CHECK(DiskStore(scratch.path()).prune(0).files == 2);
    CHECK(list_files(scratch.path()).size() == 4);
    for (const std::string& path : foreign) CHECK(read_file_if_present(path));
  }

  TEST_CASE("a stopped holder of a lock delays others for a bounded time") {
    const ScratchFolder scratch;
    const auto held = DiskStore(scratch.path()).lock(key_for(1), {});
    Client client(
        CacheOptions{.location = locate(scratch.path()), .patience = std::chrono::milliseconds(20)});
    CHECK(client.gets(1));
    CHECK(client.log.find("cannot lock") != std::string::npos);
  }

  TEST_CASE("16 cold processes share a folder while some are killed in mid-write") {
    constexpr int kKeys = 8;
    const ScratchFolder scratch;
    struct Tally {
      std::atomic<int> made;
      std::atomic<int> victims;
    };
    static Tally* tally = nullptr;
    tally = static_cast<Tally*>(
        mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    const auto work = [&] {
      inject_faults([](std::string_view call) {
        // The first two to write die with an empty file, and two more with a whole one that is unpublished.
        int victims = tally->victims;
        const bool due = victims < 4 && call == (victims < 2 ? "write" : "rename");
        if (due && tally->victims.compare_exchange_strong(victims, victims + 1)) raise(SIGKILL);
        return 0;
      });
      Cache cache({.location = locate(scratch.path()), .patience = std::chrono::hours(1)});
      for (int number = 0; number < kKeys; ++number) {
        const auto make = [&] { return ++tally->made, usleep(10000), value_of(number); };
        if (*cache.obtain(key_for(number), "", make) != value_of(number)) return 1;
      }
      return 0;
    };
    std::vector<pid_t> children(16);
    for (pid_t& child : children) child = test::start_child(work);
    std::map<int, int> endings;
    for (const pid_t child : children) ++endings[test::wait_for(child)];
    CHECK(endings == std::map<int, int>{{-SIGKILL, 4}, {0, 12}});
    CHECK(tally->made == kKeys + 4);
    CHECK(DiskStore(scratch.path()).prune(UINT64_MAX, {}).files >= 4);
    CHECK(list_files(scratch.path()).size() == kKeys);
    munmap(tally, sizeof(Tally));
  }
}

TEST_SUITE("threads") {
  TEST_CASE("threads that want one value make it once, and survive a maker that fails") {
    Cache cache({});
    std::atomic<int> attempts = 0;
    std::atomic<int> served = 0;
    const auto make = [&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      if (++attempts == 1) throw Damaged("the first attempt fails");
      return value_of(1);
    };
    const auto want = [&](size_t) {
      try {
        served += *cache.obtain(key_for(1), "", make) == value_of(1) ? 1 : 0;
      } catch (const Damaged&) {
      }
    };
    runtime::parallel_for(8, want, 8);
    CHECK(attempts == 2);
    CHECK(served == 7);
  }

  TEST_CASE("threads share a cache that keeps evicting") {
    const ScratchFolder scratch;
    Client client(CacheOptions{
        .location = locate(scratch.path()), .disk_limit_bytes = 6000, .memory_limit_bytes = 3000});
    std::atomic<int> right = 0;
    runtime::parallel_for(
        400, [&](size_t i) { right += client.gets(static_cast<int>(i * 7 % 11)) ? 1 : 0; }, 8);
    CHECK(right == 400);
    CHECK(client.log.empty());
  }
}

}  // namespace
}  // namespace heddle::cache
