#pragma once

#include <functional>
#include <vector>

#include "generator/ir/print.hpp"
#include "runtime/reference/memory.hpp"
#include "tests/support/trial.hpp"

namespace heddle::test {

/// Runs a loaded program once on the buffers.
using Launcher = std::function<void(reference::Memory&)>;

struct Launch {
  const spec::Spec& spec;
  const Program& program;
  SizeValues sizes;
  std::vector<ScalarValue> scalars;
  ir::Notation notation;
};

/// The launcher refers to `launch`.
Launcher load(const Launch& launch, Backend backend);

/// What the backend can run of the plans for `wanted`.
Target target_on(Backend backend, const Target& wanted);

}  // namespace heddle::test
