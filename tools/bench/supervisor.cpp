#include "tools/bench/supervisor.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>

#include "generator/support/check.hpp"

namespace heddle::bench {
namespace {

constexpr unsigned kPatienceSeconds = 60;

[[noreturn]] void be_child(const Worker& worker, const std::vector<size_t>& pending, bool one_by_one,
                           const Channel& channel) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    worker(pending, one_by_one, channel);
  } catch (const std::exception& error) {
    channel.send({{"fatal", error.what()}});
  }
  _exit(0);
}

void for_each_line(int descriptor, const std::function<void(const std::string&)>& take) {
  std::string text;
  std::array<char, 1 << 16> block;
  for (ssize_t count = 0; (count = read(descriptor, block.data(), block.size())) > 0;) {
    text.append(block.data(), count);
    for (size_t end = 0; (end = text.find('\n')) != std::string::npos; text.erase(0, end + 1))
      take(text.substr(0, end));
  }
}

std::string cause_of_death(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("the process exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGALRM) return fmt::format("no result within {} s", kPatienceSeconds);
  return fmt::format("the process died: {}", strsignal(WTERMSIG(status)));
}

/// Runs one child to its end. Returns false if it died with no case to blame.
bool run_child(const Worker& worker, const Listener& listener, std::vector<size_t>& pending,
               bool one_by_one) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0)
    throw Error(ErrorKind::internal, fmt::format("cannot start a process: {}", std::strerror(errno)));
  if (child == 0) be_child(worker, pending, one_by_one, Channel(ends[1]));
  close(ends[1]);

  const auto finish = [&](size_t index, const Json& result) {
    if (std::erase(pending, index) > 0) listener.on_result(index, result);
  };
  std::optional<size_t> current;
  std::string fatal;
  for_each_line(ends[0], [&](const std::string& line) {
    const Json message = Json::parse(line);
    if (message.contains("device")) listener.on_device(message["device"]);
    if (message.contains("begin")) current = message["begin"].get<size_t>();
    if (message.contains("end")) current.reset();
    if (message.contains("result")) finish(message["index"], message["result"]);
    if (message.contains("fatal")) fatal = message["fatal"];
  });
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);

  if (!fatal.empty()) throw Error(ErrorKind::driver, fatal);
  if (current) finish(*current, {{"failure", cause_of_death(status)}});
  return status == 0 || current;
}

}  // namespace

void Channel::send(const Json& message) const {
  const std::string line = message.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
  dprintf(descriptor_, "%s", line.c_str());
}

void Channel::announce_device(const std::string& name) const { send({{"device", name}}); }

void Channel::begin(size_t index) const {
  send({{"begin", index}});
  alarm(kPatienceSeconds);
}

void Channel::end() const {
  alarm(0);
  send({{"end", true}});
}

void Channel::report(size_t index, const Json& result) const { send({{"index", index}, {"result", result}}); }

void supervise(size_t cases, const Worker& worker, const Listener& listener) {
  std::vector<size_t> pending;
  for (size_t i = 0; i < cases; ++i) pending.push_back(i);
  for (bool one_by_one = false; !pending.empty();) {
    const size_t before = pending.size();
    const bool blamed = run_child(worker, listener, pending, one_by_one);
    ensure(pending.size() < before || (!blamed && !one_by_one), "a worker gets some case done");
    one_by_one = one_by_one || !blamed;
  }
}

}  // namespace heddle::bench
