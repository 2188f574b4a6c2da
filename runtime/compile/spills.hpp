// The cost model only guesses how many registers a schedule needs. Where the compiler shows that it guessed
// badly, a later candidate takes that schedule's place. Nothing is timed, so the same compiler always
// settles on the same plan.
#pragma once

#include "generator/generate.hpp"
#include "runtime/compile/binary.hpp"

namespace heddle::runtime {

class Compiler;

/// A thread that spills more than this loses more than the next candidate is likely to.
inline constexpr int kHarmlessSpillBytes = 48;

struct SettledProgram {
  Program program;  ///< Its options give it again.
  CompiledProgram compiled;
};

/// Compiles the program, or one like it that spills less. The choices that its options answer stay as they
/// are.
SettledProgram settle(Compiler& compiler, const spec::Spec& spec, const Target& target, Program program);

}  // namespace heddle::runtime
