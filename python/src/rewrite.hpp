// What the Python package needs to know of a spec to write others, and the specs that are made from it.
#pragma once

#include <nanobind/nanobind.h>

#include "python/src/plans.hpp"

namespace heddle::python {

void bind_rewriting(nanobind::module_& module, nanobind::class_<Plans>& plans);

}  // namespace heddle::python
