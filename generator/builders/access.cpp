#include "generator/builders/access.hpp"

#include <algorithm>
#include <bit>

#include "generator/builders/element.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/spare_guards.hpp"

namespace heddle {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

/// Positions of accesses to consecutive units.
using Vector = std::vector<size_t>;

/// Builds the instructions for one list of accesses.
class Transfer {
 public:
  Transfer(KernelBuilder& kernel, const Buffer& buffer, const std::vector<Access>& accesses)
      : kernel_(kernel),
        ir_(kernel.ir()),
        buffer_(buffer),
        accesses_(accesses),
        served_by_(accesses.size()) {}

  Values load() {
    Values values(accesses_.size(),
                  is_float(buffer_.type) ? ir_.real(buffer_.type, 0) : ir_.integer(buffer_.type, 0));
    const std::vector<Vector> vectors = vectorise(live_accesses(true), true);
    const std::vector<Values> words = load_words(vectors);
    for (size_t v = 0; v < vectors.size(); ++v) distribute(vectors[v], words[v], values);
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = values[served_by_[i]];
      const Condition& guard = accesses_[served_by_[i]].live;
      if (!guard.is_always() && !guard.is_never()) kernel_.note_guard(values[i], guard);
    }
    return values;
  }

  void store(const Values& values) { store_vectors(vectorise(live_accesses(false), true), values); }

  void add_atomically(const Values& values) {
    for (size_t i = 0; i < accesses_.size(); ++i) {
      if (accesses_[i].live.is_never()) continue;
      ir::Instruction addition = instruction_for(Op::store, {i});
      addition.operands.push_back(values[i].id());
      addition.adds = true;
      ir_.add(addition);
    }
  }

 private:
  /// Leaves out those that never happen, and repeats, whose first occurrence `served_by_` records. A load
  /// also serves later ones that happen less often.
  Vector live_accesses(bool loads) {
    Vector live;
    std::unordered_map<uint64_t, size_t> first;
    for (size_t i = 0; i < accesses_.size(); ++i) {
      const size_t earlier = first.emplace(accesses_[i].offset.hash(), i).first->second;
      const Condition& guard = accesses_[i].live;
      const bool is_served = loads && !guard.is_never() ? guard.implies(accesses_[earlier].live)
                                                        : guard == accesses_[earlier].live;
      served_by_[i] = is_served ? earlier : i;
      if (served_by_[i] == i && !accesses_[i].live.is_never()) live.push_back(i);
    }
    return live;
  }

  [[nodiscard]] bool has_one_guard(std::span<const size_t> vector) const {
    return std::ranges::all_of(vector,
                               [&](size_t i) { return accesses_[i].live == accesses_[vector[0]].live; });
  }

  /// How many of `sorted`, which share all but their constant, one instruction can take from the front.
  [[nodiscard]] size_t widest_prefix(std::span<const size_t> sorted, bool mixing_guards) const {
    const Index& start = accesses_[sorted[0]].offset;
    size_t run = 1;
    while (run < sorted.size() &&
           accesses_[sorted[run]].offset.constant() == start.constant() + static_cast<int64_t>(run) &&
           static_cast<int>(run) * buffer_.unit_bytes < std::min(buffer_.alignment, kWidestAccess)) {
      ++run;
    }
    size_t width = std::bit_floor(run);
    while (width > 1 && !((mixing_guards || has_one_guard(sorted.first(width))) &&
                          is_multiple(start, static_cast<int64_t>(width)))) {
      width /= 2;
    }
    return width;
  }

  [[nodiscard]] std::vector<Vector> vectorise(const Vector& members, bool mixing_guards) const {
    std::unordered_map<uint64_t, Vector> by_base;
    for (const size_t i : members) by_base[accesses_[i].offset.without_constant().hash()].push_back(i);
    std::vector<Vector> vectors;
    for (auto& [base, group] : by_base) {
      std::ranges::stable_sort(group, {}, [&](size_t i) { return accesses_[i].offset.constant(); });
      for (std::span<const size_t> rest = group; !rest.empty(); rest = rest.subspan(vectors.back().size())) {
        const auto taken = rest.first(widest_prefix(rest, mixing_guards));
        vectors.emplace_back(taken.begin(), taken.end());
      }
    }
    std::ranges::sort(vectors, {}, [](const Vector& vector) { return vector.front(); });
    return vectors;
  }

  /// The instruction for a whole vector, under the guards of all its members.
  ir::Instruction instruction_for(Op op, const Vector& vector) {
    Condition all;
    for (const size_t i : vector) all = all && accesses_[i].live;
    const Index& offset = accesses_[vector.front()].offset;
    Value pointer = advance(kernel_, buffer_.pointer, offset.without_constant());
    // In this order, a thread that writes to many blocks works out its place once.
    if (buffer_.rank) pointer = ir_.add(Op::remote, Type::pointer, {pointer, buffer_.rank});
    return {.op = op,
            .type = op == Op::load ? buffer_.type : Type::none,
            .operands = {pointer.id(), emit(kernel_, all).id()},
            .immediate = offset.constant(),
            .bytes = static_cast<int>(vector.size()) * buffer_.unit_bytes,
            .hint = buffer_.hint};
  }

  /// At an edge, where only some members of a vector are live, they go one by one.
  Values branch_at_edge(ir::Instruction whole, const std::function<Values(Value)>& finish_whole,
                        const std::function<Values()>& piecemeal) {
    const Value all_live(&ir_, whole.operands[1]);
    whole.operands[1] = ir_.boolean(true).id();
    return ir_.branch(
        all_live, [&] { return finish_whole(ir_.add(whole)); }, piecemeal);
  }

  Values lanes_of(Value loaded) {
    Values lanes;
    const int64_t count = ceil_div(loaded.instruction().bytes, ir::bytes_of(buffer_.type));
    for (int64_t lane = 0; lane < count; ++lane)
      lanes.push_back(ir_.add(Op::lane, buffer_.type, {loaded}, lane));
    return lanes;
  }

  /// Addresses come first and uses last, so that the loads stand together and are all in flight at once.
  std::vector<Values> load_words(const std::vector<Vector>& vectors) {
    std::vector<ir::Instruction> instructions;
    for (const Vector& vector : vectors) instructions.push_back(instruction_for(Op::load, vector));
    std::vector<Values> words(vectors.size());
    Values loaded(vectors.size());
    for (size_t v = 0; v < vectors.size(); ++v) {
      if (has_one_guard(vectors[v])) loaded[v] = ir_.add(instructions[v]);
    }
    for (size_t v = 0; v < vectors.size(); ++v) {
      words[v] = loaded[v] ? lanes_of(loaded[v])
                           : branch_at_edge(
                                 instructions[v], [&](Value whole) { return lanes_of(whole); },
                                 [&] { return load_piecemeal(vectors[v]); });
    }
    return words;
  }

  Values load_piecemeal(const Vector& vector) {
    const std::vector<Vector> pieces = vectorise(vector, false);
    const std::vector<Values> words = load_words(pieces);
    Values values(accesses_.size());
    for (size_t p = 0; p < pieces.size(); ++p) distribute(pieces[p], words[p], values);
    return collect(vector, values);
  }

  void store_vectors(const std::vector<Vector>& vectors, const Values& values) {
    std::vector<ir::Instruction> instructions;
    for (const Vector& vector : vectors) {
      instructions.push_back(instruction_for(Op::store, vector));
      for (const Value word : collect(vector, values)) instructions.back().operands.push_back(word.id());
    }
    for (size_t v = 0; v < vectors.size(); ++v) {
      if (has_one_guard(vectors[v])) {
        ir_.add(instructions[v]);
        continue;
      }
      branch_at_edge(
          instructions[v], [](Value) { return Values(); },
          [&] {
            store_vectors(vectorise(vectors[v], false), values);
            return Values();
          });
    }
  }

  [[nodiscard]] size_t units_per_word() const { return std::max(4 / buffer_.unit_bytes, 1); }

  void distribute(const Vector& vector, const Values& words, Values& values) const {
    const size_t per_word = units_per_word();
    for (size_t k = 0; k < vector.size(); ++k) {
      const Value word = words[k / per_word];
      values[vector[k]] =
          per_word == 1 ? word : unpack(word, buffer_.unit_bytes, static_cast<int>(k % per_word));
    }
  }

  [[nodiscard]] Values collect(const Vector& vector, const Values& values) const {
    Values units;
    for (const size_t i : vector) units.push_back(values[i]);
    const size_t per_word = std::min(units_per_word(), units.size());
    if (per_word == 1) return units;
    Values words;
    for (size_t k = 0; k < units.size(); k += per_word) {
      words.push_back(pack(std::span(units).subspan(k, per_word), buffer_.unit_bytes));
    }
    return words;
  }

  KernelBuilder& kernel_;
  ir::Builder& ir_;
  const Buffer& buffer_;
  const std::vector<Access>& accesses_;
  std::vector<size_t> served_by_;
};

}  // namespace

bool is_multiple(const Index& index, int64_t factor) {
  const auto divides = [&](const Index::Term& term) { return term.coefficient % factor == 0; };
  if (std::ranges::all_of(index.terms(), divides)) return index.constant() % factor == 0;
  // An offset from which its own remainder was taken is aligned too. Modulo 2^64 is as good as exact here.
  Index plain = index;
  for (const Index::Term& term : index.terms()) {
    const Atom& atom = *term.atom;
    if (divides(term) || atom.kind != Atom::Kind::remainder || atom.size.content() % factor != 0) continue;
    plain = plain + (atom.operands[0] - Index(term.atom)) * term.coefficient;
  }
  return plain != index && is_multiple(plain, factor);
}

Values load(KernelBuilder& kernel, const Buffer& buffer, const std::vector<Access>& accesses) {
  std::vector<Access> loads = accesses;
  // In place, no barrier lies between one thread's load and another's store.
  if (!buffer.aliased) {
    for (Access& access : loads) access = with_idle_threads(access, kernel.team());
  }
  return Transfer(kernel, buffer, loads).load();
}

void store(KernelBuilder& kernel, const Buffer& buffer, const std::vector<Access>& accesses,
           const Values& values) {
  Transfer(kernel, buffer, accesses).store(values);
}

void add_atomically(KernelBuilder& kernel, const Buffer& buffer, const std::vector<Access>& accesses,
                    const Values& values) {
  Transfer(kernel, buffer, accesses).add_atomically(values);
}

}  // namespace heddle
