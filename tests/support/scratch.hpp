// Folders, environment variables and processes that a test makes for itself.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "heddle/error.hpp"

namespace heddle::test {

/// A new folder, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

/// Sets a variable, or unsets it if `value` is null, while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ~ScopedVariable();
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

/// Forks a child that exits with what `body` returns, or with 99 if it throws.
pid_t start_child(const std::function<int()>& body);
/// The exit status, or minus the signal that ended it.
int wait_for(pid_t child);

/// For what happens once in a process. Runs the current test case again in a fresh one, with the present
/// environment, where `fresh_process_note` gives `note`. Returns as `wait_for`.
int rerun_in_fresh_process(const std::string& note = "");
/// Null in the first process.
const char* fresh_process_note();

/// Whether a library whose file name starts so is mapped into this process.
bool is_loaded(const std::string& library);

/// The message of the error of this kind that `action` throws; any other outcome is described instead.
std::string error_of(ErrorKind kind, const std::function<void()>& action);

}  // namespace heddle::test

#define CHECK_REFUSED(kind, expression, part)                                         \
  do {                                                                                \
    const std::string message_ =                                                      \
        heddle::test::error_of(heddle::ErrorKind::kind, [&] { (void)(expression); }); \
    CHECK_MESSAGE(message_.find(part) != std::string::npos, message_);                \
  } while (false)
