#include "tools/bench/random_cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "generator/spec/parse.hpp"

namespace heddle::bench {
namespace {

using measure::Case;
using reference::Dice;
using Extents = std::vector<int64_t>;

int64_t product(const Extents& extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

Extents random_shape(Dice& dice, size_t rank, int64_t elements) {
  Extents shape(rank);
  size_t left = rank;
  for (const int64_t axis : dice.permutation(rank)) {
    const auto even_share = static_cast<int64_t>(std::pow(elements, 1.0 / static_cast<double>(left)));
    int64_t extent =
        --left == 0 ? elements : dice.spread_between(std::max<int64_t>(2, even_share / 8), 3 * even_share);
    if (extent >= 16 && dice.percent(50)) extent -= extent % 8;
    shape[axis] = extent;
    elements = std::max<int64_t>(elements / extent, 2);
  }
  return shape;
}

Extents shuffled_axes(Dice& dice, size_t rank) {
  Extents axes = dice.permutation(rank);
  while (std::ranges::is_sorted(axes)) axes = dice.permutation(rank);
  return axes;
}

DType moved_type(Dice& dice) {
  return dice.one_of({DType::uint8, DType::float16, DType::float32, DType::float32, DType::complex64});
}

/// Half of them are powers of two, and the others have factors up to 7.
int64_t usual_length(Dice& dice, int64_t least, int64_t most) {
  int64_t length = dice.spread_between(least, most);
  const int64_t largest_prime = dice.percent(50) ? 2 : 7;
  while (prime_factors(length).back() > largest_prime) --length;
  return length;
}

/// Of one to three axes, with about so many elements at most.
Extents usual_lengths(Dice& dice, int64_t most_elements) {
  Extents lengths(dice.one_of({1, 1, 2, 2, 3}));
  const auto most = static_cast<int64_t>(std::pow(most_elements, 1.0 / static_cast<double>(lengths.size())));
  for (int64_t& length : lengths) length = usual_length(dice, lengths.size() == 1 ? 64 : 16, most);
  return lengths;
}

/// A spec that grows op by op. Its first axis may be left to the launch.
class GrowingSpec {
 public:
  GrowingSpec(const Extents& shape, DType dtype, bool has_batch)
      : spec_{{"input", {{"shape", shape}, {"dtype", name_of(dtype)}}}},
        name_(fmt::format("{}_{}", name_of(dtype), fmt::join(shape, "x"))) {
    if (has_batch) leave_to_launch(0, "batch");
  }

  [[nodiscard]] nlohmann::ordered_json& spec() { return spec_; }

  void leave_to_launch(size_t axis, const std::string& name) {
    sizes_[name] = std::exchange(spec_["input"]["shape"][axis], name);
  }

  void add(const nlohmann::ordered_json& op) { spec_["ops"].push_back(op); }
  void map(const std::string& expression) { add({{"op", "map"}, {"expr", expression}}); }

  /// By an operand along the last so many axes.
  void multiply(size_t axes, DType dtype) {
    const Extents all = shape();
    const std::string name = fmt::format("w{}", spec_["ops"].size());
    spec_["operands"][name] = {{"shape", Extents(all.end() - static_cast<ptrdiff_t>(axes), all.end())},
                               {"dtype", name_of(dtype)}};
    map("x * " + name);
  }

  /// Of the last op's result.
  [[nodiscard]] Extents shape() const {
    const spec::Spec parsed = spec::parse(spec_.dump(), sizes_);
    Extents extents;
    for (const Size& extent : std::get<spec::Pipeline>(parsed.body).outputs.front().shape)
      extents.push_back(extent.constant());
    return extents;
  }

  /// One that keeps about as many elements, along an axis from `first` on.
  void add_view(Dice& dice, int64_t first) {
    const Extents now = shape();
    const int64_t axis = dice.between(first, std::ssize(now) - 1);
    const int64_t few = dice.between(1, std::max<int64_t>(now[axis] / 16, 1));
    switch (dice.between(0, 4)) {
      case 0: return add({{"op", dice.one_of({"flip", "fftshift"})}, {"axis", axis}});
      case 1: return add({{"op", "roll"}, {"axis", axis}, {"shift", few}});
      case 2: return add({{"op", "slice"}, {"axis", axis}, {"start", std::min(few, now[axis] - 1)}});
      case 3:
        return add({{"op", "pad"},
                    {"axis", axis},
                    {"before", few},
                    {"after", few},
                    {"mode", dice.one_of({"constant", "constant", "edge", "wrap"})}});
      default: return add({{"op", "transpose"}, {"axes", shuffled_axes(dice, now.size())}});
    }
  }

  [[nodiscard]] Case finish(const char* group, const std::string& suffix = "") const {
    return {.name = name_ + suffix, .group = group, .spec = spec_.dump(), .sizes = sizes_};
  }

 private:
  nlohmann::ordered_json spec_;
  std::string name_;
  SizeValues sizes_;
};

/// Of a batch of arrays with those extents.
Extents batched(Extents shape, int element_bytes) {
  shape.insert(shape.begin(), std::max<int64_t>(kSampleBytes / element_bytes / product(shape), 1));
  return shape;
}

Extents axes_from(int64_t first, size_t count) {
  Extents axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace

int64_t random_length(Dice& dice, int64_t least, int64_t most, bool smooth) {
  int64_t length = dice.spread_between(least, most);
  while (smooth && prime_factors(length).back() > 13) --length;
  return length;
}

Case random_permutation(Dice& dice, bool named) {
  const DType dtype = moved_type(dice);
  const auto rank = static_cast<size_t>(dice.between(2, named ? 4 : 6));
  Extents shape = random_shape(dice, rank, kSampleBytes / bytes_of(dtype));
  // Channels, and the parts of vectors, make short axes.
  if (named && dice.percent(40)) {
    const int64_t few = dice.between(2, 9);
    const int64_t axis = dice.between(0, std::ssize(shape) - 1);
    shape[(axis + 1) % rank] *= std::max<int64_t>(std::exchange(shape[axis], few) / few, 1);
  }
  const Extents axes = shuffled_axes(dice, rank);
  GrowingSpec draft(shape, dtype, false);
  for (size_t axis = 0; named && axis < rank; ++axis) draft.leave_to_launch(axis, fmt::format("e{}", axis));
  draft.add({{"op", "transpose"}, {"axes", axes}});
  return draft.finish(named ? "sample_named" : "sample_permutation", fmt::format("_{}", fmt::join(axes, "")));
}

Case random_layout(Dice& dice) {
  const DType dtype = moved_type(dice);
  const Extents shape = random_shape(dice, dice.between(3, 4), kSampleBytes / bytes_of(dtype));
  GrowingSpec draft(shape, dtype, false);
  if (dice.percent(25)) {
    Extents strides(shape.size());
    std::exclusive_scan(shape.begin(), shape.end(), strides.begin(), int64_t{1}, std::multiplies());
    draft.spec()["input"]["strides"] = strides;
  }
  for (int64_t views = dice.between(2, 3); views > 0; --views) {
    Extents now = draft.shape();
    if (now.size() > 2 && dice.percent(30)) {
      const auto merged = now.begin() + dice.between(0, std::ssize(now) - 2);
      merged[1] *= merged[0];
      now.erase(merged);
      draft.add({{"op", "reshape"}, {"shape", now}});
    } else if (dice.percent(30)) {
      draft.add({{"op", "transpose"}, {"axes", shuffled_axes(dice, now.size())}});
    } else {
      draft.add_view(dice, 0);
    }
  }
  return draft.finish("sample_layout");
}

Case random_transform(Dice& dice) {
  const DType precision = dice.percent(30) ? DType::float64 : DType::float32;
  const std::string op = dice.one_of({"fft", "rfft", "irfft"});
  const DType dtype = op == "rfft" ? precision : complex_of(precision);
  const Extents lengths = usual_lengths(dice, 1 << 23);
  Extents shape = lengths;
  if (op == "irfft") shape.back() = shape.back() / 2 + 1;
  GrowingSpec draft(batched(shape, bytes_of(dtype)), dtype, true);
  draft.add({{"op", op}, {"axes", axes_from(1, lengths.size())}, {"n", lengths}});
  return draft.finish("sample_transform", "_" + op);
}

Case random_job(Dice& dice) {
  const DType dtype = dice.one_of({DType::float32, DType::float32, DType::complex64, DType::complex64,
                                   DType::float16, DType::int16, DType::float64});
  const bool is_framed = dice.percent(25);
  const Extents lengths = is_framed ? Extents{usual_length(dice, 128, 4096)} : usual_lengths(dice, 1 << 19);
  const int64_t hop = lengths.front() / dice.one_of({1, 2, 4});
  const int element_bytes =
      std::max(bytes_of(dtype), 4) * static_cast<int>(is_framed ? lengths.front() / hop : 1);
  GrowingSpec draft(batched(is_framed ? Extents{dice.between(100000, 2000000)} : lengths, element_bytes),
                    dtype, true);
  if (is_framed && dice.percent(50)) draft.leave_to_launch(1, "n");
  if (is_framed) draft.add({{"op", "frame"}, {"axis", 1}, {"length", lengths.front()}, {"hop", hop}});
  const Extents axes = axes_from(is_framed ? 2 : 1, lengths.size());
  if (dice.percent(40)) draft.multiply(lengths.size(), DType::float32);
  if (dice.percent(15)) draft.add({{"op", "ifftshift"}, {"axes", axes}});
  const bool is_real = !is_complex(dtype) && dice.percent(75);
  draft.add({{"op", is_real ? "rfft" : "fft"}, {"axes", axes}});
  const std::string ending = dice.one_of({"filter", "filter", "power", "sum"});
  if (ending == "filter") {
    dice.percent(70) ? draft.multiply(lengths.size(), DType::complex64)
                     : draft.map(fmt::format("x * exp(-0.001 * i{0} * i{0})", axes.back()));
    draft.add({{"op", is_real ? "irfft" : "ifft"}, {"axes", axes}, {"n", lengths}});
    if (!is_real && dice.percent(50)) draft.map(is_complex(dtype) ? "abs(x)" : "real(x)");
  } else {
    draft.map(dice.one_of({"abs2(x)", "abs(x)", "log(1 + abs2(x))"}));
  }
  if (ending == "sum") {
    draft.add({{"op", dice.one_of({"sum", "max"})}, {"axis", dice.between(0, axes.back())}});
  } else if (dice.percent(50)) {
    draft.add_view(dice, axes.front());
  }
  return draft.finish("sample_job", "_" + ending);
}

}  // namespace heddle::bench
