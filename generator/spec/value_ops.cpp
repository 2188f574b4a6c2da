// Reads the ops that compute or reinterpret values, and infers their shapes and types.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generator/spec/expression_parser.hpp"
#include "generator/spec/op_reader.hpp"

namespace heddle::spec {
namespace {

/// With no `axes`, a transform takes the last axis; `fft2` and `fftn` and their kin follow numpy.
std::vector<int> default_transform_axes(OpReader& op) {
  size_t count = op.written_name.ends_with('2') ? 2 : 1;
  if (op.written_name.ends_with('n')) {
    const auto lengths = op.fields.find("n");
    count = std::max<size_t>(
        lengths && lengths->is(Node::Type::list) ? lengths->children().size() : op.rank(), 1);
  }
  if (count > op.shape.size()) {
    op.fail(fmt::format("{} needs a rank of at least {}, but the shape is {}", op.written_name, count,
                        to_string(op.shape)));
  }
  std::vector<int> axes(count);
  std::iota(axes.begin(), axes.end(), op.rank() - static_cast<int>(count));
  op.canonical.add("axes", axes);
  return axes;
}

/// An `n` of -1 is the axis's default, as is none. `unhalves` says that the last axis holds half a spectrum.
std::vector<int64_t> transform_lengths(OpReader& op, const std::vector<int>& axes, bool unhalves) {
  const auto n = op.fields.find("n");
  std::vector<int64_t> lengths =
      n ? op.per_axis("n", axes.size(), {.least = -1}) : std::vector<int64_t>(axes.size(), -1);
  for (size_t i = 0; i < axes.size(); ++i) {
    if (lengths[i] == 0) n->fail("a length is at least 1, or -1 for the axis's default, but not 0");
    if (lengths[i] > 0) continue;
    const int64_t extent = op.constant_extent(axes[i]);
    lengths[i] = unhalves && i + 1 == axes.size() ? 2 * (extent - 1) : extent;
    if (lengths[i] > 0) continue;
    op.fail(fmt::format(R"({} along axis {} of {} would have a length of 0; give an "n" of at least 1)",
                        op.name, axes[i], to_string(op.shape)));
  }
  op.canonical.add("n", lengths);
  for (size_t i = 0; i < axes.size(); ++i) op.shape[axes[i]] = lengths[i];
  check_element_count(op.fields.node(), op.shape);
  return lengths;
}

Norm read_norm(OpReader& op) {
  const Words norms{"backward", "ortho", "forward"};
  const auto node = op.fields.find("norm");
  const int norm = node ? read_choice(*node, "norm", norms) : 0;
  if (norm != 0) op.canonical.add("norm", norms[norm]);
  return static_cast<Norm>(norm);
}

/// The axis is numbered as in the result, and is by default its last.
int add_stacking_axis(OpReader& op, int64_t extent) {
  op.shape.emplace_back(extent);
  if (!op.fields.find("axis")) {
    op.canonical.add("axis", op.rank() - 1);
    return op.rank() - 1;
  }
  const int axis = op.axis();
  std::rotate(op.shape.begin() + axis, op.shape.end() - 1, op.shape.end());
  return axis;
}

}  // namespace

Action read_as_real(OpReader& op) {
  if (!is_complex(op.dtype)) op.fail(fmt::format("as_real needs complex data, not {}", name_of(op.dtype)));
  op.shape.emplace_back(2);
  op.dtype = component_of(op.dtype);
  return AsReal{};
}

Action read_as_complex(OpReader& op) {
  if (is_complex(op.dtype)) op.fail(fmt::format("as_complex needs real data, not {}", name_of(op.dtype)));
  const std::string cause = "as_complex needs a last axis of extent 2, not the shape " + to_string(op.shape);
  if (op.shape.empty()) op.fail(cause);
  if (op.shape.back() != 2) fail_unequal(op.fields.node(), cause, op.shape.back(), 2);
  op.shape.pop_back();
  const bool has_complex_form = op.dtype == DType::float32 || op.dtype == DType::float64;
  op.dtype = complex_of(has_complex_form ? op.dtype : op.pipeline.precision);
  return AsComplex{};
}

void check_cast(const Node& node, DType from, DType to) {
  if (!is_complex(from) || is_complex(to)) return;
  node.fail(
      fmt::format("a cast from {} to {} would drop the imaginary parts; map with real(x) or abs(x) first",
                  name_of(from), name_of(to)));
}

Action read_cast(OpReader& op) {
  const Node node = op.fields.at("dtype");
  const DType to = read_dtype(node);
  check_cast(node, op.dtype, to);
  op.dtype = to;
  op.canonical.add("dtype", to);
  return Cast{};
}

Action read_map(OpReader& op) {
  const bool stacks = op.fields.at("expr").is(Node::Type::list);
  const std::vector<Node> sources = stacks ? op.list("expr") : std::vector{op.fields.at("expr")};
  ParsedMap parsed = parse_expressions(sources, op.arguments.front(), op.pipeline, op.names);
  op.arguments = std::move(parsed.arguments);
  op.shape = std::move(parsed.shape);
  switch (std::ranges::max_element(parsed.expressions, {}, &Expression::number_kind)->number_kind) {
    case NumberKind::integer: op.dtype = DType::int64; break;
    case NumberKind::real: op.dtype = op.pipeline.precision; break;
    case NumberKind::complex: op.dtype = complex_of(op.pipeline.precision); break;
  }
  std::vector<std::string> texts;
  // No two tokens of a valid expression can run together.
  for (const Node& source : sources) std::erase_if(texts.emplace_back(source.text()), is_space);
  if (stacks) {
    op.canonical.add("expr", texts);
    return Map{std::move(parsed.expressions), add_stacking_axis(op, std::ssize(texts))};
  }
  if (const auto axis = op.fields.find("axis"))
    axis->fail(R"(only a list of expressions is stacked along an "axis")");
  op.canonical.add("expr", texts.front());
  return Map{std::move(parsed.expressions)};
}

Action read_transform(OpReader& op) {
  Transform transform{.conjugates = op.name.ends_with("hfft")};
  transform.inverse = op.name.starts_with('i') != transform.conjugates;
  transform.real = transform.conjugates || op.name.ends_with("rfft");
  if (transform.real && !transform.inverse && is_complex(op.dtype)) {
    op.fail(fmt::format("{} needs real data, not the complex type {}; use {}", op.name, name_of(op.dtype),
                        transform.conjugates ? "ifft" : "fft"));
  }
  transform.axes = op.fields.find("axes") ? op.axes() : default_transform_axes(op);
  transform.lengths = transform_lengths(op, transform.axes, transform.real && transform.inverse);
  transform.norm = read_norm(op);
  if (transform.conjugates && transform.norm != Norm::ortho)
    transform.norm = transform.norm == Norm::forward ? Norm::backward : Norm::forward;

  if (transform.real && !transform.inverse)
    op.shape[transform.axes.back()] = transform.lengths.back() / 2 + 1;
  op.dtype = transform.real && transform.inverse ? op.pipeline.precision : complex_of(op.pipeline.precision);
  return transform;
}

Action read_cosine(OpReader& op) {
  Cosine cosine{.inverse = op.name.starts_with('i'), .sine = op.name.ends_with("dst")};
  if (const auto type = op.fields.find("type"))
    cosine.type = static_cast<int>(read_integer(*type, {.least = 1, .most = 4}));
  op.canonical.add("type", cosine.type);
  cosine.axes = op.fields.find("axes") ? op.axes() : default_transform_axes(op);
  cosine.lengths = transform_lengths(op, cosine.axes, false);
  for (size_t i = 0; i < cosine.axes.size(); ++i) {
    if (cosine.type == 1 && !cosine.sine && cosine.lengths[i] == 1)
      op.fail(fmt::format("{} of type 1 needs a length of at least 2, but that along axis {} is 1", op.name,
                          cosine.axes[i]));
  }
  cosine.norm = read_norm(op);
  op.dtype = is_complex(op.dtype) ? complex_of(op.pipeline.precision) : op.pipeline.precision;
  return cosine;
}

}  // namespace heddle::spec
