#include "generator/table_pool.hpp"

#include <algorithm>

namespace heddle {

int TablePool::add(std::span<const std::byte> data) {
  const auto equal =
      std::ranges::find_if(tables_, [&](const Table& table) { return std::ranges::equal(table.data, data); });
  if (equal != tables_.end()) return static_cast<int>(equal - tables_.begin());
  const int number = reserve(std::ssize(data));
  tables_.back().data.assign(data.begin(), data.end());
  return number;
}

int TablePool::add(const std::vector<Precise>& values, DType dtype) {
  const auto add_as = [&](auto part) {
    const std::vector<std::complex<decltype(part)>> rounded(values.begin(), values.end());
    return add(std::as_bytes(std::span(rounded)));
  };
  return dtype == DType::complex64 ? add_as(float{}) : add_as(double{});
}

int TablePool::reserve(int64_t bytes) {
  tables_.push_back({bytes, {}});
  return static_cast<int>(tables_.size()) - 1;
}

}  // namespace heddle
