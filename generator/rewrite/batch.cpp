#include "generator/rewrite/batch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/rewrite/restater.hpp"

namespace heddle::rewrite {
namespace {

using spec::ValueId;

/// Lets an op pass over a new first axis, which gives its result this shape.
void skip_first_axis(Json& op, const Shape& shape) {
  if (op.contains("axis")) op["axis"] = op["axis"].get<int>() + 1;
  if (op.contains("axes")) {
    for (Json& axis : op["axes"]) axis = axis.get<int>() + 1;
  }
  if (op["op"] == "transpose") op["axes"].insert(op["axes"].begin(), 0);
  if (op.contains("shape")) op["shape"] = json_of(shape);
  if (!op.contains("pattern")) return;
  auto pattern = op["pattern"].get<std::string>();
  std::string name = "entry";
  while (pattern.find(name) != std::string::npos) name += '_';
  op["pattern"] = name + " " + pattern.insert(pattern.find("->") + 2, " " + name + " ");
}

class Batcher {
 public:
  explicit Batcher(const spec::Spec& spec)
      : name_(spec.name),
        pipeline_(std::get<spec::Pipeline>(spec.body)),
        restater_(spec, draft_),
        entries_(Size::named(draft_.claim("entries"))) {}

  std::optional<std::string> rewrite(const std::set<std::string>& arrays) {
    Json spec{{"name", name_}};
    for (ValueId id = 0; id < pipeline_.array_count(); ++id) {
      const spec::Array& array = pipeline_.array(id);
      const Shape shape = arrays.contains(array.name) ? batched(array.shape) : array.shape;
      (id == spec::kInput ? spec["input"] : spec["operands"][array.name]) = json_of(shape, array.dtype);
      values_.emplace_back(draft_, array.name, shape, spec::number_kind_of(array.dtype));
    }
    if (!pipeline_.scalars.empty()) spec["scalars"] = restater_.written()["scalars"];
    restater_.copy_options(spec);
    for (const spec::Op& op : pipeline_.ops) {
      if (!add(op)) return std::nullopt;
    }
    for (const spec::Output& output : pipeline_.outputs) {
      const std::string name = draft_.claim(fmt::format("result{:02}", spec["outputs"].size()));
      const Value result = aligned(output.value, output.shape.size()).broadcast(batched(output.shape));
      draft_.publish(draft_.add(result.name(), {{"op", "cast"}, {"dtype", name_of(output.dtype)}}), name,
                     output.dtype);
      spec["outputs"][name] = Json::object();
    }
    spec["ops"] = draft_.finish(true).ops;
    return to_text(spec);
  }

 private:
  [[nodiscard]] Shape batched(Shape shape) const {
    shape.insert(shape.begin(), entries_);
    return shape;
  }

  [[nodiscard]] bool is_batched(ValueId id) const {
    return values_[id].shape().size() > pipeline_.shape_of(id).size();
  }

  /// With a first axis for the entries, whether it has those or not, and then so many more.
  [[nodiscard]] Value aligned(ValueId id, size_t rank) const {
    Shape shape(rank + 1, 1);
    std::ranges::copy_backward(pipeline_.shape_of(id), shape.end());
    if (is_batched(id)) shape.front() = entries_;
    return Value(values_[id]).reshape(shape);
  }

  /// As an op that gets the new axis needs it.
  [[nodiscard]] Value argument_of(const spec::Op& op, ValueId id) const {
    const Shape& shape = pipeline_.shape_of(id);
    if (const auto* map = std::get_if<spec::Map>(&op.action); map && is_batched(id))
      return aligned(id, op.shape.size() - (map->axis ? 1 : 0));
    if (std::holds_alternative<spec::Concatenate>(op.action))
      return aligned(id, shape.size()).broadcast(batched(shape));
    Value value = values_[id];
    return std::holds_alternative<spec::Uncheckerboard>(op.action) ? value.move_axis(0, 1) : value;
  }

  bool add(const spec::Op& op) {
    const auto batched_among = [&](size_t first) {
      return std::any_of(op.arguments.begin() + first, op.arguments.end(),
                         [&](ValueId id) { return is_batched(id); });
    };
    if (op.is<spec::Take, spec::Windows, spec::OverlapAdd>() && batched_among(1)) return false;
    const bool gets_axis = batched_among(0);
    std::vector<Value> arguments;
    for (const ValueId id : op.arguments) arguments.push_back(gets_axis ? argument_of(op, id) : values_[id]);
    const auto moved_on = [&](Formula::Kind kind, int axis) {
      return of_axis(kind, axis + (gets_axis ? 1 : 0));
    };
    Restated restated = restater_.restate(op, arguments, moved_on);
    Shape shape = gets_axis ? batched(op.shape) : op.shape;
    if (gets_axis) skip_first_axis(restated.op, shape);
    // The parity of a checkerboard comes before all other axes.
    const bool follows_parity = gets_axis && std::holds_alternative<spec::Checkerboard>(op.action);
    if (follows_parity) std::swap(shape[0], shape[1]);
    values_.emplace_back(draft_, restater_.add(op, arguments.front(), restated), shape,
                         spec::number_kind_of(op.dtype));
    if (follows_parity) values_.back().move_axis(0, 1);
    return true;
  }

  std::string name_;
  const spec::Pipeline& pipeline_;
  Draft draft_;
  Restater restater_;
  Size entries_;
  std::vector<Value> values_;
};

}  // namespace

std::optional<std::string> add_batch_axis(const spec::Spec& spec, const std::set<std::string>& arrays) {
  return Batcher(spec).rewrite(arrays);
}

}  // namespace heddle::rewrite
