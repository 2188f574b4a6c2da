// Where the tool reads and writes. Results go to `out`; messages and progress go to `err`.
#pragma once

#include <condition_variable>
#include <iosfwd>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace heddle::cli {

struct Console {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
  bool out_is_terminal = false;
  bool err_is_terminal = false;

  /// Each writes one line.
  void result(std::string_view line) const;
  void message(std::string_view line) const;
};

/// While it lives, a terminal shows what is being done and for how long, once that is long enough to notice.
class Progress {
 public:
  Progress(const Console& console, std::string activity);
  ~Progress();

  /// Any thread may call it.
  void update(std::string activity);

 private:
  void show(const Console& console);

  std::mutex mutex_;
  std::condition_variable ended_;
  bool done_ = false;
  std::string activity_;
  std::thread painter_;
};

}  // namespace heddle::cli
