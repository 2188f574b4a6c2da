#include "tests/support/scratch.hpp"

#include <doctest/doctest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "cache/files.hpp"

namespace heddle::test {
namespace {

constexpr const char* kNoteVariable = "HEDDLE_TEST_NOTE";

void set_variable(const char* name, const char* value) {
  if (value != nullptr) {
    setenv(name, value, 1);
  } else {
    unsetenv(name);
  }
}

}  // namespace

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "heddle-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw cache::FileError("make", path_, errno);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* previous = std::getenv(name)) previous_ = previous;
  set_variable(name, value);
}

ScopedVariable::~ScopedVariable() { set_variable(name_, previous_ ? previous_->c_str() : nullptr); }

pid_t start_child(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child > 0) return child;
  try {
    _exit(body());
  } catch (...) {
    _exit(99);
  }
}

int wait_for(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int rerun_in_fresh_process(const std::string& note) {
  const ScratchFolder folder;
  const ScopedVariable variable(kNoteVariable, note.c_str());
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::string filter = std::string("--test-case=") + doctest::getContextOptions()->currentTest->m_name;
  std::ranges::replace(filter, ',', '?');  // A comma would end the pattern.
  std::string output = "--out=" + folder / "report";
  const std::array<char*, 4> arguments{program.data(), filter.data(), output.data(), nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ) != 0) return 127;
  const int status = wait_for(child);
  const std::string report = cache::read_file(folder / "report");
  if (status == 0 && report.find(" 1 passed") != std::string::npos) return 0;
  std::fputs(report.c_str(), stdout);
  return status != 0 ? status : 127;
}

const char* fresh_process_note() { return std::getenv(kNoteVariable); }

bool is_loaded(const std::string& library) {
  return cache::read_file("/proc/self/maps").find("/" + library) != std::string::npos;
}

std::string error_of(ErrorKind kind, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind) return error.what();
    std::fprintf(stdout, "unexpected error: %s\n", error.what());
    return "(an error of another kind)";
  }
  return "(no error)";
}

}  // namespace heddle::test
