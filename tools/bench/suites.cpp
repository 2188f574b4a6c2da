#include "tools/bench/suites.hpp"

#include <fmt/core.h>
#include <suite_texts.hpp>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cache/files.hpp"
#include "generator/support/check.hpp"
#include "heddle/error.hpp"
#include "heddle/spec.hpp"
#include "runtime/reference/compare.hpp"
#include "tools/bench/random_cases.hpp"

namespace heddle::bench {
namespace {

using measure::Case;
using measure::Suite;
using reference::Dice;

Case rows_case(const std::string& group, const std::string& op, int64_t length, DType precision,
               int64_t batch) {
  const DType dtype = op == "rfft" ? precision : complex_of(precision);
  const Spec spec =
      Pipeline({"batch", op == "irfft" ? length / 2 + 1 : length}, dtype).op(op, {{"n", length}});
  return {.name = fmt::format("{}_f{}_{}", op, 8 * bytes_of(precision), length),
          .group = group,
          .spec = spec.text(),
          .sizes = {{"batch", batch}}};
}

/// Every length to 1024 and a sample up to 2^24, held to the promised accuracy. The precisions alternate.
Suite sweep_suite(uint64_t seed) {
  const std::array<std::string, 4> ops{"fft", "ifft", "rfft", "irfft"};
  Suite suite;
  const auto add = [&](const std::string& range, size_t op, int64_t length, uint64_t turn) {
    const DType precision = (turn + seed) % 2 == 0 ? DType::float32 : DType::float64;
    const std::string group = fmt::format("sweep_{}_f{}", range, 8 * bytes_of(precision));
    // A few rows of a cluster's length take other kernels than many do.
    const int64_t points = length > 4096 && turn / 4 % 2 == 0 ? 1 << 19 : 4096;
    suite.cases.push_back(rows_case(group, ops[op % 4], length, precision, 1 + points / length));
    suite.cases.back().error_bound = reference::accuracy_bound(length, precision);
  };
  for (int64_t length = 1; length <= 1024; ++length) {
    for (size_t op = 0; op < ops.size(); ++op) add("short", op, length, length / 2 + op);
  }
  Dice dice(seed);
  for (size_t i = 0; i < 160; ++i) add("long", i, random_length(dice, 1025, 1 << 24, i / 8 % 2 == 0), i / 4);
  return suite;
}

Suite sample_suite(uint64_t seed) {
  Dice dice(seed);
  Suite suite;
  for (const bool smooth : {true, false}) {
    for (int i = 0; i < 100; ++i) {
      const int64_t length = random_length(dice, 16, 1 << 20, smooth);
      suite.cases.push_back(rows_case(smooth ? "sample_smooth_length" : "sample_any_length", "fft", length,
                                      DType::float32, kSampleBytes / bytes_of(DType::complex64) / length));
    }
  }
  for (int i = 0; i < 100; ++i) suite.cases.push_back(random_permutation(dice, false));
  for (int i = 0; i < 50; ++i) {
    for (Case entry :
         {random_permutation(dice, true), random_layout(dice), random_transform(dice), random_job(dice)}) {
      entry.name += fmt::format("_{}", i);
      suite.cases.push_back(std::move(entry));
    }
  }
  return suite;
}

Suite load_suite(const std::string& name, const Options& options) {
  if (name == "main") return measure::parse_suite(kMainSuite);
  if (name == "extra") return measure::parse_suite(kExtraSuite);
  if (name == "everyday") return measure::parse_suite(kEverydaySuite);
  if (name == "jobs") return measure::parse_suite(kJobsSuite);
  if (name == "sample") return sample_suite(options.seed);
  if (name == "sweep") return sweep_suite(options.seed);
  if (std::error_code ignored; std::filesystem::equivalent(options.json_file, name, ignored)) {
    refuse(fmt::format("--json would replace the suite '{}'", name));
  }
  const std::string text = cache::read_file(name);
  try {
    return measure::parse_suite(text);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", name, error.what()));
  }
}

/// A filter that is some case's whole name or group matches only that, so `c64_64` can be had alone.
bool matches(const std::string& filter, const Case& entry, const std::vector<Case>& all) {
  const auto names = [&](const Case& other) { return other.name == filter || other.group == filter; };
  if (entry.name.find(filter) == std::string::npos && entry.group.find(filter) == std::string::npos)
    return false;
  return names(entry) || std::none_of(all.begin(), all.end(), names);
}

}  // namespace

Suite select_cases(const Options& options) {
  Suite selection;
  std::vector<Case> all;
  for (const std::string& name : options.suites) {
    Suite suite = load_suite(name, options);
    all.insert(all.end(), suite.cases.begin(), suite.cases.end());
    selection.targets.merge(suite.targets);
  }
  int64_t matched = 0;
  for (const Case& entry : all) {
    const auto passes = [&](const std::string& filter) { return matches(filter, entry, all); };
    if (!options.filters.empty() && std::none_of(options.filters.begin(), options.filters.end(), passes))
      continue;
    if (matched++ % options.every == 0) selection.cases.push_back(entry);
  }
  if (selection.cases.empty()) refuse("no case matches");
  return selection;
}

}  // namespace heddle::bench
