#include "tools/bench/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "generator/support/check.hpp"
#include "heddle/error.hpp"
#include "runtime/measure/stopwatch.hpp"

namespace heddle::bench {
namespace {

/// A case that is slower than a rival by more than this is marked.
constexpr double kLevel = 1.05;
constexpr std::string_view kFileEnd = "\n]}\n";
constexpr std::array<const char*, 6> kLatencies{"plan_ms",        "disk_plan_ms", "bundle_plan_ms",
                                                "memory_plan_us", "launch_us",    "bare_launch_us"};

double number(const Json& result, const char* key) {
  const auto found = result.find(key);
  return found != result.end() && found->is_number() ? found->get<double>() : 0;
}

/// A dash stands for 0, which no figure is.
std::string cell(double value, int decimals = 2) {
  return value > 0 ? fmt::format("{:.{}f}", value, decimals) : "-";
}

double geometric_mean(const std::vector<double>& values) {
  double logs = 0;
  for (const double value : values) logs += std::log(value);
  return values.empty() ? 0 : std::exp(logs / static_cast<double>(values.size()));
}

double largest(const std::vector<double>& values) {
  return values.empty() ? 0 : *std::max_element(values.begin(), values.end());
}

/// What a reader should notice about a timed case.
std::string remarks(const Json& result, double peer_ratio) {
  std::string text;
  const double ms = number(result, "ms");
  const double cufft_ms = result.value("cufft_covers", "") == "the case" ? number(result, "cufft_ms") : 0;
  if (cufft_ms > 0 && ms > kLevel * cufft_ms) text += " >cuFFT";
  if (peer_ratio > 0 && ms > kLevel * peer_ratio * number(result, "copy_ms")) text += " >peer";
  const Json& launches = result.at("launches");
  if (std::any_of(launches.begin(), launches.end(),
                  [](const Json& kernel) { return kernel["local_bytes"] > 0; })) {
    text += " spills";
  }
  const Json candidates = result.value("candidates", Json::array());
  const auto rejected = std::count_if(candidates.begin(), candidates.end(),
                                      [](const Json& one) { return one.contains("failure"); });
  if (rejected > 0) text += fmt::format(" {} rejected", rejected);
  if (result.contains("cufft_failure")) text += " (" + result["cufft_failure"].get<std::string>() + ")";
  return text;
}

}  // namespace

void check_writable(const Options& options) {
  if (!options.json_file.empty() && !std::ofstream(options.json_file, std::ios::app))
    refuse("cannot write " + options.json_file);
}

Report::Report(const measure::Suite& suite, const Options& options) : suite_(suite), options_(options) {
  check_writable(options);
}

void Report::append_to_file(const std::string& text) {
  if (options_.json_file.empty()) return;
  file_ << text << kFileEnd << std::flush;
  if (!file_) throw Error(ErrorKind::internal, "cannot write " + options_.json_file);
  file_.seekp(-std::ssize(kFileEnd), std::ios::cur);
}

void Report::start(const std::string& device) {
  if (std::exchange(started_, true)) return;
  if (!options_.json_file.empty()) file_.open(options_.json_file);
  append_to_file(fmt::format(R"({{"device": {}, "cases": [)", Json(device).dump()));
  if (options_.latency) {
    fmt::print("{}\n{:<26} {:>8} {:>8} {:>9} {:>9} {:>9} {:>8}\n", device, "case", "cold ms", "disk ms",
               "bundle ms", "memory us", "launch us", "bare us");
    return;
  }
  fmt::print("{}. Ratios are to a copy's time; * marks cuFFT on a pipeline's transforms alone.\n", device);
  fmt::print("{:<26} {:>7} {:>5} {:>5} {:>5}  {:>5} {:>7} kernels\n", "case", "ms", "ratio", "tuned", "cuFFT",
             "peer", "error");
}

void Report::add(size_t index, const Json& result) {
  const measure::Case& entry = suite_.cases[index];
  Json record{{"name", entry.name}, {"group", entry.group}};
  for (const char* key : {"ms", "copy_ms", "cufft_ms", "error", "kernels", "plan_ms"}) record[key] = nullptr;
  record.update(result);
  append_to_file((results_++ == 0 ? "\n" : ",\n") + record.dump());

  Columns& group = groups_[entry.group];
  if (result.contains("launch_us")) add_latency(entry, result);
  if (result.contains("ms")) add_throughput(entry, result, group);
  if (result.contains("error")) group["error"].push_back(number(result, "error"));
  if (result.contains("failure")) {
    ++failures_;
    group["failed"].push_back(1);
    fmt::print("{:<26} FAILED: {:.300}\n", entry.name, result["failure"].get<std::string>());
  }
  std::fflush(stdout);
}

void Report::add_throughput(const measure::Case& entry, const Json& result, Columns& group) {
  const auto ratio = [&](const char* key) {
    const double value = number(result, key) / number(result, "copy_ms");
    if (value > 0) group[key].push_back(value);
    return cell(value);
  };
  by_slowness_.emplace(number(result, "ms") / number(result, "allowed_ms"), entry.name);
  const bool partial = result.value("cufft_covers", "the case") != "the case";
  fmt::print("{:<26} {:>7} {:>5} {:>5} {:>5}{} {:>5} {:>7.1e} {}{}\n", entry.name,
             cell(number(result, "ms"), 4), ratio("ms"), ratio("tuned_ms"), ratio("cufft_ms"),
             partial ? '*' : ' ', cell(entry.best_peer()), number(result, "error"), number(result, "kernels"),
             remarks(result, entry.best_peer()));
}

void Report::add_latency(const measure::Case& entry, const Json& result) {
  for (const char* key : kLatencies) latencies_[key].push_back(number(result, key));
  latencies_["launch_ratio"].push_back(number(result, "launch_us") / number(result, "bare_launch_us"));
  const auto figure = [&](size_t column) { return number(result, kLatencies[column]); };
  fmt::print("{:<26} {:>8.0f} {:>8.2f} {:>9.2f} {:>9.2f} {:>9.2f} {:>8.2f}\n", entry.name, figure(0),
             figure(1), figure(2), figure(3), figure(4), figure(5));
}

void Report::print_groups() const {
  fmt::print("\n{:<26} {:>7} {:>5} {:>5} {:>5}  {:>5} {:>7} target\n", "geometric means", "cases", "ratio",
             "tuned", "cuFFT", "worst", "error");
  for (auto [name, columns] : groups_) {
    const double mean = geometric_mean(columns["ms"]);
    std::string verdict;
    if (const auto target = suite_.targets.find(name); target != suite_.targets.end()) {
      const bool met = columns["failed"].empty() && mean <= target->second;
      verdict = fmt::format("{:.2f} {}", target->second, met ? "met" : "MISSED");
    }
    if (!columns["failed"].empty()) verdict += fmt::format(" ({} failed)", columns["failed"].size());
    fmt::print("{:<26} {:>7} {:>5} {:>5} {:>5}  {:>5} {:>7.1e} {}\n", name, columns["error"].size(),
               cell(mean, 3), cell(geometric_mean(columns["tuned_ms"]), 3),
               cell(geometric_mean(columns["cufft_ms"])), cell(largest(columns["ms"])),
               largest(columns["error"]), verdict);
  }
}

void Report::print_slowest() const {
  constexpr size_t kListed = 10;
  if (by_slowness_.size() <= kListed) return;
  fmt::print("\nthe slowest, by their time over that of their trips or butterflies\n");
  for (auto entry = by_slowness_.begin(); entry != std::next(by_slowness_.begin(), kListed); ++entry)
    fmt::print("{:<40} {:>5.2f}\n", entry->second, entry->first);
}

void Report::print_latencies() const {
  fmt::print("\n");
  for (const auto& [name, values] : latencies_) {
    fmt::print("{:<16} median {:>8.2f}, largest {:>8.2f}\n", name, measure::median(values), largest(values));
  }
}

bool Report::finish() {
  if (options_.latency) {
    print_latencies();
  } else {
    print_slowest();
    print_groups();
  }
  fmt::print("{} cases, {} failed\n", results_, failures_);
  return failures_ == 0;
}

}  // namespace heddle::bench
