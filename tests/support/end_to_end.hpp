#pragma once

#include <doctest/doctest.h>

#include "tests/support/gpu.hpp"
#include "tests/support/trial.hpp"

/// Starts a function of `backend` that is a test case twice over: on the simulator, and in the suite `gpu`.
#define END_TO_END_TEST(name) END_TO_END_TEST_AS(name, DOCTEST_ANONYMOUS(end_to_end_))
#define END_TO_END_TEST_AS(name, function)                                                            \
  static void function(heddle::test::Backend backend);                                                \
  TEST_CASE((name)*doctest::test_suite("end_to_end")) { function(heddle::test::Backend::simulator); } \
  GPU_TEST_CASE(name " (GPU)") { function(heddle::test::Backend::gpu); }                              \
  static void function(heddle::test::Backend backend)
