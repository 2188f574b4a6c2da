#pragma once

#include <set>
#include <string>
#include <vector>

#include "generator/ir/ir.hpp"

namespace heddle::ir::print {

struct Body {
  std::vector<std::string> parameters;  ///< Their declarations.
  std::string statements;
  std::set<std::string> primitive_files;  ///< Those of templates/ that the statements need.
  bool uses_shared = false;               ///< They then expect a pointer named `shared`.
};

Body print_body(const Function& function);

}  // namespace heddle::ir::print
