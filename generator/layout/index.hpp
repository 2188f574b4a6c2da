// Symbolic index arithmetic.
//
// An Index is a sum of atoms with integer coefficients, plus a constant. An atom is a variable, a launch
// size, or a function that is not linear, and knows its range. Every operation simplifies as it goes: with t
// in [0, 32), (4 * t + 1 + 64) % 128 becomes 4 * ((t + 16) % 32) + 1.
//
// That is what lets builders stay scalar. They ask for one element at a time, and the elements that are
// neighbours in memory come out as indices that differ only in their constant.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "generator/support/size.hpp"

namespace heddle {

/// What a value varies with, as a set of bits.
enum Variation : unsigned { kByLaunch = 1, kByBlock = 2, kByThread = 4 };

struct Atom;
using AtomRef = std::shared_ptr<const Atom>;

class Index {
 public:
  struct Term {
    AtomRef atom;
    int64_t coefficient;
  };

  Index(int64_t constant = 0) : constant_(constant) {}  // Implicit, like the next: both are indices.
  Index(const Size& size);
  explicit Index(AtomRef atom, int64_t coefficient = 1);
  /// A variable in [0, count). Its name identifies it.
  static Index variable(const std::string& name, int64_t count, Variation variation);

  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  [[nodiscard]] int64_t constant() const { return constant_; }
  [[nodiscard]] bool is_constant() const { return terms_.empty(); }
  [[nodiscard]] Index without_constant() const { return *this - constant_; }
  /// 0 if the atom does not occur.
  [[nodiscard]] int64_t coefficient_of(const Atom& atom) const;
  [[nodiscard]] Range range() const;
  [[nodiscard]] unsigned variation() const;
  [[nodiscard]] uint64_t hash() const;

  friend Index operator+(const Index& a, const Index& b);
  friend Index operator*(const Index& a, const Index& b);
  friend Index operator-(const Index& a) { return a.scaled(-1); }
  friend Index operator-(const Index& a, const Index& b) { return a + -b; }
  friend bool operator==(const Index& a, const Index& b);

 private:
  [[nodiscard]] Index scaled(int64_t factor) const;

  std::vector<Term> terms_;  ///< Sorted by the atoms' hashes, with no zero coefficient.
  int64_t constant_ = 0;
};

struct Atom {
  enum class Kind {
    variable,
    size,       ///< `size`: a product of launch-time factors.
    scaled,     ///< operands[0], a single atom, times `size`.
    product,    ///< Of two operands.
    quotient,   ///< Of operands[0], never negative, by `size`.
    remainder,  ///< Likewise.
    min,
    /// operands[0], under a guard that keeps it within `range`. If there are three operands, it equals the
    /// second wherever that lies from 0 up to the third.
    assumed,
    lookup,  ///< table[operands[0]]
    taken,   ///< Entry operands[0] of some indices that the kernel works out, and binds before any use.
  };

  Kind kind = Kind::variable;
  std::vector<Index> operands;
  Size size;
  std::string name;
  std::shared_ptr<const std::vector<int32_t>> table;
  Range range;
  unsigned variation = 0;
  uint64_t hash = 0;  ///< Of the structure, and so the same in every process. It identifies the atom.
};

/// Completes an atom's variation and hash, with no simplification.
Index make_atom(Atom atom);

Index min(const Index& a, const Index& b);
Index max(const Index& a, const Index& b);
/// `value`, for use where a guard keeps it in [0, count).
Index assume_below(const Index& value, int64_t count);
/// `folded`, which lies in [0, extent), and is `plain` wherever that lies there too.
Index folded_into(const Size& extent, const Index& folded, const Index& plain);
Index lookup(std::shared_ptr<const std::vector<int32_t>> table, const Index& position);

/// Mixes a word into a running hash.
uint64_t mix_hash(uint64_t hash, uint64_t word);

using Coordinates = std::vector<Index>;

}  // namespace heddle
