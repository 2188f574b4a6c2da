#include "runtime/reference/cosine.hpp"

#include <numbers>

namespace heddle::reference {

CosineFactors::CosineFactors(const spec::Cosine& cosine, int64_t length) {
  const int type = cosine.inverse && (cosine.type == 2 || cosine.type == 3) ? 5 - cosine.type : cosine.type;
  const int64_t twice_whole = cosine.sine ? 2 : 0;
  const int64_t twice_a = type % 2 == 0 ? 1 : twice_whole;
  twice_b = type > 2 ? 1 : twice_whole;
  period = 2 * (type > 1 ? length : cosine.sine ? length + 1 : length - 1);

  const auto turn = [&](int64_t halves, int64_t other_halves) {
    return std::polar<Real>(1, -std::numbers::pi_v<Real> * static_cast<Real>(halves * other_halves) /
                                   static_cast<Real>(2 * period));
  };
  const auto is_end = [&](int64_t halves) { return halves % period == 0; };
  const Real end_factor = cosine.norm == spec::Norm::ortho ? std::numbers::sqrt2_v<Real> : 1;
  for (int64_t i = 0; i < length; ++i) {
    inward.push_back(turn(2 * i, twice_b) * (is_end(2 * i + twice_a) ? end_factor : 2));
    const Complex half = (cosine.sine ? Complex(0, 0.5) : 0.5L) / (is_end(2 * i + twice_b) ? end_factor : 1);
    outward.push_back(half * turn(twice_a, 2 * i + twice_b));
  }
}

}  // namespace heddle::reference
