#pragma once

#include <span>

#include "generator/recipe.hpp"
#include "generator/support/dtype.hpp"
#include "generator/support/roots.hpp"

namespace heddle {

/// A program's tables. Equal contents are stored once.
class TablePool {
 public:
  int add(std::span<const std::byte> data);
  /// Rounded to complex64 or complex128.
  int add(const std::vector<Precise>& values, DType dtype);
  /// For a table that the setup launches fill.
  int reserve(int64_t bytes);

  [[nodiscard]] bool is_empty() const { return tables_.empty(); }
  [[nodiscard]] std::vector<Table> release() { return std::move(tables_); }

 private:
  std::vector<Table> tables_;
};

}  // namespace heddle
