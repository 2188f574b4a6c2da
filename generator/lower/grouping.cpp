#include "generator/lower/grouping.hpp"

#include <algorithm>
#include <map>

#include "generator/support/check.hpp"

namespace heddle {
namespace {

bool reads_coordinate(const Step::Map& map, int axis) {
  return any_node(*map.expression, [&](const spec::Expression& node) {
    return node.kind == spec::Expression::Kind::coordinate && map.axes[node.index].weights[axis] != 0;
  });
}

/// Where the axis lies in the step's inputs, if the step treats all its entries alike.
std::optional<int> axis_below(const Step& step, int axis) {
  bool is_alike = step.as<Step::Cast>() != nullptr;
  if (const auto* map = step.as<Step::Map>()) is_alike = !reads_coordinate(*map, axis);
  if (const auto* bins = step.as<Step::RealBins>())
    is_alike = std::ranges::all_of(bins->axes, [&](const SpecAxis& own) { return own.weights[axis] == 0; });
  if (const auto* transform = step.as<Step::Transform>())
    is_alike = transform->axis != axis && transform->trip == Step::Transform::Trip::if_it_fits;
  if (const auto* view = step.as<View>()) {
    if (const auto* permute = std::get_if<View::Permute>(&view->action)) return permute->axes[axis];
    is_alike = only_axis_of(*view) >= 0 && only_axis_of(*view) != axis;
  }
  return is_alike ? std::optional(axis) : std::nullopt;
}

/// The same action for an array with one more axis after `axis`. In its inputs, that follows `below`.
Step::Action with_one_more_axis(Step::Action action, int axis, int below) {
  const auto move = [&](int& other) { other += other > below ? 1 : 0; };
  const auto widen = [&](std::vector<SpecAxis>& axes) {
    for (SpecAxis& own : axes) own.weights.insert(own.weights.begin() + axis, 0);
  };
  const Overloaded for_view{[&](View::Permute& permute) {
                              std::ranges::for_each(permute.axes, move);
                              permute.axes.insert(permute.axes.begin() + axis + 1, below + 1);
                            },
                            [&](auto& other) {
                              if constexpr (requires { other.axis; }) move(other.axis);
                            }};
  std::visit(
      Overloaded{[&](Step::Map& map) { widen(map.axes); }, [&](Step::RealBins& bins) { widen(bins.axes); },
                 [&](Step::Transform& transform) { move(transform.axis); },
                 [&](View& view) { std::visit(for_view, view.action); }, [](auto&) {}},
      action);
  return action;
}

class Grouper {
 public:
  explicit Grouper(const Chain& chain) : chain_(chain) {}

  /// 0 if there is no such transform.
  int64_t transformed_bytes(StepId id, int axis) {
    if (const auto known = bytes_.find({id, axis}); known != bytes_.end()) return known->second;
    const Step& step = chain_.from(id).step();
    int64_t bytes = 0;
    if (const std::optional<int> below = axis_below(step, axis)) {
      if (const auto* transform = step.as<Step::Transform>())
        bytes = step.shape[transform->axis].constant() * bytes_of(step.dtype);
      for (const StepId input : step.inputs) bytes = std::max(bytes, transformed_bytes(input, *below));
    }
    return bytes_[{id, axis}] = bytes;
  }

  Chain grouped(StepId id, int axis, const Grouping& grouping) {
    if (const auto known = grouped_.find({id, axis}); known != grouped_.end())
      return chain_.from(known->second);
    const Step step = chain_.from(id).step();
    Shape shape = step.shape;
    shape[axis] = grouping.length;
    shape.insert(shape.begin() + axis, grouping.groups);
    const Chain result = transformed_bytes(id, axis) > 0 ? repeated(step, axis, shape, grouping)
                                                         : framed(chain_.from(id), axis, shape, grouping);
    grouped_[{id, axis}] = result.head();
    return result;
  }

 private:
  /// The step again, on the groups of its inputs.
  Chain repeated(const Step& step, int axis, const Shape& shape, const Grouping& grouping) {
    const int below = *axis_below(step, axis);
    std::vector<StepId> inputs;
    for (const StepId input : step.inputs) inputs.push_back(grouped(input, below, grouping).head());
    Chain chain = chain_.from(inputs.front());
    chain.begin_op(step.op);
    Step::Action action = with_one_more_axis(step.action, axis, below);
    if (auto* view = std::get_if<View>(&action))
      std::tie(view->from, view->to) = std::pair(chain.shape(), shape);
    chain.add(std::move(action), shape, step.dtype, {inputs.begin() + 1, inputs.end()});
    return chain;
  }

  static Chain framed(Chain chain, int axis, const Shape& shape, const Grouping& grouping) {
    const auto* view = chain.step().as<View>();
    if (view && std::holds_alternative<View::Broadcast>(view->action)) {
      // A window is the same in every entry, and needs no guards.
      Shape own = view->from;
      own.insert(own.begin(), view->to.size() - own.size(), 1);
      if (own[axis] == 1) {
        own.insert(own.begin() + axis, 1);
        chain = chain.from(chain.step().inputs.front());
        chain.reshape(own);
        chain.broadcast(shape);
        return chain;
      }
    }
    chain.add_view(View::Pad{.axis = axis, .before = grouping.before},
                   chain.shape_with(axis, (grouping.groups - 1) * grouping.step + grouping.length));
    chain.add_view(View::Frame{axis, grouping.step}, shape);
    return chain;
  }

  Chain chain_;
  std::map<std::pair<StepId, int>, int64_t> bytes_;
  std::map<std::pair<StepId, int>, StepId> grouped_;
};

}  // namespace

std::optional<int64_t> transformed_bytes(const Chain& chain, int axis) {
  const int64_t bytes = Grouper(chain).transformed_bytes(chain.head(), axis);
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

Chain grouped(const Chain& chain, int axis, const Grouping& grouping) {
  return chain.from(Grouper(chain).grouped(chain.head(), axis, grouping).head());
}

}  // namespace heddle
