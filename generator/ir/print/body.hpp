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

/// A device function's block may have any shape. If it is for 32 threads, any warp of a block may call it.
enum class Caller { host, device };

Body print_body(const Function& function, Caller caller = Caller::host);

}  // namespace heddle::ir::print
