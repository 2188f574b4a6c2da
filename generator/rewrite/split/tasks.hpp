// Cuts one draft into specs at its collectives. A value that several of those need is worked out in each.
#pragma once

#include "generator/rewrite/restater.hpp"

namespace heddle::rewrite {

/// What one rank holds of a value.
struct Share {
  Value value;
  DType dtype;
  int level = 0;  ///< How many collectives it waits for, one after another.
};

class Tasks {
 public:
  Tasks(const spec::Spec& spec, Draft& draft, const Restater& restater);

  /// An array that the caller gives.
  void declare(const Share& array);
  /// Returns what comes back, which has the same shape. An all-to-all's first axis counts the ranks.
  Share add_collective(std::string_view kind, size_t dimension, const Share& sent);
  /// Returns the name of its buffer.
  std::string add_output(const std::string& name, Share share);

  [[nodiscard]] const std::string& rank_scalar() const { return rank_scalar_; }
  [[nodiscard]] Json finish() const;

 private:
  /// What can be done once so many collectives have come back.
  struct Level {
    std::map<std::string, Share> results;  ///< By the names of their buffers.
    std::vector<Json> collectives;
  };

  Level& level_of(const Share& share);
  /// What a collective has left in a buffer needs no other.
  std::string store(const Share& share, const std::string& name);
  [[nodiscard]] std::string largest_read(const Level& level) const;
  [[nodiscard]] Json task_of(const Level& level, size_t number) const;

  const spec::Spec& spec_;
  Draft& draft_;
  const Restater& restater_;
  std::string rank_scalar_;
  std::map<std::string, Share> buffers_;  ///< Those that specs may read.
  std::vector<Level> levels_;
};

}  // namespace heddle::rewrite
