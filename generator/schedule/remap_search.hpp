// What the searches for a remap's schedules share: the tiles to try, and the candidates found so far.
#pragma once

#include <set>

#include "generator/choice/chooser.hpp"
#include "generator/cost/cost.hpp"
#include "generator/target.hpp"

namespace heddle {

inline constexpr int64_t kMostThreadBytes = 128;

class RemapSearch {
 public:
  RemapSearch(const Geometry& geometry, const Target& target);

  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  [[nodiscard]] const Target& target() const { return target_; }
  /// Of an element, anywhere in the kernel.
  [[nodiscard]] int widest_bytes() const { return widest_bytes_; }
  /// That a thread should hold.
  [[nodiscard]] int64_t most_slots() const { return most_slots_; }

  /// Grown along the memory order of both sides. There is at least one.
  [[nodiscard]] std::set<Extents> tiles(int64_t largest_bytes) const;

  /// Sets the schedule's limits, and puts a cost on it. `kind` tells apart those of one tile and runs.
  void keep(Schedule schedule, const Work& work, uint64_t kind);
  [[nodiscard]] std::vector<Candidate<Schedule>> release() { return std::move(found_); }

 private:
  const Geometry& geometry_;
  const Target& target_;
  int held_bytes_;
  int widest_bytes_;
  double element_instructions_;
  int64_t most_slots_;
  std::vector<Candidate<Schedule>> found_;
};

}  // namespace heddle
