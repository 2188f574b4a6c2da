// Heddle's C++ API. docs/library.md is its guide.
//
//     heddle::Context context;
//     heddle::Plan plan = context.plan(heddle::Spec::from_file("fft.json"));
//     plan.launch(input, output, stream);
#pragma once

#include "heddle/context.hpp"
#include "heddle/dtype.hpp"
#include "heddle/error.hpp"
#include "heddle/kernel.hpp"
#include "heddle/plan.hpp"
#include "heddle/spec.hpp"
