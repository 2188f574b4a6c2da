#include "generator/ir/confinement.hpp"

#include "generator/ir/builder.hpp"

namespace heddle::ir {

Function drop_confinements(Function function) {
  bool has_any = false;
  for (Instruction& in : function.body) {
    has_any = has_any || in.op == Op::confine;
    for (Id& operand : in.operands) {
      if (function.body[operand].op == Op::confine) operand = function.body[operand].operands.front();
    }
  }
  if (has_any) function.body = without_unused(function.body);
  return function;
}

}  // namespace heddle::ir
