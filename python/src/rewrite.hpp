// What heddle/_function.py needs to know of a spec, and the specs that are made from it.
#pragma once

#include <nanobind/nanobind.h>

#include "python/src/plans.hpp"

namespace heddle::python {

void bind_rewriting(nanobind::class_<Plans>& plans);

}  // namespace heddle::python
