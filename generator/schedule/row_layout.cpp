#include "generator/schedule/row_layout.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "generator/layout/banks.hpp"

namespace heddle {
namespace {

constexpr int kSamples = 4;

class RowPadder {
 public:
  RowPadder(const Geometry& geometry, const RowSchedule& schedule, int64_t width, bool drifts)
      : room_(schedule.room + (drifts ? schedule.skew[kLoad] : 0)),
        unit_(schedule.skew[kLoad]),
        bytes_(bytes_of(geometry.kernel().ports[kLoad].array.dtype)),
        gap_(schedule.spaced ? unit_ : 0) {
    const Extents box = schedule.tiling.box();
    const std::vector<int>& stored = schedule.along[kStore];
    for (const int d : schedule.along[kLoad]) add_digit({d, box[d], 1}, 0);
    in_row_ = digits_.size();
    for (const int d : geometry.order(kStore)) {
      if (box[d] == 1 || std::ranges::count(schedule.along[kLoad], d) > 0) continue;
      const int64_t phase = floor_mod(geometry.stride(kLoad, d), unit_).constant();
      // Neighbouring lanes read rows that are `width` apart. If that is always an even number of banks,
      // padding needs a place there.
      const bool staggers = d == stored.front() && width > 1 && box[d] > 2 * width &&
                            std::gcd(phase, unit_) * width * bytes_ > std::max(kBankBytes, bytes_) &&
                            unit_ * bytes_ < std::gcd(phase, unit_) * width * bytes_;
      add_digit({d, staggers ? width : box[d], 1}, phase);
      if (staggers) add_digit({d, ceil_div(box[d], width), width}, phase * width);
      if (std::ranges::count(stored, d) > 0) gathered_ = digits_.size();
    }
    sample(box, stored, width,
           drifts ? geometry.dimensions()[stored.front()].parts.back().extent.constant() : 0);
  }

  /// Improves the padding before one digit at a time.
  RowLayout best() const {
    std::vector<int64_t> padding(digits_.size());
    RowLayout best = padded(padding);
    const auto least = static_cast<double>(best.bytes);
    const auto cost = [&](const RowLayout& layout) {
      return layout.gather_wavefronts + 3 * static_cast<double>(layout.bytes) / least;
    };
    for (size_t i = gathered_; i-- > in_row_;) {
      std::vector<int64_t> trial = padding;
      for (trial[i] = unit_; trial[i] * bytes_ < kLineBytes; trial[i] += unit_) {
        if (RowLayout layout = padded(trial); cost(layout) < cost(best))
          std::tie(best, padding) = std::pair(std::move(layout), trial);
      }
    }
    return best;
  }

 private:
  void add_digit(Digit digit, int64_t phase) {
    digits_.push_back(digit);
    phases_.push_back(phase);
  }

  /// The digits of the elements that some warps gather from one row. Lanes beyond it repeat its end.
  /// Unless `steady` is 0, the source's rows take a new phase, as good as random, after every so many.
  void sample(const Extents& box, const std::vector<int>& stored, int64_t width, int64_t steady) {
    int64_t length = 1;
    for (const int d : stored) length *= box[d];
    for (int access = 0; access < kSamples; ++access) {
      const int64_t first = std::max<int64_t>(length - kWarp * width, 0) * access / kSamples + access % width;
      for (int lane = 0; lane < kWarp; ++lane) {
        Extents at(box.size());
        int64_t position = std::min(first + lane * width, length - 1);
        drifts_.push_back(
            steady == 0 ? 0 : static_cast<int64_t>(mix_hash(access, position / steady) >> 40) % unit_);
        for (const int d : stored) at[d] = std::exchange(position, position / box[d]) % box[d];
        for (const Digit& digit : digits_) lanes_.push_back(at[digit.axis] / digit.weight % digit.extent);
      }
    }
  }

  [[nodiscard]] int64_t byte_offset(int64_t place) const {
    return (place + place * bytes_ / kLineBytes * gap_) * bytes_;
  }

  [[nodiscard]] RowLayout padded(const std::vector<int64_t>& padding) const {
    std::vector<int64_t> strides;
    int64_t taken = room_;
    for (size_t i = 0; i < digits_.size(); ++i) {
      if (i < in_row_) {
        strides.push_back(i == 0 ? 1 : strides.back() * digits_[i - 1].extent);
        continue;
      }
      strides.push_back(taken + floor_mod(phases_[i] - taken, unit_) + padding[i]);
      taken += strides.back() * (digits_[i].extent - 1);
    }
    int wavefronts = 0;
    auto drift = drifts_.begin();
    for (auto digit = lanes_.begin(); digit != lanes_.end();) {
      BankCounter banks(bytes_);
      for (int lane = 0; lane < kWarp; ++lane, digit += std::ssize(strides))
        banks.add(lane, byte_offset(std::inner_product(strides.begin(), strides.end(), digit, *drift++)));
      wavefronts += banks.wavefronts();
    }
    return {{digits_, strides}, byte_offset(taken + unit_), static_cast<double>(wavefronts) / kSamples};
  }

  int64_t room_;
  int64_t unit_;  ///< The elements of a loaded vector.
  int bytes_;
  int64_t gap_;  ///< After each line.
  std::vector<Digit> digits_;
  std::vector<int64_t> phases_;  ///< What each digit's stride has to be, modulo `unit_`.
  size_t in_row_ = 0;            ///< The digits before this lie along a row of the source...
  size_t gathered_ = 0;          ///< ...and no row of the destination has any from this on.
  std::vector<int64_t> lanes_;
  std::vector<int64_t> drifts_;  ///< For each sampled lane.
};

}  // namespace

RowLayout lay_out_rows(const Geometry& geometry, const RowSchedule& schedule, int64_t width, bool drifts) {
  return RowPadder(geometry, schedule, width, drifts).best();
}

}  // namespace heddle
