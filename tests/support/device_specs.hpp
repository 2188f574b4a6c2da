// Specs of device functions, for tests.
#pragma once

#include <functional>
#include <random>

#include "generator/spec/spec.hpp"

namespace heddle::test {

inline constexpr const char* kStriped = R"("striped")";
inline constexpr const char* kBlocked = R"("blocked")";

/// `from` and `to` are JSON.
spec::Spec exchange_spec(DType dtype, int threads, int items, const std::string& from, const std::string& to,
                         const std::string& name = "exchange");
/// An `items` of 0 is left out.
spec::Spec block_fft_spec(DType dtype, int64_t length, int ffts_per_block = 1, int items = 0,
                          bool inverse = false, const std::string& name = "block_fft");

std::string layout_table(int threads, int items, const std::function<int(int thread, int slot)>& value);
std::string random_layout(int threads, int items, std::mt19937& random);

/// The cases of tests/data/cases.json that are device functions.
std::vector<spec::Spec> device_cases();

}  // namespace heddle::test
