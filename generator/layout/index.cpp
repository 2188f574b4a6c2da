#include "generator/layout/index.hpp"

#include <algorithm>

namespace heddle {
namespace {

// Terms of elements that a guard excludes may overflow; the sums that matter are right modulo 2^64.
int64_t wrapping_sum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
int64_t wrapping_product(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

uint64_t mix_text(uint64_t hash, const std::string& text) {
  for (const char c : text) hash = mix_hash(hash, static_cast<unsigned char>(c));
  return mix_hash(hash, text.size());
}

Range exactly(int64_t value) { return Range{value, value} * Range{1, 1}; }

bool is_launch_size(const Index& index) {
  return std::ranges::all_of(index.terms(),
                             [](const auto& term) { return term.atom->kind == Atom::Kind::size; });
}

/// An atom times a product of launch-time factors.
Index scale_atom(const AtomRef& atom, const Size& size) {
  if (atom->kind == Atom::Kind::size) return atom->size * size;
  const bool nested = atom->kind == Atom::Kind::scaled;
  const Index base = nested ? atom->operands[0] : Index(atom);
  const Size factor = nested ? atom->size * size : size;
  return make_atom({.kind = Atom::Kind::scaled,
                    .operands = {base},
                    .size = factor,
                    .range = base.range() * factor.range()});
}

/// Distributing over the terms keeps a step along a launch-time stride the same for every thread.
Index times_launch_size(const Index& index, const Index& sizes) {
  Index product;
  for (const Index::Term& size : sizes.terms()) {
    for (const Index::Term& term : index.terms()) {
      product = product + scale_atom(term.atom, size.atom->size) * term.coefficient * size.coefficient;
    }
  }
  return product;
}

}  // namespace

uint64_t mix_hash(uint64_t hash, uint64_t word) {
  // The finaliser of SplitMix64.
  uint64_t x = hash * 0xD1342543DE82EF95 + word + 0x9E3779B97F4A7C15;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

Index make_atom(Atom atom) {
  atom.hash = mix_text(mix_hash(0, static_cast<uint64_t>(atom.kind)), atom.name);
  if (atom.size.is_constant()) {
    atom.hash = mix_hash(atom.hash, atom.size.constant());
  } else {
    atom.hash = mix_text(atom.hash, atom.size.to_string());
    atom.variation |= kByLaunch;
  }
  if (atom.kind == Atom::Kind::assumed) atom.hash = mix_hash(atom.hash, atom.range.most);
  if (atom.table) {
    for (const int32_t entry : *atom.table) atom.hash = mix_hash(atom.hash, entry);
  }
  for (const Index& operand : atom.operands) {
    atom.hash = mix_hash(atom.hash, operand.hash());
    atom.variation |= operand.variation();
  }
  return Index(std::make_shared<const Atom>(std::move(atom)));
}

Index::Index(AtomRef atom, int64_t coefficient) {
  if (coefficient != 0) terms_.push_back({std::move(atom), coefficient});
}

Index::Index(const Size& size) {
  for (const Size::Term& term : size.terms()) {
    if (term.factors.empty()) {
      constant_ += term.coefficient;
      continue;
    }
    const Size product(Size::Term{1, term.factors});
    *this = *this + make_atom({.kind = Atom::Kind::size, .size = product, .range = product.range()})
                        .scaled(term.coefficient);
  }
}

Index Index::variable(const std::string& name, int64_t count, Variation variation) {
  if (count <= 1) return 0;
  return make_atom({.name = name, .range = {0, count - 1}, .variation = variation});
}

int64_t Index::coefficient_of(const Atom& atom) const {
  const auto found = std::ranges::find(terms_, atom.hash, [](const Term& term) { return term.atom->hash; });
  return found == terms_.end() ? 0 : found->coefficient;
}

Range Index::range() const {
  Range sum = exactly(constant_);
  for (const Term& term : terms_) sum = sum + term.atom->range * exactly(term.coefficient);
  return sum;
}

unsigned Index::variation() const {
  unsigned bits = 0;
  for (const Term& term : terms_) bits |= term.atom->variation;
  return bits;
}

uint64_t Index::hash() const {
  uint64_t hash = mix_hash(0, constant_);
  for (const Term& term : terms_) hash = mix_hash(mix_hash(hash, term.atom->hash), term.coefficient);
  return hash;
}

Index Index::scaled(int64_t factor) const {
  Index product(wrapping_product(constant_, factor));
  product.terms_.reserve(terms_.size());
  for (const Term& term : terms_) {
    const int64_t coefficient = wrapping_product(term.coefficient, factor);
    if (coefficient != 0) product.terms_.push_back({term.atom, coefficient});
  }
  return product;
}

Index operator+(const Index& a, const Index& b) {
  Index sum(wrapping_sum(a.constant_, b.constant_));
  sum.terms_.reserve(a.terms_.size() + b.terms_.size());
  auto right = b.terms_.begin();
  for (const Index::Term& left : a.terms_) {
    for (; right != b.terms_.end() && right->atom->hash < left.atom->hash; ++right)
      sum.terms_.push_back(*right);
    int64_t coefficient = left.coefficient;
    if (right != b.terms_.end() && right->atom->hash == left.atom->hash) {
      coefficient = wrapping_sum(coefficient, (right++)->coefficient);
    }
    if (coefficient != 0) sum.terms_.push_back({left.atom, coefficient});
  }
  sum.terms_.insert(sum.terms_.end(), right, b.terms_.end());
  return sum;
}

Index operator*(const Index& a, const Index& b) {
  if (b.is_constant()) return a.scaled(b.constant_);
  if (a.is_constant()) return b.scaled(a.constant_);
  const Index x = a.without_constant();
  const Index y = b.without_constant();
  const Index linear = a.scaled(b.constant_) + y.scaled(a.constant_);
  if (is_launch_size(y)) return linear + times_launch_size(x, y);
  if (is_launch_size(x)) return linear + times_launch_size(y, x);
  return linear +
         make_atom({.kind = Atom::Kind::product, .operands = {x, y}, .range = x.range() * y.range()});
}

bool operator==(const Index& a, const Index& b) {
  return a.constant_ == b.constant_ &&
         std::ranges::equal(a.terms_, b.terms_, [](const Index::Term& x, const Index::Term& y) {
           return x.atom->hash == y.atom->hash && x.coefficient == y.coefficient;
         });
}

Index min(const Index& a, const Index& b) {
  const Range gap = (a - b).range();
  if (gap.most <= 0) return a;
  if (gap.least >= 0) return b;
  const Range x = a.range();
  const Range y = b.range();
  return make_atom({.kind = Atom::Kind::min,
                    .operands = {a, b},
                    .range = {std::min(x.least, y.least), std::min(x.most, y.most)}});
}

Index max(const Index& a, const Index& b) { return -min(-a, -b); }

Index assume_below(const Index& value, int64_t count) {
  if (value.range().least >= 0 && value.range().most < count) return value;
  if (count == 1) return 0;
  return make_atom({.kind = Atom::Kind::assumed, .operands = {value}, .range = {0, count - 1}});
}

Index folded_into(const Size& extent, const Index& folded, const Index& plain) {
  return make_atom({.kind = Atom::Kind::assumed,
                    .operands = {folded, plain, extent},
                    .range = {0, std::max<int64_t>(extent.range().most - 1, 0)}});
}

Index lookup(std::shared_ptr<const std::vector<int32_t>> table, const Index& position) {
  if (position.is_constant()) return table->at(position.constant());
  const auto [least, most] = std::ranges::minmax(*table);
  return make_atom({.kind = Atom::Kind::lookup,
                    .operands = {position},
                    .table = std::move(table),
                    .range = {least, most}});
}

}  // namespace heddle
