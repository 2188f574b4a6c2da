#include <fmt/core.h>

#include <cmath>

#include "generator/spec/spec.hpp"
#include "generator/support/check.hpp"

namespace heddle::spec {

ScalarValue Scalar::converted(ScalarValue value) const {
  const auto refuse_value = [&](const auto& what) {
    refuse(fmt::format("scalar '{}' is {}, and cannot take {}", name, name_of(dtype), what));
  };
  if (value.imag() != 0 && !is_complex(dtype)) refuse_value("a complex value");
  if (is_integer(dtype)) {
    const long double number = value.real();
    if (number != std::trunc(number) || number < -0x1p63L || number >= 0x1p63L)
      refuse_value(static_cast<double>(number));
    return static_cast<long double>(static_cast<int64_t>(number));
  }
  const std::complex<double> wide(value);
  return component_of(dtype) == DType::float32 ? ScalarValue(std::complex<float>(wide)) : ScalarValue(wide);
}

}  // namespace heddle::spec
