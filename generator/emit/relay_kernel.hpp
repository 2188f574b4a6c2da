// Builds the code by which a relay's blocks find their tiles and wait for each other.
#pragma once

#include "generator/builders/kernel_builder.hpp"
#include "generator/schedule/relay.hpp"

namespace heddle {

/// Sets the counters to 0.
BuiltKernel emit_relay_start(const Relay& relay, TablePool& tables);

BuiltKernel emit_relay(const Relay& relay, TablePool& tables);

}  // namespace heddle
