// Runs plans as XLA custom calls, which is the only way onto JAX's stream and into its compiled functions.
//
// A call's arguments are the planes of the input and then of each operand that `is_required`. Its results are
// the planes of each output and then the workspace, if there is one. An output that overwrites an array is
// aliased to it. Its only attribute is what `encode_call` returns.
#pragma once

#include <memory>
#include <vector>

#include "python/src/plans.hpp"
#include "python/src/xla_abi.hpp"

namespace heddle::python {

/// Names the plans, the sizes and the scalars. The plans then live until the process ends, since there is no
/// telling when XLA is done with a call.
std::vector<int64_t> encode_call(const std::shared_ptr<Plans>& plans, const Arguments& arguments,
                                 size_t workspace_bytes);

xla::Error* handle_on_gpu(xla::CallFrame* frame);
xla::Error* handle_on_host(xla::CallFrame* frame);

}  // namespace heddle::python
