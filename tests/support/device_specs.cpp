#include "tests/support/device_specs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "generator/spec/parse.hpp"
#include "runtime/measure/suite.hpp"
#include "tests/support/files.hpp"

namespace heddle::test {

spec::Spec exchange_spec(DType dtype, int threads, int items, const std::string& from, const std::string& to,
                         const std::string& name) {
  return spec::parse(fmt::format(
      R"({{"kind": "exchange", "name": "{}", "dtype": "{}", "threads": {}, "items": {}, "from": {}, "to": {}}})",
      name, name_of(dtype), threads, items, from, to));
}

spec::Spec block_fft_spec(DType dtype, int64_t length, int ffts_per_block, int items, bool inverse,
                          const std::string& name) {
  return spec::parse(fmt::format(
      R"({{"kind": "block_fft", "name": "{}", "dtype": "{}", "length": {}, "ffts_per_block": {}, "direction": "{}"{}}})",
      name, name_of(dtype), length, ffts_per_block, inverse ? "inverse" : "forward",
      items > 0 ? fmt::format(R"(, "items": {})", items) : ""));
}

std::string layout_table(int threads, int items, const std::function<int(int, int)>& value) {
  std::vector<std::string> rows;
  for (int thread = 0; thread < threads; ++thread) {
    std::vector<int> row(items);
    for (int slot = 0; slot < items; ++slot) row[slot] = value(thread, slot);
    rows.push_back(fmt::format("[{}]", fmt::join(row, ",")));
  }
  return fmt::format("[{}]", fmt::join(rows, ","));
}

std::string random_layout(int threads, int items, std::mt19937& random) {
  std::vector<int> values(threads * items);
  std::iota(values.begin(), values.end(), 0);
  std::ranges::shuffle(values, random);
  return layout_table(threads, items, [&](int thread, int slot) { return values[thread * items + slot]; });
}

std::vector<spec::Spec> device_cases() {
  std::vector<spec::Spec> specs;
  for (const measure::Case& entry :
       measure::parse_suite(read_repository_file("tests/data/cases.json")).cases) {
    spec::Spec spec = spec::parse(entry.spec, entry.sizes);
    if (!std::holds_alternative<spec::Pipeline>(spec.body)) specs.push_back(std::move(spec));
  }
  return specs;
}

}  // namespace heddle::test
