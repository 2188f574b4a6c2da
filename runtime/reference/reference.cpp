#include "runtime/reference/reference.hpp"

#include <algorithm>
#include <numeric>

#include "generator/support/check.hpp"
#include "runtime/reference/formula.hpp"
#include "runtime/reference/transform.hpp"
#include "runtime/reference/views.hpp"

namespace heddle::reference {
namespace {

using Elements = std::vector<Estimate>;
using Kind = spec::Expression::Kind;

Positions all_positions(const Extents& shape) {
  Positions positions(count_of(shape));
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

Elements read(const Source& source, DType dtype, const Positions& positions) {
  Elements elements;
  elements.reserve(positions.size());
  for (const int64_t position : positions) elements.push_back(Estimate::exactly(dtype, source(position)));
  return elements;
}

class Evaluator {
 public:
  Evaluator(const spec::Pipeline& pipeline, const Inputs& inputs)
      : pipeline_(pipeline), inputs_(inputs), precision_(pipeline.precision) {
    ensure(inputs.operands.size() == pipeline.operands.size() &&
               inputs.scalars.size() == pipeline.scalars.size(),
           "the reference is given every operand and scalar");
    shapes_.push_back(evaluate(pipeline.input.shape, inputs.sizes));
    for (const spec::Op& op : pipeline.ops) shapes_.push_back(evaluate(op.shape, inputs.sizes));
    for (const spec::Array& operand : pipeline.operands) {
      operand_shapes_.push_back(evaluate(operand.shape, inputs.sizes));
    }
  }

  /// Elements of the array as it is after the first `ops` ops.
  [[nodiscard]] Elements after(size_t ops, const Positions& positions) const {
    if (ops == 0) return read(inputs_.input, pipeline_.input.dtype, positions);
    const size_t op = ops - 1;
    const Supplier before = [&](const Positions& needed) { return after(op, needed); };
    return std::visit(Overloaded{[&](const spec::AsReal&) { return as_real(op, positions); },
                                 [&](const spec::AsComplex&) { return as_complex(op, positions); },
                                 [&](const spec::Cast&) { return cast_all(op, positions); },
                                 [&](const spec::Map& map) { return mapped(op, map, positions); },
                                 [&](const spec::Transform& transform) {
                                   return transformed(transform, shapes_[op], before, precision_, positions);
                                 },
                                 [&](const auto&) { return viewed(op, positions); }},
                      pipeline_.ops[op].action);
  }

 private:
  /// One element of a map's result, as its expression sees it.
  struct Point {
    const Estimate& current;
    const Extents& coordinates;
    const Extents& shape;
  };

  [[nodiscard]] Elements viewed(size_t op, const Positions& positions) const {
    const spec::Op& view = pipeline_.ops[op];
    const Positions sources = view_sources(view, shapes_[op], inputs_.sizes, positions);
    const auto* pad = std::get_if<spec::Pad>(&view.action);
    if (pad == nullptr) return after(op, sources);

    Positions inside = sources;
    std::erase(inside, kPadding);
    const Elements found = after(op, inside);
    Elements elements(sources.size(), Estimate::exactly(view.dtype, {pad->value_bits, 0}));
    for (size_t i = 0, next = 0; i < sources.size(); ++i) {
      if (sources[i] != kPadding) elements[i] = found[next++];
    }
    return elements;
  }

  [[nodiscard]] Elements as_real(size_t op, const Positions& positions) const {
    Positions sources = positions;
    for (int64_t& position : sources) position /= 2;
    Elements elements = after(op, sources);
    for (size_t i = 0; i < elements.size(); ++i) {
      elements[i] = part_of(elements[i], static_cast<int>(positions[i] % 2));
    }
    return elements;
  }

  [[nodiscard]] Elements as_complex(size_t op, const Positions& positions) const {
    Positions sources;
    for (const int64_t position : positions) sources.insert(sources.end(), {2 * position, 2 * position + 1});
    Elements parts = after(op, sources);
    const DType before = op == 0 ? pipeline_.input.dtype : pipeline_.ops[op - 1].dtype;
    if (const DType wanted = component_of(pipeline_.ops[op].dtype); wanted != before) {
      for (Estimate& part : parts) part = cast(part, wanted);
    }
    Elements elements;
    for (size_t i = 0; i < parts.size(); i += 2) elements.push_back(joined(parts[i], parts[i + 1]));
    return elements;
  }

  [[nodiscard]] Elements cast_all(size_t op, const Positions& positions) const {
    Elements elements = after(op, positions);
    for (Estimate& element : elements) element = cast(element, pipeline_.ops[op].dtype);
    return elements;
  }

  [[nodiscard]] Elements mapped(size_t op, const spec::Map& map, const Positions& positions) const {
    const Extents& shape = shapes_[op + 1];
    Extents coordinates;
    Positions sources = positions;
    for (int64_t& position : sources) {
      unravel(position, shape, coordinates);
      position = broadcast_source(shapes_[op], coordinates);
    }
    Elements elements = after(op, sources);
    const Formula formula(map.expression, precision_);
    for (size_t i = 0; i < elements.size(); ++i) {
      unravel(positions[i], shape, coordinates);
      const Point point{elements[i], coordinates, shape};
      elements[i] = formula.evaluate([&](const spec::Expression& leaf) { return leaf_of(leaf, point); });
    }
    return elements;
  }

  [[nodiscard]] Estimate leaf_of(const spec::Expression& node, const Point& point) const {
    switch (node.kind) {
      case Kind::current: return point.current;
      case Kind::coordinate: return {static_cast<Real>(point.coordinates[node.index])};
      case Kind::extent: return {static_cast<Real>(point.shape[node.index])};
      case Kind::scalar: return {round_to(pipeline_.scalars[node.index].dtype, inputs_.scalars[node.index])};
      case Kind::operand: {
        const int64_t position = broadcast_source(operand_shapes_[node.index], point.coordinates);
        return {decode(pipeline_.operands[node.index].dtype, inputs_.operands[node.index](position))};
      }
      default: break;
    }
    if (node.domain == spec::Domain::integer) return {static_cast<Real>(node.integer)};
    return {node.domain == spec::Domain::real ? Complex(node.number) : Complex(0, node.number)};
  }

  const spec::Pipeline& pipeline_;
  const Inputs& inputs_;
  Precision precision_;
  std::vector<Extents> shapes_;  ///< Before each op, and after the last.
  std::vector<Extents> operand_shapes_;
};

}  // namespace

HostArray Expected::to_array() const {
  HostArray array = HostArray::zeros(dtype, shape);
  for (size_t i = 0; i < positions.size(); ++i) {
    array.set_bits(positions[i], elements[i].bitwise ? elements[i].bits : encode(dtype, elements[i].value));
  }
  return array;
}

Expected expect(const spec::Pipeline& pipeline, const Inputs& inputs) {
  return expect(pipeline, inputs, all_positions(evaluate(pipeline.output.shape, inputs.sizes)));
}

Expected expect(const spec::Pipeline& pipeline, const Inputs& inputs, Positions positions) {
  Elements elements = Evaluator(pipeline, inputs).after(pipeline.ops.size(), positions);
  return {pipeline.output.dtype, evaluate(pipeline.output.shape, inputs.sizes), std::move(positions),
          std::move(elements)};
}

Expected expect(const spec::Exchange& exchange, const HostArray& input) {
  const int group_size = exchange.threads * exchange.items;
  std::vector<int> place_of_value(group_size);
  for (int place = 0; place < group_size; ++place) {
    place_of_value[exchange.from[place / exchange.items][place % exchange.items]] = place;
  }
  Positions sources = all_positions(input.shape);
  for (int64_t& position : sources) {
    const int64_t place = position % group_size;
    position += place_of_value[exchange.to[place / exchange.items][place % exchange.items]] - place;
  }
  return {input.dtype, input.shape, all_positions(input.shape), read(source_of(input), input.dtype, sources)};
}

Expected expect(const spec::BlockFft& fft, const HostArray& input) {
  const spec::Transform unnormalised{.axes = {1},
                                     .lengths = {fft.length},
                                     .inverse = fft.inverse,
                                     .norm = fft.inverse ? spec::Norm::forward : spec::Norm::backward};
  const Supplier source = [&](const Positions& needed) {
    return read(source_of(input), input.dtype, needed);
  };
  const Positions positions = all_positions(input.shape);
  return {input.dtype, input.shape, positions,
          transformed(unnormalised, input.shape, source, Precision(fft.dtype), positions)};
}

}  // namespace heddle::reference
