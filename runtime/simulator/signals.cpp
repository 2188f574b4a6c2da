#include "runtime/simulator/signals.hpp"

namespace heddle::sim {

void Signals::Knowledge::add(const Knowledge& other) {
  const auto merge = [](Clocks& own, const Clocks& more) {
    own.resize(std::max(own.size(), more.size()));
    for (std::size_t block = 0; block < more.size(); ++block) own[block] = std::max(own[block], more[block]);
  };
  merge(over, other.over);
  merge(visible, other.visible);
}

void Signals::signal(const void* counter, bool with_writes, const Timeline& timeline) {
  Clocks own(timeline.block + 1);
  own.back() = static_cast<std::uint16_t>(timeline.block_synced);
  counters_[counter].add(known_);
  counters_[counter].add({own, with_writes ? own : Clocks()});
}

void Signals::await(const void* counter, bool with_writes) {
  const Knowledge& signalled = counters_[counter];
  awaited_.add({signalled.over, with_writes ? signalled.visible : Clocks()});
}

}  // namespace heddle::sim
