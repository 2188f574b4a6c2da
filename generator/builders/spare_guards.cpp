#include "generator/builders/spare_guards.hpp"

#include <algorithm>
#include <unordered_set>

namespace heddle {
namespace {

/// Atoms may be shared many times over, so each is visited once. Those that `is_opaque` are not looked into.
template <class Holds, class IsOpaque>
bool any_atom(const Index& root, const Holds& holds, const IsOpaque& is_opaque) {
  std::vector<const Index*> waiting{&root};
  std::unordered_set<uint64_t> seen;
  while (!waiting.empty()) {
    const Index& index = *waiting.back();
    waiting.pop_back();
    for (const Index::Term& term : index.terms()) {
      if (is_opaque(term.atom) || !seen.insert(term.atom->hash).second) continue;
      if (holds(*term.atom)) return true;
      for (const Index& operand : term.atom->operands) waiting.push_back(&operand);
    }
  }
  return false;
}

/// Whether the index knows the thread only by way of `stand_in`, which is one atom or a constant.
bool varies_only_with(const Index& stand_in, const Index& index) {
  return !any_atom(
      index,
      [](const Atom& atom) { return atom.kind == Atom::Kind::variable || atom.kind == Atom::Kind::taken; },
      [&](const AtomRef& atom) { return (atom->variation & kByThread) == 0 || Index(atom) == stand_in; });
}

/// Whether its range holds only under some guard.
bool is_assumed(const Index& index) {
  return any_atom(
      index,
      [](const Atom& atom) { return atom.kind == Atom::Kind::assumed || atom.kind == Atom::Kind::taken; },
      [](const AtomRef&) { return false; });
}

bool always_lies_within(const Index& coordinate, const Size& extent) {
  return !is_assumed(coordinate) && extent.is_constant() && coordinate.range().least >= 0 &&
         coordinate.range().most < extent.constant();
}

}  // namespace

Access with_idle_threads(const Access& load, const Team& team) {
  const std::vector<Condition::Clause>& clauses = load.live.clauses();
  const auto is_busy = std::ranges::find(clauses, team.thread(), &Condition::Clause::value);
  if (is_busy == clauses.end() || round_up(is_busy->bound, kWarp) < team.threads) return load;
  const Index stand_in = team.thread_among(is_busy->bound);
  if (!varies_only_with(stand_in, load.offset)) return load;
  Condition rest;
  for (const Condition::Clause& clause : clauses) {
    if (clause == *is_busy) continue;
    if (!varies_only_with(stand_in, clause.value)) return load;
    rest = rest && Condition::less(clause.value, clause.bound);
  }
  return {load.offset, rest};
}

std::vector<Site> with_dead_slots(std::vector<Site> sites, const Array& array) {
  // A workspace may have elements that nothing has written.
  if (array.aliased || array.buffer.role == BufferArgument::Role::workspace ||
      array.buffer.role == BufferArgument::Role::output)
    return sites;
  // Loads that differ from block to block might add to the traffic with memory.
  const auto is_harmless = [is_cached = array.dense_bytes().typical() <= kLargestCachedBytes](
                               const Index& coordinate, const Size& extent) {
    return (is_cached || (coordinate.variation() & ~kByThread) == 0) &&
           always_lies_within(coordinate, extent);
  };
  for (Site& site : sites) {
    if (!site.live.is_never() && std::ranges::equal(site.at, array.shape, is_harmless)) site.live = {};
  }
  return sites;
}

}  // namespace heddle
