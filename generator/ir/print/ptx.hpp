#pragma once

#include "generator/ir/ir.hpp"
#include "generator/ir/print/body.hpp"

namespace heddle::ir::print {

/// A kernel's statements, mostly as inline PTX. They give the same bits as those of `print_body`.
Body print_ptx_body(const Function& kernel);

}  // namespace heddle::ir::print
