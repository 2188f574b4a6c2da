#include "generator/builders/spare_guards.hpp"

#include <algorithm>

namespace heddle {
namespace {

/// Whether the index knows the thread only by way of `stand_in`, which is one atom or a constant.
bool varies_only_with(const Index& stand_in, const Index& index) {
  return std::ranges::all_of(index.terms(), [&](const Index::Term& term) {
    const Atom& atom = *term.atom;
    if ((atom.variation & kByThread) == 0 || Index(term.atom) == stand_in) return true;
    return atom.kind != Atom::Kind::variable && atom.kind != Atom::Kind::taken &&
           std::ranges::all_of(atom.operands,
                               [&](const Index& operand) { return varies_only_with(stand_in, operand); });
  });
}

/// Whether its range holds only under some guard.
bool is_assumed(const Index& index) {
  return std::ranges::any_of(index.terms(), [](const Index::Term& term) {
    return term.atom->kind == Atom::Kind::assumed || term.atom->kind == Atom::Kind::taken ||
           std::ranges::any_of(term.atom->operands, is_assumed);
  });
}

}  // namespace

Access with_idle_threads(const Access& load, const Team& team, const Buffer& buffer) {
  const std::vector<Condition::Clause>& clauses = load.live.clauses();
  const auto is_busy = std::ranges::find(clauses, team.thread(), &Condition::Clause::value);
  if (is_busy == clauses.end()) return load;
  const bool idles_a_warp = round_up(is_busy->bound, kWarp) < team.threads;
  const Index stand_in = team.thread_among(is_busy->bound);
  if ((idles_a_warp && buffer.hint != ir::CacheHint::read_only) || !varies_only_with(stand_in, load.offset))
    return load;
  Condition rest;
  for (const Condition::Clause& clause : clauses) {
    if (clause == *is_busy) continue;
    if (!varies_only_with(stand_in, clause.value)) return load;
    rest = rest && Condition::less(clause.value, clause.bound);
  }
  return {load.offset, rest};
}

bool is_always_readable(const Array& array, const Coordinates& at) {
  // A workspace may have elements that nothing has written.
  if (array.aliased || array.buffer.role == BufferArgument::Role::workspace ||
      array.buffer.role == BufferArgument::Role::output)
    return false;
  return std::ranges::equal(at, array.shape, [](const Index& coordinate, const Size& extent) {
    return (coordinate.variation() & ~kByThread) == 0 && !is_assumed(coordinate) && extent.is_constant() &&
           coordinate.range().least >= 0 && coordinate.range().most < extent.constant();
  });
}

}  // namespace heddle
