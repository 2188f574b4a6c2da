// Reads `reduce`, and `sum` and its kin, which are spellings of it.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generator/spec/op_reader.hpp"

namespace heddle::spec {
namespace {

/// In the order of `Reducer`.
Words reducer_names() { return {"sum", "mean", "max", "min", "argmax", "argmin"}; }

int read_reducer(const OpReader& op) {
  const Words names = reducer_names();
  if (op.written_name == op.name) return read_choice(op.fields.at("fn"), "fn", names);
  if (const auto fn = op.fields.find("fn"))
    fn->fail(fmt::format(R"({} takes no "fn"; only reduce does)", op.written_name));
  return static_cast<int>(std::ranges::find(names, op.written_name) - names.begin());
}

Reduce read_reduced_axes(OpReader& op) {
  if (const auto sizes = op.fields.find("sizes"))
    sizes->fail(R"("sizes" belong to a "pattern", and there is none)");
  Reduce reduce{.split = op.shape, .order = std::vector<int>(op.rank())};
  std::iota(reduce.order.begin(), reduce.order.end(), 0);
  const auto axes = op.fields.find("axes");
  reduce.axes = axes ? op.read_axes(*axes) : reduce.order;
  op.canonical.add("axes", reduce.axes);
  const auto keepdims = op.fields.find("keepdims");
  const bool keeps = keepdims && read_boolean(*keepdims);
  if (keeps) op.canonical.add("keepdims", true);

  op.shape.clear();
  for (const int axis : reduce.order) {
    const bool stays = std::ranges::count(reduce.axes, axis) == 0;
    if (stays || keeps) op.shape.push_back(stays ? reduce.split[axis] : 1);
  }
  return reduce;
}

DType reduced_type(const Reduce& reduce, DType dtype, DType precision) {
  if (reduce.reducer == Reducer::max || reduce.reducer == Reducer::min) return dtype;
  if (!reduce.adds()) return DType::int64;
  return reduce.reducer == Reducer::mean && is_integer(dtype) ? precision : type_of_sum(dtype, precision);
}

}  // namespace

DType type_of_sum(DType terms, DType precision) {
  return is_integer(terms) ? DType::int64 : is_complex(terms) ? complex_of(precision) : precision;
}

Action read_reduce(OpReader& op) {
  const int reducer = read_reducer(op);
  const std::string_view fn = reducer_names()[reducer];
  op.canonical.add("fn", fn);
  const Shape before = op.shape;
  const bool has_pattern = op.fields.find("pattern").has_value();
  for (const std::string_view key : {"axes", "keepdims"}) {
    if (const auto node = op.fields.find(key); node && has_pattern)
      node->fail(fmt::format(R"(a "pattern" says which axes stay, so "{}" cannot stand beside it)", key));
  }
  Reduce reduce = has_pattern ? read_reduce_pattern(op) : read_reduced_axes(op);
  reduce.reducer = static_cast<Reducer>(reducer);

  if (!reduce.adds() && is_complex(op.dtype)) {
    op.fail(fmt::format("{} needs real data, since {} has no order; map with abs(x) or real(x) first", fn,
                        name_of(op.dtype)));
  }
  if (!reduce.adds() && std::ranges::any_of(reduce.axes, [&](int axis) { return reduce.split[axis] == 0; })) {
    op.fail(fmt::format("{} of no elements has no result, and the shape {} has an empty axis to reduce", fn,
                        to_string(before)));
  }
  op.dtype = reduced_type(reduce, op.dtype, op.pipeline.precision);
  return reduce;
}

}  // namespace heddle::spec
