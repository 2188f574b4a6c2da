#include "generator/lower/real_data.hpp"

#include <map>
#include <set>

#include "generator/lower/symbolic.hpp"
#include "generator/spec/graph.hpp"

namespace heddle {
namespace {

using spec::ValueId;

/// The length along each axis of a transform. Axes count back from -1, which broadcasting leaves alone, and
/// the last is the one to be halved.
using Plane = std::map<int, int64_t>;

/// How a value stands to the spectra of real data along a plane. A map has the last of those of its
/// arguments.
enum class Source { no_transform, real_data, other_transform };

const spec::Transform* complex_transform(const spec::Op& op) {
  const auto* transform = std::get_if<spec::Transform>(&op.action);
  return transform && !transform->real && element_count(op.shape) != 0 ? transform : nullptr;
}

const spec::Map* plain_map(const spec::Op& op) {
  const auto* map = std::get_if<spec::Map>(&op.action);
  return map && !map->axis ? map : nullptr;
}

Plane plane_of(const spec::Op& op) {
  const auto& transform = std::get<spec::Transform>(op.action);
  Plane plane;
  for (size_t i = 0; i < transform.axes.size(); ++i)
    plane[transform.axes[i] - static_cast<int>(op.shape.size())] = transform.lengths[i];
  return plane;
}

/// The real transform that scales as the op does, in a direction of its own.
spec::Transform real_transform(const spec::Op& op, size_t rank, bool inverse) {
  const auto& complex = std::get<spec::Transform>(op.action);
  spec::Transform real{.inverse = inverse, .real = true, .norm = complex.norm};
  if (inverse != complex.inverse && real.norm != spec::Norm::ortho)
    real.norm = real.norm == spec::Norm::backward ? spec::Norm::forward : spec::Norm::backward;
  for (const auto& [axis, length] : plane_of(op)) {
    real.axes.push_back(axis + static_cast<int>(rank));
    real.lengths.push_back(length);
  }
  return real;
}

bool reads(const spec::Op& map, const spec::Expression& node, ValueId value) {
  const std::optional<size_t> position = argument_of(node);
  return position && map.arguments[*position] == value;
}

bool only_moves_elements(const spec::Op& op) {
  return op.is<spec::Slice, spec::Roll, spec::Flip, spec::Transpose, spec::Reshape, spec::Rearrange>();
}

class Halver {
 public:
  Halver(const spec::Pipeline& pipeline, const Target& target)
      : old_(pipeline), target_(target), new_(pipeline), readers_(spec::readers_of(pipeline)) {
    new_.ops.clear();
    for (ValueId array = 0; array < old_.array_count(); ++array) renamed_.push_back(array);
  }

  std::optional<HalvedPipeline> halve() {
    for (at_ = old_.array_count(); at_ < old_.value_count(); ++at_)
      renamed_.push_back(rewrite(old_.op_of(at_)));
    for (spec::Output& output : new_.outputs) output.value = renamed_[output.value];
    const std::vector<bool> needed = spec::needed_values(new_);
    if (halves_.empty() ||
        std::ranges::any_of(halved_, [&](ValueId whole) { return needed[renamed_[whole]]; }))
      return std::nullopt;
    HalvedPipeline halved;
    for (size_t op = 0; op < origins_.size(); ++op) {
      if (needed[new_.array_count() + op]) halved.origins.push_back(origins_[op]);
    }
    spec::drop_unneeded_ops(new_);
    halved.pipeline = std::move(new_);
    return halved;
  }

 private:
  ValueId rewrite(const spec::Op& op) {
    const ValueId first = op.arguments.front();
    if (complex_transform(op) && may_invert_half(op)) return inverse_of_half(op);
    if (const std::optional<Plane> plane = real_plane_of(first); plane && keeps_to_half(op, *plane))
      return add(op.action, {half(first, *plane, false)}, op.shape, op.dtype);
    if (const std::optional<Plane> plane = real_plane_of(at_); plane && !is_complex(op.dtype) &&
                                                               is_output(at_) && takes_trips(*plane) &&
                                                               plane->rbegin()->second > 2)
      return from_both_halves(*plane);
    return copy(op);
  }

  /// What took the real part of an argument now takes all of it, if only that part was worked out.
  [[nodiscard]] spec::Expression narrowed(const spec::Op& map, const spec::Expression& expression) const {
    return without_real(map, expression, [&](ValueId value) {
      return new_.dtype_of(renamed_[value]) != old_.dtype_of(value);
    });
  }

  ValueId copy(spec::Op op) {
    if (only_moves_elements(op)) op.dtype = new_.dtype_of(renamed_[op.arguments.front()]);
    if (auto* map = std::get_if<spec::Map>(&op.action)) {
      for (spec::Expression& expression : map->expressions) expression = narrowed(op, expression);
    }
    for (ValueId& argument : op.arguments) argument = renamed_[argument];
    return add(op.action, op.arguments, op.shape, op.dtype);
  }

  /// With `real(a)` as a real `a`, for the arguments that it `applies` to.
  static spec::Expression without_real(const spec::Op& map, const spec::Expression& expression,
                                       const std::function<bool(ValueId)>& applies) {
    return replaced(expression, [&](const spec::Expression& node) -> std::optional<Symbolic> {
      if (node.kind != Symbolic::Kind::real) return std::nullopt;
      const spec::Expression& leaf = node.arguments.front();
      if (!std::ranges::any_of(map.arguments,
                               [&](ValueId value) { return reads(map, leaf, value) && applies(value); }))
        return std::nullopt;
      return Symbolic(leaf.kind, spec::NumberKind::real, {}, leaf.index);
    });
  }

  ValueId add(decltype(spec::Op::action) action, std::vector<ValueId> arguments, Shape shape, DType dtype) {
    new_.ops.push_back({.action = std::move(action),
                        .arguments = std::move(arguments),
                        .shape = std::move(shape),
                        .dtype = dtype});
    origins_.push_back(at_ - old_.array_count());
    return new_.value_count() - 1;
  }

  ValueId add_map(const Symbolic& expression, const std::vector<ValueId>& arguments) {
    return add(spec::Map{{expression}}, arguments, new_.shape_of(arguments.front()),
               complex_of(old_.precision));
  }

  [[nodiscard]] bool takes_trips(const Plane& plane) const {
    Shape lengths;
    for (const auto& entry : plane) lengths.emplace_back(entry.second);
    return !target_.fits_block(lengths, complex_of(old_.precision));
  }

  /// Perhaps after a cast.
  [[nodiscard]] bool is_output(ValueId value) const {
    if (readers_[value].empty()) return true;
    const ValueId reader = readers_[value].front();
    return readers_[value].size() == 1 && std::holds_alternative<spec::Cast>(old_.op_of(reader).action) &&
           is_output(reader);
  }

  [[nodiscard]] bool is_read_as_real(ValueId value) const {
    const auto reads_as_real = [&](ValueId reader) {
      const spec::Op& op = old_.op_of(reader);
      const auto* map = std::get_if<spec::Map>(&op.action);
      if (map == nullptr) return only_moves_elements(op) && is_read_as_real(reader);
      const auto reads_whole = [&](const spec::Expression& node) {
        return reads(op, node, value) && node.number_kind == spec::NumberKind::complex;
      };
      return std::ranges::none_of(map->expressions, [&](const spec::Expression& expression) {
        return any_node(without_real(op, expression, [&](ValueId read) { return read == value; }),
                        reads_whole);
      });
    };
    return std::ranges::count(old_.outputs, value, &spec::Output::value) == 0 &&
           std::ranges::all_of(readers_[value], reads_as_real);
  }

  /// On chip, mirrored bins that come from memory or from another transform would cost what they save.
  bool may_invert_half(const spec::Op& op) {
    const ValueId bins = op.arguments.front();
    if (old_.shape_of(bins) != op.shape || !is_complex(old_.dtype_of(bins)) || !is_read_as_real(at_))
      return false;
    const Source source = source_of(bins, plane_of(op));
    return source == Source::real_data || (source == Source::no_transform && takes_trips(plane_of(op)));
  }

  static bool keeps_to_half(const spec::Op& op, const Plane& plane) {
    const auto* slice = std::get_if<spec::Slice>(&op.action);
    const auto [axis, length] = *plane.rbegin();
    if (!slice || slice->axis != axis + std::ssize(op.shape) || element_count(op.shape) == 0) return false;
    const Size last = slice->start + (op.shape[slice->axis] - 1) * slice->step;
    return last.is_constant() && slice->start.is_constant() &&
           std::max(slice->start.constant(), last.constant()) <= length / 2;
  }

  /// The plane of the spectra of real data that the value is a map of, if it is.
  std::optional<Plane> real_plane_of(ValueId value) {
    if (const auto known = planes_.find(value); known != planes_.end()) return known->second;
    std::optional<Plane> plane;
    if (!old_.is_array(value)) {
      const spec::Op& op = old_.op_of(value);
      if (complex_transform(op)) plane = plane_of(op);
      for (const ValueId argument : plain_map(op) ? op.arguments : std::vector<ValueId>()) {
        if (!plane) plane = real_plane_of(argument);
      }
    }
    const auto fits = [&](const auto& entry) {
      return old_.shape_of(value).end()[entry.first] == entry.second;
    };
    if (plane && (source_of(value, *plane) != Source::real_data || !std::ranges::all_of(*plane, fits)))
      plane.reset();
    return planes_[value] = plane;
  }

  Source source_of(ValueId value, const Plane& plane) {
    if (old_.is_array(value)) return Source::no_transform;
    if (const auto known = sources_.find({value, plane}); known != sources_.end()) return known->second;
    const spec::Op& op = old_.op_of(value);
    Source source = Source::no_transform;
    if (complex_transform(op) && plane_of(op) == plane && !is_complex(old_.dtype_of(op.arguments.front()))) {
      source = Source::real_data;
    } else if (std::holds_alternative<spec::Transform>(op.action) ||
               std::holds_alternative<spec::Cosine>(op.action)) {
      source = Source::other_transform;
    } else {
      for (const ValueId argument : op.arguments) {
        const Source own = source_of(argument, plane);
        if (own == Source::real_data && plain_map(op)) {
          source = std::max(source, own);
        } else if (own != Source::no_transform && !is_much_smaller(old_.shape_of(argument), op.shape)) {
          // A much smaller value is read from memory, whatever it is made of.
          source = Source::other_transform;
        }
      }
    }
    return sources_[{value, plane}] = source;
  }

  /// Y[k], or Y[-k] if `mirrored`, for the k of the lower half.
  ValueId half(ValueId value, const Plane& plane, bool mirrored) {
    if (const auto known = halves_.find({value, plane, mirrored}); known != halves_.end())
      return known->second;
    const ValueId made = source_of(value, plane) != Source::real_data
                             ? half_by_views(renamed_[value], plane, mirrored)
                         : plain_map(old_.op_of(value)) ? half_of_map(old_.op_of(value), plane, mirrored)
                                                        : half_of_spectrum(value, plane, mirrored);
    return halves_[{value, plane, mirrored}] = made;
  }

  static Shape halved(Shape shape, const Plane& plane) {
    const auto [axis, length] = *plane.rbegin();
    if (-axis <= std::ssize(shape) && shape.end()[axis] != 1) shape.end()[axis] = length / 2 + 1;
    return shape;
  }

  ValueId half_of_spectrum(ValueId value, const Plane& plane, bool mirrored) {
    const spec::Op& op = old_.op_of(value);
    halved_.insert(value);
    if (mirrored == complex_transform(op)->inverse)
      return add(real_transform(op, op.shape.size(), false), {renamed_[op.arguments.front()]},
                 halved(op.shape, plane), op.dtype);
    // Unlike `conj`, this leaves an imaginary part of +0 to the bins that are their own mirror images.
    const Symbolic bin = Symbolic::operand(0, spec::NumberKind::complex);
    return add_map(complex(real(bin), Symbolic(0.0) - imag(bin)), {half(value, plane, !mirrored)});
  }

  ValueId half_of_map(const spec::Op& op, const Plane& plane, bool mirrored) {
    const auto as_in_whole = [&](const spec::Expression& leaf) -> std::optional<Symbolic> {
      const auto along = plane.find(leaf.index - static_cast<int>(op.shape.size()));
      if (along == plane.end()) return std::nullopt;
      const Symbolic length = along->second;
      if (leaf.kind == Symbolic::Kind::extent) return length;
      if (leaf.kind != Symbolic::Kind::coordinate || !mirrored) return std::nullopt;
      return (length - Symbolic::coordinate(leaf.index)) % length;
    };
    std::vector<ValueId> arguments;
    for (const ValueId argument : op.arguments) arguments.push_back(half(argument, plane, mirrored));
    const spec::Expression expression = narrowed(op, plain_map(op)->expressions.front());
    return add(spec::Map{{replaced(expression, as_in_whole)}}, arguments, halved(op.shape, plane), op.dtype);
  }

  ValueId half_by_views(ValueId value, const Plane& plane, bool mirrored) {
    const Shape shape = halved(new_.shape_of(value), plane);
    if (mirrored) value = negate_coordinates(value, plane);
    if (shape == new_.shape_of(value)) return value;
    return add(spec::Slice{plane.rbegin()->first + static_cast<int>(shape.size())}, {value}, shape,
               new_.dtype_of(value));
  }

  ValueId negate_coordinates(ValueId value, const Plane& plane) {
    const Shape shape = new_.shape_of(value);
    std::vector<int> axes;
    for (const auto& entry : plane) {
      const int axis = entry.first + static_cast<int>(shape.size());
      if (axis >= 0 && shape[axis] != 1) axes.push_back(axis);
    }
    if (axes.empty()) return value;
    const DType dtype = new_.dtype_of(value);
    return add(spec::Roll{axes, Shape(axes.size(), 1)}, {add(spec::Flip{axes}, {value}, shape, dtype)}, shape,
               dtype);
  }

  ValueId inverse_of_half(const spec::Op& op) {
    const bool is_forward = !complex_transform(op)->inverse;
    const ValueId kept = half(op.arguments.front(), plane_of(op), is_forward);
    const ValueId conjugated = half(op.arguments.front(), plane_of(op), !is_forward);
    const Symbolic mean = (Symbolic::operand(0, spec::NumberKind::complex) +
                           conj(Symbolic::operand(1, spec::NumberKind::complex))) *
                          0.5;
    return add(real_transform(op, op.shape.size(), true), {add_map(mean, {kept, conjugated})}, op.shape,
               old_.precision);
  }

  ValueId from_both_halves(Plane plane) {
    const spec::Op& op = old_.op_of(at_);
    const ValueId lower = half(at_, plane, false);
    const ValueId mirrored = half(at_, plane, true);
    const auto last = plane.extract(std::prev(plane.end()));
    const int axis = last.key() + static_cast<int>(op.shape.size());
    const int64_t count = (last.mapped() - 1) / 2;
    Shape shape = op.shape;
    shape[axis] = count;
    const ValueId upper =
        negate_coordinates(add(spec::Slice{axis, count, -1}, {mirrored}, shape, op.dtype), plane);
    return add(spec::Concatenate{axis}, {lower, upper}, op.shape, op.dtype);
  }

  const spec::Pipeline& old_;
  const Target& target_;
  spec::Pipeline new_;
  std::vector<std::vector<ValueId>> readers_;
  ValueId at_ = 0;  ///< The result of the op at hand.
  std::vector<int> origins_;
  // These are for the original's values.
  std::vector<ValueId> renamed_;
  std::set<ValueId> halved_;  ///< The spectra of real data of which a half has been taken.
  std::map<ValueId, std::optional<Plane>> planes_;
  std::map<std::pair<ValueId, Plane>, Source> sources_;
  std::map<std::tuple<ValueId, Plane, bool>, ValueId> halves_;
};

}  // namespace

std::optional<HalvedPipeline> halve_transforms(const spec::Pipeline& pipeline, const Target& target) {
  if (std::ranges::none_of(pipeline.ops, complex_transform)) return std::nullopt;
  return Halver(pipeline, target).halve();
}

}  // namespace heddle
