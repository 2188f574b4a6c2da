#include "runtime/bulk/values.hpp"

#include "generator/support/check.hpp"
#include "runtime/bulk/pieces.hpp"
#include "runtime/reference/cursor.hpp"
#include "runtime/reference/views.hpp"

namespace heddle::bulk {
namespace {

using reference::kNoSource;
using spec::ValueId;
using Kind = spec::Expression::Kind;

/// Sets each cell that has a source to what `compute` gives for it.
template <class Compute>
void fill_from(const Positions& sources, Cells& cells, Compute compute) {
  Positions present = sources;
  std::erase(present, kNoSource);
  if (present.empty()) return;
  const Cells found = compute(present);
  for (size_t i = 0, next = 0; i < sources.size(); ++i) {
    if (sources[i] != kNoSource) cells[i] = found[next++];
  }
}

Cell literal_of(const spec::Expression& node) {
  if (node.number_kind == spec::NumberKind::integer)
    return cell_of(DType::int64, static_cast<reference::Real>(node.integer));
  return node.number_kind == spec::NumberKind::real ? Cell(node.number) : Cell(0, node.number);
}

}  // namespace

Values::Values(const spec::Pipeline& pipeline, const reference::Inputs& inputs)
    : pipeline_(pipeline), inputs_(inputs) {
  for (ValueId value = 0; value < pipeline.value_count(); ++value) {
    shapes_.push_back(reference::evaluate(pipeline.shape_of(value), inputs.sizes));
    if (pipeline.is_array(value)) continue;
    const spec::Op& op = pipeline.op_of(value);
    const ValueId first = op.arguments.front();
    if (std::holds_alternative<spec::Reduce>(op.action)) {
      reductions_.try_emplace(value, op, pipeline.dtype_of(first), inputs.sizes,
                              [this, first](const Positions& terms) {
                                work_ += std::ssize(terms);
                                return at(first, terms);
                              });
    } else if (reference::mixes_elements(op)) {
      transforms_.try_emplace(value, op, shapes_[first], shapes_[value], pipeline.dtype_of(first));
    }
  }
}

Cells Values::at(ValueId value, const Positions& positions) {
  if (pipeline_.is_array(value)) return read(value, positions);
  const spec::Op& op = pipeline_.op_of(value);
  const ValueId first = op.arguments.front();
  return std::visit(Overloaded{[&](const spec::AsReal&) { return as_real(first, positions); },
                               [&](const spec::AsComplex&) { return as_complex(first, positions); },
                               [&](const spec::Cast&) { return cast(first, op.dtype, positions); },
                               [&](const spec::Map& map) { return mapped(value, map, positions); },
                               [&](const spec::Transform&) { return from_slabs(value, positions); },
                               [&](const spec::Cosine&) { return from_slabs(value, positions); },
                               [&](const spec::Reduce&) { return from_tallies(value, positions); },
                               [&](const spec::Take&) { return taken(value, positions); },
                               [&](const spec::Windows&) { return taken(value, positions); },
                               [&](const spec::OverlapAdd& sum) { return overlapped(value, sum, positions); },
                               [&](const auto&) { return moved(value, positions); }},
                    op.action);
}

const Slab& Values::slab(ValueId value, int64_t number) {
  Transformed& transform = transforms_.at(value);
  std::unique_lock lock(mutex_);
  auto& entry = transform.slabs[number];
  lock.unlock();
  std::call_once(entry.first, [&] {
    entry.second = transform.compute([&](Positions offsets) {
      return at(pipeline_.op_of(value).arguments.front(),
                transform.before.positions_of(number, std::move(offsets)));
    });
    work_ += std::max(entry.second.count(), reference::count_of(transform.before.slab_shape()));
  });
  return entry.second;
}

void Values::prepare(ValueId value, const std::vector<Slabs::Place>& places) {
  const Transformed& transform = transforms_.at(value);
  Positions missing;
  for (const Slabs::Place& place : places) {
    if (missing.empty() || missing.back() != place.slab) missing.push_back(place.slab);
  }
  std::ranges::sort(missing);
  missing.erase(std::unique(missing.begin(), missing.end()), missing.end());
  std::unique_lock lock(mutex_);
  std::erase_if(missing, [&](int64_t number) { return transform.slabs.contains(number); });
  lock.unlock();
  const int64_t count = std::ssize(missing);
  in_pieces(count, 1, count * reference::count_of(transform.after.slab_shape()),
            [&](int64_t i, int64_t) { std::ignore = slab(value, missing[i]); });
}

Cells Values::read(ValueId array, const Positions& positions) const {
  const DType dtype = pipeline_.dtype_of(array);
  const reference::Source& source = inputs_.array(array);
  Cells cells(positions.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    const bool repeats = i > 0 && positions[i] == positions[i - 1];
    cells[i] = repeats ? cells[i - 1] : decode_cell(dtype, source(positions[i]));
  }
  return cells;
}

Cells Values::from_slabs(ValueId value, const Positions& positions) {
  const std::vector<Slabs::Place> places = transformed(value).after.places_of(positions);
  prepare(value, places);
  Cells cells(places.size());
  const Slab* current = nullptr;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i == 0 || places[i].slab != places[i - 1].slab) current = &slab(value, places[i].slab);
    cells[i] = (*current)[places[i].offset];
  }
  return cells;
}

Cells Values::from_tallies(ValueId value, const Positions& positions) {
  Reduction& reducing = reduction(value);
  Cells cells;
  cells.reserve(positions.size());
  for (const Tally& tally : reducing.tallies(positions)) cells.push_back(reducing.result_of(tally));
  return cells;
}

Cells Values::mapped(ValueId value, const spec::Map& map, const Positions& positions) {
  const spec::Op& op = pipeline_.op_of(value);
  if (!map.axis) return computed(op, map.expressions.front(), shapes_[value], positions);
  Extents entry_shape = shapes_[value];
  entry_shape[*map.axis] = 1;
  Extents unstacked = entry_shape;
  unstacked.erase(unstacked.begin() + *map.axis);
  Cells cells(positions.size());
  for (int64_t entry = 0; entry < std::ssize(map.expressions); ++entry) {
    fill_from(reference::part_sources(*map.axis, entry, entry_shape, shapes_[value], positions), cells,
              [&](const Positions& own) { return computed(op, map.expressions[entry], unstacked, own); });
  }
  return cells;
}

Cells Values::computed(const spec::Op& op, const spec::Expression& expression, const Extents& shape,
                       const Positions& positions) {
  std::vector<Cells> arguments(op.arguments.size());
  const auto all = [&](Cell cell) { return Cells(positions.size(), cell); };
  Cells cells = evaluate(expression, [&](const spec::Expression& leaf) {
    switch (leaf.kind) {
      case Kind::literal: return all(literal_of(leaf));
      case Kind::extent: return all(static_cast<double>(shape[leaf.index]));
      case Kind::scalar: {
        const DType dtype = pipeline_.scalars[leaf.index].dtype;
        return all(cell_of(dtype, reference::round_to(dtype, inputs_.scalars[leaf.index])));
      }
      case Kind::coordinate: {
        reference::Cursor cursor(shape);
        Cells coordinates;
        for (const int64_t position : positions)
          coordinates.emplace_back(static_cast<double>(cursor(position)[leaf.index]));
        return coordinates;
      }
      default: {
        const ValueId argument = op.arguments[leaf.index];
        Cells& known = arguments[leaf.index];
        if (known.empty())
          known = at(argument, reference::broadcast_sources(shapes_[argument], shape, positions));
        return known;
      }
    }
  });
  if (expression.number_kind == spec::NumberKind::integer && !is_integer(op.dtype)) drop_remainders(cells);
  return cells;
}

Cells Values::moved(ValueId value, const Positions& positions) {
  const spec::Op& op = pipeline_.op_of(value);
  const auto* pad = std::get_if<spec::Pad>(&op.action);
  const auto* join = std::get_if<spec::Concatenate>(&op.action);
  const ValueId first = op.arguments.front();
  if (pad == nullptr && join == nullptr)
    return at(first, reference::view_sources(op, shapes_[first], inputs_.sizes, positions));

  Cells cells(positions.size(),
              cell_of(op.dtype, reference::decode(op.dtype, {pad != nullptr ? pad->value_bits : 0, 0})));
  int64_t start = 0;
  for (const ValueId argument : op.arguments) {
    fill_from(join != nullptr
                  ? reference::part_sources(join->axis, start, shapes_[argument], shapes_[value], positions)
                  : reference::view_sources(op, shapes_[argument], inputs_.sizes, positions),
              cells, [&](const Positions& own) { return at(argument, own); });
    if (join != nullptr) start += shapes_[argument][join->axis];
  }
  return cells;
}

reference::Indices Values::indices_for(const spec::Op& op) {
  return [&](const Positions& positions) {
    std::vector<std::optional<int64_t>> indices;
    for (const Cell index : at(op.arguments.back(), positions)) indices.emplace_back(integer_in(index));
    return indices;
  };
}

Cells Values::taken(ValueId value, const Positions& positions) {
  const spec::Op& op = pipeline_.op_of(value);
  const ValueId first = op.arguments.front();
  return at(first, reference::taken_sources(op, shapes_[first], shapes_[value], positions, indices_for(op)));
}

Cells Values::overlapped(ValueId value, const spec::OverlapAdd& sum, const Positions& positions) {
  const spec::Op& op = pipeline_.op_of(value);
  const reference::Overlaps overlaps(sum, shapes_[op.arguments.front()], shapes_[value], indices_for(op));
  Positions sources;
  std::vector<size_t> results;
  for (size_t i = 0; i < positions.size(); ++i) {
    std::ranges::copy(overlaps.terms_of(positions[i]), std::back_inserter(sources));
    results.resize(sources.size(), i);
  }
  const Cells terms = at(op.arguments.front(), sources);
  Cells cells(positions.size());
  for (size_t i = 0; i < terms.size(); ++i) {
    Cell& total = cells[results[i]];
    const auto wrapped = [&] {
      return static_cast<int64_t>(static_cast<uint64_t>(integer_in(total)) + integer_in(terms[i]));
    };
    total =
        is_integer(op.dtype) ? cell_of(op.dtype, static_cast<reference::Real>(wrapped())) : total + terms[i];
  }
  return cells;
}

Cells Values::as_real(ValueId argument, const Positions& positions) {
  Positions sources = positions;
  for (int64_t& position : sources) position /= 2;
  Cells cells = at(argument, sources);
  for (size_t i = 0; i < cells.size(); ++i)
    cells[i] = positions[i] % 2 == 0 ? cells[i].real() : cells[i].imag();
  return cells;
}

Cells Values::as_complex(ValueId argument, const Positions& positions) {
  Positions sources;
  for (const int64_t position : positions) sources.insert(sources.end(), {2 * position, 2 * position + 1});
  const Cells parts = is_working_type(pipeline_.dtype_of(argument))
                          ? at(argument, sources)
                          : cast(argument, pipeline_.precision, sources);
  Cells cells(positions.size());
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = {parts[2 * i].real(), parts[2 * i + 1].real()};
  return cells;
}

Cells Values::cast(ValueId argument, DType to, const Positions& positions) {
  const DType from = pipeline_.dtype_of(argument);
  Cells cells = at(argument, positions);
  for (Cell& cell : cells) cell = cell_of(to, reference::round_to(to, value_of(from, cell)));
  return cells;
}

}  // namespace heddle::bulk
