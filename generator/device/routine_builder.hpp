#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"
#include "generator/device/header.hpp"

namespace heddle::device {

/// Builds a function whose first parameter is `v`, the thread's array of elements.
class RoutineBuilder {
 public:
  RoutineBuilder(int threads, DType dtype, TablePool& tables);

  [[nodiscard]] KernelBuilder& kernel() { return kernel_; }

  /// Both record a stage, with `v[k]` at `sites[k]`.
  std::vector<Element> read(const std::vector<Site>& sites);
  void write(const std::vector<Site>& sites, const std::vector<Element>& values);

  Routine finish(std::string name, std::vector<std::string> parameters);

 private:
  [[nodiscard]] ir::Instruction access(ir::Op op, size_t slot);

  KernelBuilder kernel_;
  DType dtype_;
  ir::Value array_;
};

Routine to_routine(BuiltKernel built, std::string name, std::vector<std::string> parameters);

/// The most that any of them needs, and never 0, which could not size an array.
int shared_bytes_of(const std::vector<Routine>& routines);
std::string shared_memory_contract(const std::string& name, int bytes);

}  // namespace heddle::device
