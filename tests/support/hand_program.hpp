// A program written by hand, so that the launcher is tested apart from the generator. With table[i] = i
// uploaded and squares[i] = i * i filled by a setup launch, it computes
//
//     output[i] = (input[i] + h[i]) * gain + table[i % 4] + squares[i % 4]
//
// in two kernels, through the workspace. The second takes 64 KiB of shared memory.
#pragma once

#include "runtime/api/plan_state.hpp"
#include "tests/support/mock_cuda.hpp"

namespace heddle::test {

/// The input is `["n"]` of float32; `h` is an operand and `gain` a scalar.
spec::Spec hand_spec();

/// The fast variant has blocks of 64 threads, and asks for 16-byte alignment and for n to be a multiple of 4
/// up to 2^20. The generic one has blocks of 32.
runtime::CompiledProgram hand_program(Variant variant, int arch = 90);

Plan hand_plan(const std::shared_ptr<runtime::Device>& device = runtime::Device::current());

/// Has the mock record the kernels' arguments.
void declare_hand_kernels(MockCuda& cuda);

}  // namespace heddle::test
