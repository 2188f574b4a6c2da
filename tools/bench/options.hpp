#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "generator/choice/weights.hpp"

namespace heddle::bench {

struct Options {
  std::vector<std::string> suites{"main"};
  std::vector<std::string> filters;
  int every = 1;
  std::uint64_t seed = 1;

  int runs = 11;
  int check_effort = 1;
  bool skip_cufft = false;
  bool tune = false;
  int candidates = 8;
  std::optional<Weights> weights;  ///< They take the place of the shipped ones.
  bool latency = false;
  bool exchanges = false;

  std::string cache_dir;
  std::string json_file;
};

}  // namespace heddle::bench
