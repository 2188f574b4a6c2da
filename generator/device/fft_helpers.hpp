// The functions that load and store the values of a block FFT, with any strides.
#pragma once

#include "generator/device/routine_builder.hpp"
#include "generator/layout/array.hpp"
#include "generator/layout/tiling.hpp"

namespace heddle::device {

/// One of a block FFT's arrays, and what its header calls it.
struct FftArray {
  Array held;
  std::string name;
  std::string items;    ///< The constant that sizes it.
  std::string element;  ///< The word for one.

  [[nodiscard]] RoutineBuilder::OwnArray own() const;
  [[nodiscard]] std::string parameter(bool is_written) const;
};

/// `NAME_load` or `NAME_store`. An exchange may use `shared_bytes`.
Routine fft_helper(const std::string& name, Side side, const FftArray& array, int64_t shared_bytes,
                   TablePool& tables);

}  // namespace heddle::device
