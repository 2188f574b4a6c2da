#include "generator/graph/print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cctype>

#include "generator/spec/expression_parser.hpp"
#include "generator/support/check.hpp"

namespace heddle {
namespace {

std::string name_of_step(StepId id) { return fmt::format("%{}", id); }

std::string describe_expression(const Step& step, const Step::Map& map) {
  using enum spec::Expression::Kind;
  const auto print = [&](const spec::Expression& node, const std::vector<std::string>& arguments) {
    switch (node.kind) {
      case literal:
        if (node.number_kind == spec::NumberKind::integer) return std::to_string(node.integer);
        return fmt::format("{:#}{}", node.number, node.number_kind == spec::NumberKind::complex ? "j" : "");
      case operand: return name_of_step(step.inputs[node.index]);
      case scalar: return map.scalars[node.index].name;
      case coordinate: return fmt::format("i{}", node.index);
      case extent: return fmt::format("n{}", node.index);
      default: break;
    }
    const std::string_view spelling = spec::spelling_of(node.kind);
    if (std::isalpha(spelling.front()) != 0)
      return fmt::format("{}({})", spelling, fmt::join(arguments, ", "));
    const std::string text = fmt::format("{}{}{}", arguments.size() == 1 ? "" : arguments.front() + " ",
                                         spelling, (arguments.size() == 1 ? "" : " ") + arguments.back());
    return &node == map.expression.get() ? text : "(" + text + ")";
  };
  return spec::fold<std::string>(*map.expression, print);
}

std::string describe_transform(const Step::Transform& transform) {
  constexpr std::array kTrips{"", ", begins a trip", ", in the same trip"};
  return fmt::format(
      "{}{}fft of {} along {}{}{}{}", transform.inverse ? "i" : "",
      transform.kind == Step::Transform::Kind::complex ? "" : "r", transform.length, transform.axis,
      transform.rader ? " by Rader" : "",
      transform.scale == 1 ? "" : fmt::format(", times {:g}", static_cast<double>(transform.scale)),
      kTrips.at(static_cast<size_t>(transform.trip)));
}

std::string describe_reduction(const Step::Reduce& reduction) {
  constexpr std::array kOperators{"sum", "max", "min", "best"};
  constexpr std::array kRoles{"", ", gathered", ", in parts", ", of the parts"};
  return fmt::format("{} along {}{}", kOperators.at(static_cast<size_t>(reduction.combines)),
                     fmt::join(reduction.axes, " "), kRoles.at(static_cast<size_t>(reduction.role)));
}

/// For a step that is neither a source nor a map.
std::string describe_action(const Step::Action& action) {
  using Text = std::string;
  return std::visit(
      Overloaded{
          [](const Step::Recall&) -> Text { return "recall"; },
          [](const View& view) { return to_string(view); },
          [](const Step::AsReal&) -> Text { return "as real"; },
          [](const Step::AsComplex&) -> Text { return "as complex"; },
          [](const Step::Concatenate& joined) { return fmt::format("concatenate along {}", joined.axis); },
          [](const Step::Twiddle& twiddle) {
            return fmt::format("twiddle of order {} along {}", twiddle.order, twiddle.axis);
          },
          [](const Step::Chirp& chirp) {
            return fmt::format("chirp of {} along {}", chirp.length, chirp.axis);
          },
          [](const Step::RealBins&) -> Text { return "real end bins"; },
          [](const Step::Fold& fold) { return fmt::format("fold along {}", fold.axis); },
          [](const Step::Unfold& unfold) {
            return fmt::format("{} along {}", unfold.only_moves ? "spread" : "unfold", unfold.axis);
          },
          [](const Step::Unpair& unpair) { return fmt::format("unpair along {}", unpair.axis); },
          [](const Step::Take& take) {
            return fmt::format("take {}along {}", take.along == take.axis ? "" : "windows ", take.axis);
          },
          [](const Step::Scatter& scatter) { return fmt::format("add the windows along {}", scatter.axis); },
          [](const Step::Land&) -> Text { return "land"; },
          [](const Step::Transform& transform) { return describe_transform(transform); },
          [](const Step::Key& key) -> Text { return key.descending ? "key, descending" : "key"; },
          [](const Step::Position&) -> Text { return "position"; },
          [](const Step::Reduce& reduction) { return describe_reduction(reduction); },
          [](const Step::Cast&) -> Text { return "cast"; },
          []<OneOf<Step::Source, Step::Map> Action>(const Action&) { return Text(); },
      },
      action);
}

}  // namespace

std::string to_string(const View& view) {
  constexpr std::array kPadModes{"a constant", "reflection", "the edge", "wrapping"};
  using Text = std::string;
  return std::visit(
      Overloaded{
          [](const View::Reshape&) -> Text { return "reshape"; },
          [](const View::Permute& permute) {
            return fmt::format("permute to {}", fmt::join(permute.axes, " "));
          },
          [](const View::Stride& stride) {
            return fmt::format("stride along {} from {} by {}", stride.axis, stride.start.to_string(),
                               stride.step);
          },
          [](const View::Rotate& rotation) {
            return fmt::format("rotate along {} by {}{}{}", rotation.axis, rotation.shift.to_string(),
                               rotation.skew_axes.empty() ? "" : " and the coordinates along ",
                               fmt::join(rotation.skew_axes, " "));
          },
          [](const View::Unweave& order) {
            return fmt::format("{}weave along {}", order.inverse ? "" : "un", order.axis);
          },
          [&](const View::Pad& pad) {
            return fmt::format("pad along {} with {}, {} before", pad.axis,
                               kPadModes.at(static_cast<size_t>(pad.mode)), pad.before.to_string());
          },
          [](const View::Frame& frame) {
            return fmt::format("frame along {} every {}", frame.axis, frame.hop);
          },
          [](const View::Shear& shear) { return fmt::format("shear along {}", shear.axis); },
          [](const View::Broadcast&) -> Text { return "broadcast"; },
      },
      view.action);
}

std::string to_string(const Array& array) {
  std::string text = array.name;
  if (array.buffer.role == BufferArgument::Role::workspace) {
    if (array.buffer.index != 0) text += fmt::format(" {}", array.buffer.index);
    if (array.buffer.byte_offset != 0) text += " from byte " + array.buffer.byte_offset.to_string();
  }
  if (array.offset != 0) text += " from element " + array.offset.to_string();
  if (array.strides != dense_strides(array.shape)) text += " with strides " + to_string(array.strides);
  return array.aliased ? text + ", in place" : text;
}

std::string describe_step(Steps steps, StepId id, const std::function<std::string(size_t array)>& source) {
  const Step& step = steps[id];
  std::string text;
  if (const auto* read = step.as<Step::Source>()) {
    text = source(read->array);
  } else if (const auto* map = step.as<Step::Map>()) {
    text = "map " + describe_expression(step, *map);
  } else {
    for (const StepId input : step.inputs) text += name_of_step(input) + " ";
    text += describe_action(step.action);
  }
  return fmt::format("{} = {} : {}{}", name_of_step(id), text, name_of(step.dtype), to_string(step.shape));
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (StepId id = 0; id < graph.steps.size(); ++id)
    text +=
        describe_step(graph.steps, id, [&](size_t array) { return to_string(graph.sources[array]); }) + "\n";
  for (const Sink& sink : graph.sinks)
    text += fmt::format("{} <- {}\n", to_string(sink.array), name_of_step(sink.step));
  return text;
}

}  // namespace heddle
