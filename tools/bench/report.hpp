// The table on standard output and the JSON file. Both are up to date after every case.
#pragma once

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "runtime/measure/suite.hpp"
#include "tools/bench/options.hpp"
#include "tools/bench/supervisor.hpp"

namespace heddle::bench {

class Report {
 public:
  /// Throws `invalid_argument` if the JSON file cannot be written.
  Report(const measure::Suite& suite, const Options& options);

  void start(const std::string& device);
  void add(size_t index, const Json& result);
  /// Prints the summary, and returns whether every case passed.
  bool finish();

 private:
  /// The figures of some cases, by column.
  using Columns = std::map<std::string, std::vector<double>>;

  void append_to_file(const std::string& text);
  void add_throughput(const measure::Case& entry, const Json& result, Columns& group);
  void add_latency(const measure::Case& entry, const Json& result);
  void print_groups() const;
  void print_slowest() const;
  void print_latencies() const;

  const measure::Suite& suite_;
  const Options& options_;
  std::ofstream file_;
  bool started_ = false;
  size_t results_ = 0;
  size_t failures_ = 0;
  std::map<std::string, Columns> groups_;
  Columns latencies_;
  /// The timed cases, by their time over what they are allowed.
  std::multimap<double, std::string, std::greater<>> by_slowness_;
};

/// Refuses a `--json` file that cannot be written. Earlier results in it survive a run that cannot start.
void check_writable(const Options& options);

}  // namespace heddle::bench
