#include "runtime/simulator/signals.hpp"

namespace heddle::sim {

void Signals::merge(Clocks& own, const Clocks& more) {
  own.resize(std::max(own.size(), more.size()));
  for (std::size_t block = 0; block < more.size(); ++block) own[block] = std::max(own[block], more[block]);
}

void Signals::signal(const void* counter, const Timeline& timeline) {
  Clocks own(timeline.block + 1);
  own.back() = timeline.block_synced;
  merge(counters_[counter], known_);
  merge(counters_[counter], own);
}

void Signals::await(const void* counter) { merge(awaited_, counters_[counter]); }

}  // namespace heddle::sim
