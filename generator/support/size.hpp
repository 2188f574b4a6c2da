// Integers that may be known only at launch: extents, strides, grid sizes and kernel arguments.
//
// A Size is a polynomial in canonical form, so `2 * n * m` and `m * (n + n)` compare equal. Its factors
// are the spec's names, or functions that a polynomial cannot express, such as `floor_div(n + 3, 4)`.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "generator/support/integer.hpp"
#include "generator/support/range.hpp"

namespace heddle {

using SizeValues = std::map<std::string, int64_t, std::less<>>;

/// What a launch size is taken to be, unless there is a better guess.
inline constexpr int64_t kTypicalLaunchSize = 1 << 16;

class Size {
 public:
  /// All but the first two take two arguments. Division by 0 gives 0.
  enum class Function {
    name,
    abbreviation,
    floor_div,
    floor_mod,
    min,
    max,
    /// For dividing by d with no divider (Granlund and Montgomery, 1994), of arguments (d, word bits):
    /// n / d is (mul_high(n, multiplier) + n) >> shift for every n below 2^(bits - 1).
    divider_multiplier,
    divider_shift,
  };

  struct Meaning;
  /// The values of abbreviations that have been worked out, for one set of sizes.
  using Memo = std::vector<std::pair<const Meaning*, int64_t>>;

  struct Factor {
    Function function;
    std::string text;  ///< The name, or the call as `to_string` writes it. It identifies the factor.
    std::vector<Size> arguments;
    Range range;                                       ///< What the generator may assume.
    int64_t guess = kTypicalLaunchSize;                ///< For a name or an abbreviation.
    std::shared_ptr<const Meaning> meaning = nullptr;  ///< Of an abbreviation.
  };

  struct Term {
    int64_t coefficient;
    std::vector<Factor> factors;  ///< Sorted by text; none in the constant term.
  };

  Size(int64_t constant = 0);  // Implicit: every integer is a Size.
  static Size named(std::string name, Range range = {});
  explicit Size(Term term);
  static Size call(Function function, const Size& a, const Size& b);
  /// Stands for a formula that lies in `range`, so that formulas which build on each other stay short. The
  /// name identifies it within a kernel, and must not be one that a spec can give.
  static Size abbreviation(std::string name, Size formula, Range range = {});

  [[nodiscard]] bool is_constant() const;
  /// The value of a size that `is_constant`.
  [[nodiscard]] int64_t constant() const;
  /// Whether it is a constant, or a positive one times a product of names.
  [[nodiscard]] bool is_monomial() const;
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  [[nodiscard]] Range range() const;
  /// A guess at its value, to steer heuristics: launch sizes are taken to be large.
  [[nodiscard]] double typical() const;
  /// The same size, with those as the typical values of its names.
  [[nodiscard]] Size guessing(const SizeValues& guesses) const;
  /// The greatest common divisor of the coefficients.
  [[nodiscard]] int64_t content() const;
  [[nodiscard]] std::set<std::string> names() const;
  [[nodiscard]] std::string to_string() const;
  /// As a spec would write it: `4 * (n // 4)`.
  [[nodiscard]] std::string spelling() const;
  /// As in `, where m is 2 and n is 5`; empty for a constant.
  [[nodiscard]] std::string given(const SizeValues& values) const;

  /// Throws `invalid_argument` if a name has no value, or the result overflows.
  [[nodiscard]] int64_t evaluate(const SizeValues& values) const;
  [[nodiscard]] int64_t evaluate(const SizeValues& values, Memo& memo) const;
  /// Replaces each name by what `replacement` returns for it.
  [[nodiscard]] Size substitute(const std::function<Size(const std::string&)>& replacement) const;
  /// The quotient, if `divisor` divides this size as a polynomial.
  [[nodiscard]] std::optional<Size> divided_exactly(const Size& divisor) const;

  // Arithmetic that overflows 64 bits throws `invalid_argument`.
  friend Size operator+(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  friend Size operator-(const Size& a) { return a * -1; }
  friend Size operator-(const Size& a, const Size& b) { return a + -b; }
  friend bool operator==(const Size& a, const Size& b);

 private:
  void add(Term term);

  std::vector<Term> terms_;  ///< Sorted by factors, with no zero coefficient.
};

struct Size::Meaning {
  Size formula;
  std::set<std::string> names;  ///< The formula's.
};

/// The value of a function of two arguments.
int64_t apply(Size::Function function, int64_t a, int64_t b);

inline Size floor_div(const Size& a, const Size& b) { return Size::call(Size::Function::floor_div, a, b); }
inline Size floor_mod(const Size& a, const Size& b) { return Size::call(Size::Function::floor_mod, a, b); }
inline Size ceil_div(const Size& a, const Size& b) { return floor_div(a + b - 1, b); }
inline Size min(const Size& a, const Size& b) { return Size::call(Size::Function::min, a, b); }
inline Size max(const Size& a, const Size& b) { return Size::call(Size::Function::max, a, b); }

/// 1 or 0.
inline Size is_below(const Size& a, const Size& b) { return min(max(b - a, 0), 1); }

/// If `size` is linear in the one name of it that `known` lacks, adds the value that makes it
/// `value`, and returns true. A remainder is left for the caller to find.
bool solve(const Size& size, int64_t value, SizeValues& known);

/// Extents in C order: the last axis varies fastest.
using Shape = std::vector<Size>;

/// The permutation of so many axes that moves one, as `np.moveaxis` does.
std::vector<int> moving_axis(size_t rank, int from, int to);

Size element_count(const Shape& shape);
/// Whether the first has typically so few elements that its traffic does not count beside the second's.
bool is_much_smaller(const Shape& small, const Shape& large);
std::vector<Size> dense_strides(const Shape& shape);
/// As in `[batch, 4, 4]`.
std::string to_string(const Shape& shape);

}  // namespace heddle
