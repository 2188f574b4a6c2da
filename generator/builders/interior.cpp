#include "generator/builders/interior.hpp"

#include <set>

#include "generator/builders/index_code.hpp"

namespace heddle {
namespace {

/// The branch must spare so many guards or folds for each comparison of its own.
constexpr size_t kLeastSpared = 4;

/// The accesses as they are where `holds` does.
struct Interior {
  Condition holds;
  std::vector<Access> accesses;
  std::set<uint64_t> guards;
  std::set<uint64_t> folds;

  void add(const Access& access) {
    accesses.push_back({unfolded(access.offset), access.live.per_thread()});
    for (const Condition::Clause& clause : access.live.clauses()) {
      if (clause.value.variation() == kByThread) continue;
      holds = holds && Condition::less(clause.value, clause.bound);
      guards.insert(mix_hash(clause.value.hash(), clause.bound));
    }
  }

  Index unfolded(const Index& offset) {
    Index plain = offset.constant();
    for (const Index::Term& term : offset.terms()) plain = plain + unfolded(term.atom) * term.coefficient;
    return plain;
  }

  Index unfolded(const AtomRef& atom) {
    if (atom->kind == Atom::Kind::scaled) return unfolded(atom->operands[0]) * atom->size;
    if (atom->kind != Atom::Kind::assumed || atom->operands.size() == 1) return Index(atom);
    holds = holds && Condition::within(atom->operands[1], atom->operands[2]);
    folds.insert(atom->hash);
    return atom->operands[1];
  }
};

}  // namespace

ir::Values load_by_interior(KernelBuilder& kernel, const Buffer& buffer,
                            const std::vector<Access>& accesses) {
  Interior interior;
  for (const Access& access : accesses) interior.add(access);
  // Narrow elements would be unpacked in the branch, and wait there for their loads.
  const size_t spared = interior.folds.size() + (buffer.unit_bytes >= 4 ? interior.guards.size() : 0);
  if (interior.holds.is_never() || spared == 0 || spared < kLeastSpared * interior.holds.clauses().size())
    return load(kernel, buffer, accesses);

  ir::Values inside;
  ir::Values near_ends;
  ir::Values values = kernel.ir().branch(
      emit(kernel, interior.holds), [&] { return inside = load(kernel, buffer, interior.accesses); },
      [&] { return near_ends = load(kernel, buffer, accesses); });
  // An access that a repeat of it serves has the guard of that, and not its own.
  for (size_t i = 0; i < values.size(); ++i) {
    const Condition* guard = kernel.guard_of(near_ends[i]);
    const Condition* inner = kernel.guard_of(inside[i]);
    if (guard && (inner ? *inner : Condition()).implies(guard->per_thread()))
      kernel.note_guard(values[i], *guard);
  }
  return values;
}

}  // namespace heddle
