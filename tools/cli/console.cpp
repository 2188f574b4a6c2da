#include "tools/cli/console.hpp"

#include <chrono>
#include <ostream>

namespace heddle::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";
constexpr std::chrono::milliseconds kRepaintEvery(500);

/// Messages and progress come from different threads.
void write_to_err(const Console& console, std::string_view text, std::string_view end) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  console.err << (console.err_is_terminal ? kClearLine : "") << text << end << std::flush;
}

}  // namespace

void Console::result(std::string_view line) const {
  if (out_is_terminal) write_to_err(*this, "", "");
  out << line << '\n' << std::flush;
}

void Console::message(std::string_view line) const {
  write_to_err(*this, "heddle: " + std::string(line), "\n");
}

Progress::Progress(const Console& console, std::string activity) : activity_(std::move(activity)) {
  if (console.err_is_terminal) painter_ = std::thread([this, &console] { show(console); });
}

Progress::~Progress() {
  {
    const std::lock_guard lock(mutex_);
    done_ = true;
  }
  ended_.notify_one();
  if (painter_.joinable()) painter_.join();
}

void Progress::update(std::string activity) {
  const std::lock_guard lock(mutex_);
  activity_ = std::move(activity);
}

void Progress::show(const Console& console) {
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  while (!ended_.wait_for(lock, kRepaintEvery, [this] { return done_; })) {
    const auto seconds = (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1);
    write_to_err(console, activity_, "... " + std::to_string(seconds) + " s");
  }
  write_to_err(console, "", "");
}

}  // namespace heddle::cli
