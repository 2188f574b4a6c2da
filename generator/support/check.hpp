#pragma once

#include <concepts>
#include <string>

#include "heddle/error.hpp"

namespace heddle {

/// States an invariant of Heddle's own. A broken one is thrown, since the library never aborts.
inline void ensure(bool holds, const char* invariant) {
  if (!holds) throw Error(ErrorKind::internal, std::string("internal error: expected that ") + invariant);
}

/// Turns down what a caller gave.
[[noreturn]] inline void refuse(const std::string& cause) { throw Error(ErrorKind::invalid_argument, cause); }

/// Lets one case of a visitor take several types, and still leaves the compiler to ask for any others.
template <class Type, class... Listed>
concept OneOf = (std::same_as<Type, Listed> || ...);

/// Joins lambdas into one visitor for `std::visit`.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace heddle
