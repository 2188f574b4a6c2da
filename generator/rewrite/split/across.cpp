#include "generator/rewrite/split/across.hpp"

#include <algorithm>

namespace heddle::rewrite {
namespace {

bool is_among(const std::vector<int>& axes, int axis) { return std::ranges::count(axes, axis) > 0; }

class AxisWalk {
 public:
  AxisWalk(Mesh& mesh, Sharded& value, const spec::Op& op, const Json& written, const std::vector<int>& axes)
      : mesh_(mesh), value_(value), op_(op), written_(written), axes_(axes), left_(axes) {
    const auto* transform = std::get_if<spec::Transform>(&op.action);
    const auto* cosine = std::get_if<spec::Cosine>(&op.action);
    is_inverse_ = (transform != nullptr && transform->inverse) || (cosine != nullptr && cosine->inverse);
    if (transform != nullptr && transform->real) halved_ = axes.back();
  }

  void walk() {
    while (true) {
      if (const std::vector<int> axes = ready(); !axes.empty()) apply(axes);
      if (left_.empty()) return;
      make_whole(next_axis());
    }
  }

 private:
  [[nodiscard]] bool is_whole(int axis) const { return !value_.dimension_on(axis); }
  [[nodiscard]] bool must_halve_first() const { return !is_inverse_ && is_among(left_, halved_); }

  /// A halved axis comes first in a real transform, and last in its inverse.
  [[nodiscard]] std::vector<int> ready() const {
    if (must_halve_first() && !is_whole(halved_)) return {};
    std::vector<int> axes = left_;
    std::erase_if(axes, [&](int axis) { return !is_whole(axis); });
    if (is_inverse_ && axes != left_) std::erase(axes, halved_);
    return axes;
  }

  /// An inverse goes the other way, which brings back the sharding that its transform started from.
  [[nodiscard]] int next_axis() const {
    if (must_halve_first() || left_.size() == 1) return left_.back();
    std::vector<int> axes = left_;
    std::erase(axes, halved_);
    return is_inverse_ ? std::ranges::min(axes) : std::ranges::max(axes);
  }

  void make_whole(int axis) {
    const size_t dimension = value_.dimension_on(axis).value_or(0);
    const auto is_done = [&](int other) { return !is_among(left_, other); };
    if (!mesh_.vacate(value_, dimension, is_done) &&
        !mesh_.vacate(value_, dimension, [](int) { return true; }))
      refuse_to_gather(axis);
  }

  void apply(const std::vector<int>& axes) {
    Json op = written_;
    for (const char* key : {"from", "as"}) op.erase(key);
    for (const char* key : {"axes", "n", "shift"}) {
      if (!op.contains(key)) continue;
      Json kept = Json::array();
      for (size_t k = 0; k < axes_.size(); ++k) {
        if (is_among(axes, axes_[k])) kept.push_back(op[key][k]);
      }
      op[key] = kept;
    }
    value_.dtype = op_.dtype;
    if (halved_ >= 0 && !is_among(axes, halved_)) {
      op["op"] = op_.name.starts_with('i') ? "ifft" : "fft";
      value_.dtype = is_complex(op_.dtype) ? op_.dtype : complex_of(op_.dtype);
    }
    for (const int axis : axes) {
      value_.shape[axis] = op_.shape[axis];
      std::erase(left_, axis);
    }
    value_.value.apply(op, mesh_.share_of(value_.shape, value_.sharding))
        .becomes(spec::number_kind_of(value_.dtype));
  }

  Mesh& mesh_;
  Sharded& value_;
  const spec::Op& op_;
  const Json& written_;
  const std::vector<int>& axes_;
  std::vector<int> left_;
  int halved_ = -1;
  bool is_inverse_ = false;
};

/// Ranks cannot compare positions, nor leave their padding out of a maximum.
void move_what_cannot_be_reduced(Mesh& mesh, Sharded& value, const spec::Reduce& reduce) {
  const bool compares = reduce.reducer == spec::Reducer::max || reduce.reducer == spec::Reducer::min;
  for (size_t d = 0; d < mesh.dimensions(); ++d) {
    const auto suits = [&](int axis) {
      return !is_among(reduce.axes, axis) || reduce.adds() ||
             (compares && mesh.divides(d, value.shape[axis]));
    };
    const std::optional<int> axis = value.sharding[d];
    if (axis && !suits(*axis) && !mesh.vacate(value, d, suits)) refuse_to_gather(*axis);
  }
}

}  // namespace

void apply_by_axes(Mesh& mesh, Sharded& value, const spec::Op& op, const Json& written,
                   const std::vector<int>& axes) {
  AxisWalk(mesh, value, op, written, axes).walk();
}

void reduce_across(Mesh& mesh, Tasks& tasks, Sharded& value, const spec::Op& op, const Json& function) {
  const auto& reduce = std::get<spec::Reduce>(op.action);
  const bool is_mean = reduce.reducer == spec::Reducer::mean;
  move_what_cannot_be_reduced(mesh, value, reduce);
  Value& own = value.value;
  const Shape share = own.shape();
  std::vector<std::pair<size_t, int>> crossed;
  for (const int axis : reduce.axes) {
    const std::optional<size_t> d = value.dimension_on(axis);
    if (d) crossed.emplace_back(*d, axis);
    if (!d || mesh.divides(*d, value.shape[axis])) continue;
    if (is_mean && is_integer(value.dtype))
      own.apply({{"op", "cast"}, {"dtype", name_of(op.dtype)}}, share).becomes(spec::NumberKind::real);
    own.map(where(mesh.in_whole(Formula::coordinate(axis), *d, share[axis]) <
                      Formula::integer(value.shape[axis].constant()),
                  own.x(), 0));
  }

  Shape kept = share;
  for (const int axis : reduce.axes) kept[axis] = 1;
  own.apply({{"op", "reduce"}, {"fn", function}, {"axes", reduce.axes}, {"keepdims", true}}, kept)
      .becomes(spec::number_kind_of(op.dtype));
  value.dtype = op.dtype;
  for (const auto& [d, axis] : crossed) {
    if (is_mean && value.shape[axis] != 0)
      own.map(own.x() * Formula::integer(share[axis].constant()) /
              Formula::integer(value.shape[axis].constant()));
  }
  for (const int axis : reduce.axes) value.shape[axis] = 1;

  for (const auto& [d, axis] : crossed) {
    value.sharding[d] = std::nullopt;
    if (reduce.adds()) {
      static_cast<Share&>(value) = tasks.add_collective("all_reduce", d, value);
      continue;
    }
    // No engine promises that its own maximum passes on a NaN, so each rank compares the results of all.
    Shape of_all = kept;
    of_all[axis] = mesh.ranks(d);
    own.broadcast(of_all).move_axis(axis, 0);
    static_cast<Share&>(value) = tasks.add_collective("all_to_all", d, value);
    own.move_axis(0, axis).apply({{"op", "reduce"}, {"fn", function}, {"axes", {axis}}, {"keepdims", true}},
                                 kept);
  }
}

}  // namespace heddle::rewrite
