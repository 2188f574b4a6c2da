#pragma once

#include <doctest/doctest.h>

#include "runtime/gpu/driver.hpp"

/// A test case in the suite `gpu`, counted as skipped where there is none.
#define GPU_TEST_CASE(name) GPU_TEST_CASE_IN("gpu", name)
#define GPU_TEST_CASE_IN(suite, name) \
  TEST_CASE((name)*doctest::test_suite(suite) * doctest::skip(!heddle::runtime::has_gpu()))
