// Cases run in a child process. A kernel that faults or hangs spoils its whole process for CUDA, so the
// parent, which never touches the GPU, fails that one case and starts another child for the rest.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace heddle::bench {

using Json = nlohmann::ordered_json;

/// The child's line to its parent.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}

  void announce_device(const std::string& name) const;
  /// Until `end`, this case takes the blame if the process dies, and has a minute to finish.
  void begin(size_t index) const;
  void end() const;
  /// A case failed if its result has a `failure`.
  void report(size_t index, const Json& result) const;
  void send(const Json& message) const;

 private:
  int descriptor_;
};

/// What a child does with the cases that have no result yet. It may return early. `one_by_one` is set after a
/// child has died with no case to blame: it must then do nothing for a case outside `begin` and `end`.
using Worker = std::function<void(const std::vector<size_t>& pending, bool one_by_one, const Channel&)>;

struct Listener {
  std::function<void(const std::string&)> on_device;
  std::function<void(size_t index, const Json& result)> on_result;
};

/// Gets a result for each case. An exception that escapes the worker is thrown here as an `Error`.
void supervise(size_t cases, const Worker& worker, const Listener& listener);

}  // namespace heddle::bench
