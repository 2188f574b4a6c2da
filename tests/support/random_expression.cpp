#include <fmt/core.h>

#include "tests/support/random_trial.hpp"

namespace heddle::test {

std::string random_expression(reference::Dice& dice, const std::vector<std::string>& names, int depth) {
  if (depth == 0) {
    if (dice.percent(75)) return dice.one_of(names);
    return dice.one_of(
        {"0", "1", "2", "3", "7", "100", "4294967297", "0.5", "0.1", "2.5", "1e3", "pi", "2j"});
  }
  // The first argument is the deepest, so that most of the expression depends on one chain.
  const std::string a = random_expression(dice, names, depth - 1);
  const std::string b = random_expression(dice, names, static_cast<int>(dice.between(0, depth - 1)));
  const std::string c = random_expression(dice, names, 0);
  // Where a name is no integer, the parser refuses these, and the caller draws again.
  if (dice.percent(12)) {
    return fmt::format(fmt::runtime(dice.one_of({"({0} & {1})", "({0} | {1})", "({0} ^ {1})", "(~{0})",
                                                 "({0} << {2})", "({0} >> {2})", "(({0} > 0) & ({1} < 1))"})),
                       a, b, c);
  }
  const auto form = dice.percent(40)
                        ? dice.one_of({"({0} + {1})", "({0} - {1})", "({0} * {1})", "({1} * {0})", "(-{0})"})
                        : dice.one_of({"({0} / {1})",
                                       "({1} / (1 + abs2({0})))",
                                       "({0} // {1})",
                                       "({0} % {1})",
                                       "({0} ** 2)",
                                       "(abs({0}) ** {2})",
                                       "({0} < {1})",
                                       "({0} <= {1})",
                                       "({0} > {1})",
                                       "({0} >= {1})",
                                       "({0} == {1})",
                                       "({0} != {1})",
                                       "real({0})",
                                       "imag({0})",
                                       "conj({0})",
                                       "abs({0})",
                                       "abs2({0})",
                                       "angle({0})",
                                       "complex({0}, {1})",
                                       "cis({0})",
                                       "({0} * cis({1}))",
                                       "sqrt({0})",
                                       "exp({0})",
                                       "log(abs({0}))",
                                       "log10({0})",
                                       "sin({0})",
                                       "cos({0})",
                                       "floor({0})",
                                       "ceil({0})",
                                       "round({0})",
                                       "sign({0})",
                                       "isnan({0})",
                                       "tan({0})",
                                       "tanh({0})",
                                       "atan2({0}, {1})",
                                       "log({0})",
                                       "log2({0})",
                                       "log1p({0})",
                                       "expm1({0})",
                                       "erf({0})",
                                       "erfc({0})",
                                       "({0} ** -3)",
                                       "({0} ** {2})",
                                       "min({0}, {1})",
                                       "max({0}, {1})",
                                       "clip({0}, {2}, {1})",
                                       "where({2} % 2, {0}, {1})",
                                       "where(real({0}) > 0, {1}, {2})"});
  return fmt::format(fmt::runtime(form), a, b, c);
}

}  // namespace heddle::test
