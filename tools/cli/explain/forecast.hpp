// What a kernel will move and how long it will take, from a sample of its blocks, and what makes it poor.
#pragma once

#include "tools/cli/explain/report.hpp"

namespace heddle::explain {

Forecast forecast_of(const FusedKernel& kernel, const SizeValues& sizes, const sim::Counters& counters);

/// Each names a cause and its remedy. Only kernels that take much of a plan's time get any.
std::vector<std::string> warnings_on(const Report& report);

}  // namespace heddle::explain
