#pragma once

#include "generator/builders/element.hpp"
#include "generator/builders/kernel_builder.hpp"
#include "generator/device/header.hpp"

namespace heddle::device {

/// Builds a function whose first parameters are the thread's arrays of elements.
class RoutineBuilder {
 public:
  struct OwnArray {
    std::string name;
    DType dtype;
    int items;
  };

  RoutineBuilder(int threads, std::vector<OwnArray> arrays, TablePool& tables);

  [[nodiscard]] KernelBuilder& kernel() { return kernel_; }

  /// These read the first array and write the last. Both record a stage, with slot k at `sites[k]`. A dead
  /// slot is written as 0.
  std::vector<Element> read(const std::vector<Site>& sites);
  void write(const std::vector<Site>& sites, const std::vector<Element>& values);

  Routine finish(std::string name, std::vector<std::string> parameters);

 private:
  [[nodiscard]] ir::Instruction access(ir::Op op, size_t array, size_t slot);

  KernelBuilder kernel_;
  std::vector<OwnArray> arrays_;
  ir::Values pointers_;
};

Routine to_routine(BuiltKernel built, std::string name, std::vector<std::string> parameters);

/// The most that any of them needs, and never 0, which could not size an array.
int shared_bytes_of(const std::vector<Routine>& routines);
std::string shared_memory_contract(const std::string& name, int bytes);

}  // namespace heddle::device
