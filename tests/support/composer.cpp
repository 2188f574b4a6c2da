#include "tests/support/composer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/parse.hpp"

namespace heddle::test {

using reference::Extents;

constexpr size_t kMostAxes = 8;

Composer::Composer(uint64_t seed, const Mix& mix) : dice_(seed), mix_(mix) {
  trial_.seed = dice_.word() >> 40;
}

void Composer::start() {
  Extents extents = random_extents();
  if (mix_.length > 0) {
    first_axis_ = dice_.between(0, static_cast<int64_t>(extents.size()));
    extents.insert(extents.begin() + first_axis_, mix_.length);
  }
  Json shape = Json::array();
  for (const int64_t extent : extents) {
    const bool fixed = static_cast<int64_t>(shape.size()) == first_axis_;
    shape.push_back(maybe_named(extent, fixed ? 0 : 15 + mix_.launch_percent));
  }
  const bool floats = mix_.transforms > 0 && dice_.percent(80);
  const DType dtype = floats ? dice_.one_of({DType::complex64, DType::complex64, DType::float32,
                                             DType::complex128, DType::float64})
                             : any_dtype();
  Json spec{{"input", array_of(shape, extents, dtype)}, {"ops", Json::array()}};
  if (dice_.percent(5)) spec["precision"] = dice_.one_of({"float32", "float64"});
  if (!adopt(spec)) throw std::logic_error("a random input is refused: " + spec.dump());
}

void Composer::seal() {
  trial_.spec = spec_.dump();
  std::erase_if(trial_.sizes, [&](const auto& size) {
    return std::find(launch_sizes_.begin(), launch_sizes_.end(), size.first) == launch_sizes_.end();
  });
  trial_.target = dice_.one_of({"sm_90", "sm_90", "sm_90", "sm_75", "sm_86", "sm_120", "portable"});
  if (mix_.transforms > 0 && dice_.percent(35)) trial_.target = dice_.one_of({"tiny", "tiny_clusters"});
  if (dice_.percent(20)) trial_.misalignment = static_cast<int>(dice_.between(1, 3));
  trial_.generic = dice_.percent(5);
  trial_.random_schedule = dice_.percent(25);
  trial_.as_cpp = dice_.percent(25);
  const auto has = [&](const char* word) { return trial_.spec.find(word) != std::string::npos; };
  trial_.any_bits = mix_.transforms == 0 && !has("\"map\"") && !has("\"sum\"") && !has("\"mean\"");
}

bool Composer::adopt(const Json& spec) {
  try {
    const auto pipeline = std::get<spec::Pipeline>(spec::parse(spec.dump()).body);
    for (const spec::SizeCondition& condition : pipeline.conditions) {
      if (condition.size.evaluate(trial_.sizes) < condition.least) return false;
    }
    const Extents extents = reference::evaluate(pipeline.outputs.front().shape, trial_.sizes);
    const int64_t most = 4 * std::max(mix_.most_elements, mix_.length);
    if (reference::count_of(extents) > most || extents.size() > kMostAxes) return false;
    spec_ = spec;
    shape_ = pipeline.outputs.front().shape;
    extents_ = extents;
    dtype_ = pipeline.outputs.front().dtype;
    launch_sizes_ = pipeline.launch_sizes;
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_spec) throw;
    return false;
  }
}

// Arrays.

DType Composer::any_dtype() { return kDTypes[dice_.between(0, kDTypes.size() - 1)].dtype; }

Json Composer::maybe_named(int64_t value, int percent) {
  if (!dice_.percent(percent)) return value;
  const std::string name = fmt::format("s{}", trial_.sizes.size());
  trial_.sizes[name] = value;
  return name;
}

Json Composer::maybe_launched(int64_t value) {
  if (mix_.launch_percent == 0 || !dice_.percent(mix_.launch_percent / 2)) return value;
  if (dice_.percent(70)) return maybe_named(value, 100);
  const int64_t excess = dice_.between(0, 9);
  return fmt::format("{} // 2 - {}", maybe_named(2 * (value + excess), 100).get<std::string>(), excess);
}

Extents Composer::random_extents() {
  int64_t room =
      dice_.spread_between(mix_.most_elements / 32, mix_.most_elements) / std::max<int64_t>(mix_.length, 1);
  const int64_t rank =
      mix_.length > 0 ? dice_.between(0, 2) : dice_.one_of({1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6});
  if (mix_.transforms == 0 && dice_.percent(1)) return {};
  if (mix_.unit_percent > 0 && dice_.percent(mix_.unit_percent / 5)) return {};
  Extents extents;
  for (int64_t left = rank; left > 0; --left) {
    room = std::max<int64_t>(room, 1);
    int64_t extent =
        left == 1 ? dice_.between((room + 1) / 2, room) : dice_.spread_between(1, (room + 1) / 2);
    // Round extents are the ones that get vectors and merged axes.
    if (dice_.percent(50)) {
      const int64_t unit = dice_.one_of({2, 4, 8, 16, 32, 64});
      if (extent >= unit) extent -= extent % unit;
    }
    if (mix_.unit_percent > 0 && dice_.percent(mix_.unit_percent)) extent = 1;
    room /= extent;
    const bool empty = mix_.length == 0 && dice_.between(0, 299) == 0;
    extents.insert(extents.begin() + dice_.between(0, static_cast<int64_t>(extents.size())),
                   empty ? 0 : extent);
  }
  return extents;
}

/// Axes in any order and direction, with gaps; and if `may_overlap`, some that repeat elements.
Json Composer::random_layout(const Extents& extents, bool may_overlap) {
  std::vector<int64_t> order = dice_.permutation(extents.size());
  if (dice_.percent(60)) std::sort(order.rbegin(), order.rend());
  Json strides(extents);
  int64_t span = dice_.one_of({1, 1, 1, 1, 2, 3});
  for (const int64_t axis : order) {
    const int64_t stride = may_overlap && dice_.percent(8) ? dice_.between(0, 2) : span;
    strides[axis] = maybe_named(dice_.percent(15) ? -stride : stride, 10);
    span = span * std::max<int64_t>(extents[axis], 1) + dice_.one_of({0, 0, 0, 1, 4, 16});
  }
  Json layout = Json::object();
  if (dice_.percent(85)) layout["strides"] = strides;
  if (dice_.percent(40)) layout["offset"] = maybe_named(dice_.one_of({1, 2, 3, 4, 16, 37, 64}), 20);
  return layout;
}

Json Composer::array_of(const Json& shape, const Extents& extents, DType dtype) {
  Json array{{"shape", shape}, {"dtype", name_of(dtype)}};
  if (dice_.percent(30)) array.update(random_layout(extents, true));
  if (is_complex(dtype) && dice_.percent(15)) array["planar"] = true;
  return array;
}

// Ops.

std::vector<int64_t> Composer::some_axes(int64_t most) {
  std::vector<int64_t> axes = dice_.permutation(extents_.size());
  axes.resize(std::min(rank(), dice_.between(1, most)));
  if (dice_.percent(60)) std::sort(axes.begin(), axes.end());
  return axes;
}

Json Composer::propose_view() {
  if (rank() == 0) return {{"op", "reshape"}, {"shape", {1, 1}}};
  const int64_t axis = dice_.between(0, rank() - 1);
  const int64_t n = extents_[axis];
  switch (dice_.percent(mix_.launch_percent / 2) ? dice_.one_of({4, 6, 6, 7, 7, 8}) : dice_.between(0, 14)) {
    case 0:
    case 1: return {{"op", "reshape"}, {"shape", random_reshape()}};
    case 2: return random_pattern("rearrange", 0);
    case 3: return {{"op", "flip"}, {"axes", some_axes(3)}};
    case 4:
      return {
          {"op", "roll"}, {"axes", some_axes(2)}, {"shift", maybe_launched(dice_.between(-n - 2, 2 * n))}};
    case 5: return {{"op", dice_.one_of({"fftshift", "ifftshift"})}, {"axes", some_axes(3)}};
    case 6: return random_slice(axis, n);
    case 7: return random_pad(axis, n);
    case 8: {
      const int64_t length = dice_.spread_between(1, std::max<int64_t>(n, 1));
      return {{"op", "frame"}, {"axis", axis}, {"length", length}, {"hop", dice_.between(1, length + 2)}};
    }
    case 9: return {{"op", "checkerboard"}, {"axes", some_axes(4)}};
    case 10: return {{"op", "uncheckerboard"}, {"axes", dice_.permutation(dice_.between(1, rank()))}};
    case 11: return {{"op", is_complex(dtype_) ? "as_real" : "as_complex"}};
    default: return {{"op", "transpose"}, {"axes", dice_.permutation(extents_.size())}};
  }
}

Json Composer::random_reshape() {
  int64_t rest = 1;
  for (const Size& extent : shape_)
    rest *= extent.is_constant() ? std::max<int64_t>(extent.constant(), 1) : 1;
  Json shape = Json::array();
  for (int64_t more = dice_.between(0, 3); more > 0; --more) {
    const int64_t extent = rest % 2 == 0 && dice_.percent(25) ? 2 : dice_.one_of(divisors(rest));
    shape.push_back(extent);
    rest /= extent;
  }
  shape.insert(shape.begin() + dice_.between(0, static_cast<int64_t>(shape.size())), -1);
  return shape;
}

Json Composer::random_pattern(const char* op, int dropped_percent) {
  std::vector<std::string> names;
  std::string pattern;
  Json sizes = Json::object();
  for (int64_t axis = 0; axis < rank(); ++axis) {
    names.push_back(fmt::format("a{}", axis));
    if (extents_[axis] == 0 || !shape_[axis].is_constant() || dice_.percent(50)) {
      pattern += names.back() + " ";
      continue;
    }
    names.push_back(fmt::format("b{}", axis));
    pattern += fmt::format("(a{0} b{0}) ", axis);
    sizes[names.back()] = dice_.one_of(divisors(extents_[axis]));
  }
  pattern += "-> (";
  for (const int64_t next : dice_.permutation(names.size())) {
    if (dropped_percent > 0 && dice_.percent(dropped_percent)) continue;
    pattern += (pattern.back() == '(' ? "" : dice_.percent(60) ? ") (" : " ") + names[next];
  }
  return {{"op", op}, {"pattern", pattern + ")"}, {"sizes", sizes}};
}

Json Composer::random_slice(int64_t axis, int64_t n) {
  const int64_t step = dice_.one_of({1, 1, 1, 1, 2, 3, -1, -2});
  const int64_t low = dice_.between(0, n / 3);
  const int64_t high = n - dice_.between(0, n / 3);
  Json slice{{"op", "slice"}, {"axis", axis}, {"step", step}};
  const auto from_either_end = [&](int64_t index) {
    return maybe_launched(index < n && dice_.percent(30) ? index - n : index);
  };
  if (dice_.percent(60)) slice["start"] = from_either_end(step > 0 ? low : high);
  if (dice_.percent(60)) slice["stop"] = from_either_end(step > 0 ? high : low);
  return slice;
}

Json Composer::random_pad(int64_t axis, int64_t n) {
  const int64_t widest = dice_.percent(20) ? 2 * n + 3 : 8;
  Json pad{{"op", "pad"},
           {"axis", axis},
           {"before", maybe_launched(dice_.between(0, widest))},
           {"after", maybe_launched(dice_.between(0, widest))}};
  if (dice_.percent(50)) {
    pad["mode"] = dice_.one_of({"reflect", "edge", "wrap"});
  } else if (dice_.percent(50)) {
    pad["value"] = dice_.between(-3, 3);
  }
  return pad;
}

Json Composer::propose_arithmetic(Json& spec) {
  if (dice_.percent(30)) return {{"op", "cast"}, {"dtype", name_of(any_dtype())}};
  std::vector<std::string> names{"x", "x", "x"};
  if (rank() > 0) names.push_back(fmt::format("i{}", dice_.between(0, rank() - 1)));
  if (rank() > 0)
    names.push_back(fmt::format("{}{}", dice_.one_of({"i", "n"}), dice_.between(0, rank() - 1)));
  const std::string operand = fmt::format("h{}", spec["ops"].size());
  const std::string scalar = fmt::format("g{}", spec["ops"].size());
  names.insert(names.end(), {operand, operand, scalar});

  std::string text = random_expression(dice_, names, static_cast<int>(dice_.between(1, 3)));
  if (text.find("(x") == std::string::npos && text.find(" x") == std::string::npos && dice_.percent(90)) {
    text = "x * " + text;
  }
  if (dice_.percent(20)) text = "x * " + operand;
  if (text.find(operand) != std::string::npos) spec["operands"][operand] = random_operand();
  if (text.find(scalar) != std::string::npos) {
    spec["scalars"][scalar] =
        dice_.one_of({"float32", "float32", "complex64", "float64", "complex128", "int64"});
  }
  return {{"op", "map"}, {"expr", text}};
}

/// It broadcasts against the current shape, and may enlarge it.
Json Composer::random_operand() {
  Json shape = Json::array();
  Extents extents;
  const auto add = [&](const Json& written, int64_t extent) {
    shape.push_back(written);
    extents.push_back(extent);
  };
  const int64_t first = dice_.between(0, rank());
  if (first == 0 && dice_.percent(15)) add(2, 2);
  for (int64_t axis = first; axis < rank(); ++axis) {
    const std::string name = shape_[axis].to_string();
    if (shape_[axis] == 1 && dice_.percent(30)) {
      add(3, 3);
    } else if (dice_.percent(25) || !(shape_[axis].is_constant() || trial_.sizes.contains(name))) {
      add(1, 1);
    } else {
      add(shape_[axis].is_constant() ? Json(extents_[axis]) : Json(name), extents_[axis]);
    }
  }
  return array_of(shape, extents, dice_.percent(60) ? dice_.one_of({dtype_, DType::float32}) : any_dtype());
}

Json Composer::propose_transform() {
  std::vector<int64_t> axes = some_axes(3);
  // Going back over the same axes is what convolutions do.
  if (!last_axes_.empty() && dice_.percent(60)) axes = last_axes_;
  if (rank() > 0 && last_axes_.empty() && dice_.percent(30)) axes = {rank() - 1};
  const bool given_length = mix_.length > 0 && spec_["ops"].empty();
  if (given_length) axes = {first_axis_};
  if (axes.empty() || *std::max_element(axes.begin(), axes.end()) >= rank()) return propose_view();
  last_axes_ = axes;

  const char* name = is_complex(dtype_) ? dice_.one_of({"fft", "fft", "ifft", "ifft", "irfft"})
                                        : dice_.one_of({"rfft", "rfft", "rfft", "rfft", "fft", "irfft"});
  Json op{{"op", name}, {"axes", axes}};
  if (mix_.cosine_percent > 0 && dice_.percent(mix_.cosine_percent)) {
    op["op"] = dice_.one_of({"dct", "dct", "idct", "idct", "dst", "idst", "hfft", "ihfft"});
    if (op["op"] != "hfft" && op["op"] != "ihfft") op["type"] = dice_.one_of({1, 2, 2, 3, 4});
  }
  if (!given_length && dice_.percent(25 + mix_.launch_percent / 2)) {
    for (const int64_t axis : axes)
      op["n"].push_back(dice_.between(1 + extents_[axis] / 2, 2 * extents_[axis] + 1));
  }
  if (dice_.percent(30)) op["norm"] = dice_.one_of({"ortho", "forward"});
  return op;
}

Json Composer::propose_reduction() {
  Json op = dice_.percent(20) ? random_pattern("reduce", 40) : Json{{"op", "reduce"}};
  const bool adds = is_complex(dtype_) || reference::count_of(extents_) == 0 || dice_.percent(50);
  op["fn"] =
      adds ? dice_.one_of({"sum", "sum", "mean"}) : dice_.one_of({"max", "max", "min", "argmax", "argmin"});
  if (op.contains("pattern")) return op;
  if (dice_.percent(90)) op["axes"] = some_axes(dice_.one_of({1, 1, 3}));
  if (dice_.percent(40)) op["keepdims"] = true;
  return op;
}

}  // namespace heddle::test
