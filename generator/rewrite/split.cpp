#include "generator/rewrite/split.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/rewrite/split/across.hpp"
#include "generator/rewrite/split/links.hpp"
#include "generator/spec/graph.hpp"
#include "generator/spec/text.hpp"
#include "generator/support/check.hpp"

namespace heddle::rewrite {
namespace {

constexpr int kSplitVersion = 1;

/// Puts a place before the cause of any refusal.
void at_place(const std::string& place, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("{}: {}", place, error.what()));
  }
}

void check_dense(const spec::Array& array, bool overwrites = false) {
  if (overwrites) refuse("shares lie apart, so it cannot overwrite an array or be in place");
  if (array.planar || array.offset != 0 || array.strides != dense_strides(array.shape))
    refuse("shares are dense, so it cannot have strides or an offset, or be planar");
}

void check_names(const std::map<std::string, Sharding>& given, const std::vector<std::string_view>& names,
                 std::string_view role) {
  for (const auto& entry : given) {
    if (std::ranges::count(names, entry.first) == 0)
      refuse(fmt::format("the spec has no {} {}; {}", role, spec::quote(entry.first),
                         spec::suggestion(entry.first, names)));
  }
}

class Splitter {
 public:
  Splitter(const spec::Spec& spec, const SplitRequest& request)
      : pipeline_(std::get<spec::Pipeline>(spec.body)),
        request_(request),
        restater_(spec, draft_),
        tasks_(spec, draft_, restater_),
        mesh_(request.mesh, tasks_) {}

  Json split() {
    add_arrays();
    const std::vector<bool> is_read = spec::read_values(pipeline_);
    for (const spec::Op& op : pipeline_.ops) {
      at_place(fmt::format("ops[{}] ({})", op.position, op.name),
               [&] { values_.push_back(is_read[values_.size()] ? result_of(op) : outline_of(op)); });
      for (const spec::ValueId read : op.arguments) undecided_.erase(read);
    }
    Json result{{"format", "heddle-split"},
                {"version", kSplitVersion},
                {"mesh", request_.mesh},
                {"rank_scalar", tasks_.rank_scalar()}};
    for (spec::ValueId id = 0; id < pipeline_.array_count(); ++id)
      result["arrays"][pipeline_.array(id).name] = describe(values_[id]);
    std::vector<std::string_view> names;
    for (const spec::Output& output : pipeline_.outputs) {
      names.push_back(output.name);
      at_place(output.name, [&] { result["outputs"][output.name] = add_output(output); });
    }
    check_names(request_.outputs, names, "output");
    result["tasks"] = tasks_.finish();
    return result;
  }

 private:
  static Json describe(const Sharded& value) {
    Json described = json_of(value.shape, value.dtype);
    for (const std::optional<int>& axis : value.sharding)
      described["axes"].push_back(axis ? Json(*axis) : Json());
    described["share"] = json_of(value.value.shape());
    return described;
  }

  Sharded array_in(spec::ValueId id, const Sharding& sharding) {
    const spec::Array& array = pipeline_.array(id);
    const Value share(draft_, array.name, mesh_.share_of(array.shape, sharding),
                      spec::number_kind_of(array.dtype));
    Sharded made{{share, array.dtype}, array.shape, sharding};
    tasks_.declare(made);
    return made;
  }

  void add_arrays() {
    std::vector<std::string_view> names;
    for (spec::ValueId id = 0; id < pipeline_.array_count(); ++id) {
      const spec::Array& array = pipeline_.array(id);
      names.push_back(array.name);
      const bool is_given = request_.arrays.contains(array.name);
      if (!is_given) undecided_.insert(id);
      at_place(array.name, [&] {
        check_dense(array);
        values_.push_back(array_in(id, is_given ? mesh_.checked(request_.arrays.at(array.name), array.shape)
                                                : Sharding(mesh_.dimensions())));
      });
    }
    check_names(request_.arrays, names, "array");
  }

  Json add_output(const spec::Output& output) {
    check_dense(output, output.overwrites.has_value());
    Sharded value = values_[output.value];
    if (request_.outputs.contains(output.name))
      mesh_.reshard(value, mesh_.checked(request_.outputs.at(output.name), value.shape));
    for (size_t d = 0; request_.needs_even_outputs && d < mesh_.dimensions(); ++d) {
      const auto is_even = [&](int axis) { return mesh_.divides(d, value.shape[axis]); };
      if (const std::optional<int> axis = value.sharding[d];
          axis && !is_even(*axis) && !mesh_.vacate(value, d, is_even)) {
        refuse(fmt::format("{} ranks cannot share axis {} of {} evenly, nor any other that is free",
                           mesh_.ranks(d), *axis, to_string(value.shape)));
      }
    }
    Json described = describe(value);
    described["buffer"] = tasks_.add_output(output.name, value);
    return described;
  }

  /// Shards a value as a view of it needs, and returns the shape of the view's share.
  Shape prepare_view(Sharded& value, const Shape& shape, const Link& link) {
    const Sharding sharding = mesh_.sharding_for({value}, shape, link);
    mesh_.reshard(value, mesh_.needed_of(0, sharding, link));
    value.shape = shape;
    value.sharding = sharding;
    return mesh_.share_of(shape, sharding);
  }

  void reshape(Sharded& value, const Shape& shape) {
    if (shape == value.shape) return;
    const Shape share = prepare_view(value, shape, link_of_reshape(value.shape, shape));
    value.value.reshape(share);
  }

  void broadcast(Sharded& value, const Shape& shape) {
    const Shape share = prepare_view(value, shape, link_of_broadcast(value.shape, shape));
    value.value.broadcast(share);
  }

  void transpose(Sharded& value, const std::vector<int>& axes) {
    Shape shape;
    for (const int axis : axes) shape.push_back(value.shape[axis]);
    prepare_view(value, shape, link_of_transpose(axes));
    value.value.transpose(axes);
  }

  /// Zeros stand in for a value of which only the shape and type count. They need no collective.
  [[nodiscard]] Sharded blank(const Sharded& beside, const Shape& shape, DType dtype,
                              const Sharding& sharding) const {
    const Shape share = mesh_.share_of(shape, sharding);
    Value zeros = beside.value.zeros(share);
    zeros.apply({{"op", "cast"}, {"dtype", name_of(dtype)}}, share).becomes(spec::number_kind_of(dtype));
    return {{zeros, dtype, beside.level}, shape, sharding};
  }

  /// Of an op whose elements nothing reads. What is made in its shape stays sharded as far as that is plain.
  [[nodiscard]] Sharded outline_of(const spec::Op& op) const {
    const Sharded& argument = values_[op.arguments.front()];
    Sharding sharding = argument.sharding;
    for (std::optional<int>& axis : sharding) {
      if (!axis) continue;
      const Size& extent = argument.shape[*axis];
      const bool stays = *axis < std::ssize(op.shape) && op.shape[*axis] == extent;
      if (!stays) axis.reset();
    }
    return blank(argument, op.shape, op.dtype, sharding);
  }

  Sharded result_of(const spec::Op& op) {
    Sharded value = values_[op.arguments.front()];
    const Json& written = restater_.written(op);
    const auto by_axes = [&](const std::vector<int>& axes) {
      apply_by_axes(mesh_, value, op, written, axes);
    };
    std::visit(Overloaded{[](const spec::Reshape&) {},
                          [&](const spec::Transpose& own) { transpose(value, own.axes); },
                          [&](const spec::Rearrange& own) {
                            reshape(value, own.split);
                            transpose(value, own.axes);
                          },
                          [&](const spec::Repeat& own) {
                            reshape(value, own.split);
                            broadcast(value, own.repeated);
                            transpose(value, own.axes);
                          },
                          [&](const spec::Reduce& own) {
                            reshape(value, own.split);
                            reduce_across(mesh_, tasks_, value, op, written["fn"]);
                            transpose(value, own.order);
                          },
                          [&](const spec::Flip& own) { by_axes(own.axes); },
                          [&](const spec::Roll& own) { by_axes(own.axes); },
                          [&](const spec::Transform& own) { by_axes(own.axes); },
                          [&](const spec::Cosine& own) { by_axes(own.axes); },
                          [&](const auto&) { value = on_shares(op); }},
               op.action);
    reshape(value, op.shape);
    return value;
  }

  /// Shards the arguments so that each rank can apply the op as it is written.
  Sharded on_shares(const spec::Op& op) {
    const Link link = link_of(pipeline_, op);
    std::vector<Sharded> arguments;
    for (const spec::ValueId id : op.arguments) arguments.push_back(values_[id]);
    const Sharding sharding = mesh_.sharding_for(arguments, op.shape, link);
    const std::vector<int> readings = spec::readings_of(op);
    std::vector<Value> shares;
    int level = 0;
    for (size_t k = 0; k < arguments.size(); ++k) {
      const spec::ValueId id = op.arguments[k];
      const Sharding needed = mesh_.needed_of(k, sharding, link);
      if (undecided_.erase(id) > 0) values_[id] = array_in(id, needed);
      Sharded argument = values_[id];
      if (readings[k] == 0 && argument.sharding != needed)
        argument = blank(argument, argument.shape, argument.dtype, needed);
      mesh_.reshard(argument, needed);
      shares.push_back(argument.value);
      level = std::max(level, argument.level);
    }
    Sharded result{{shares.front(), op.dtype, level}, op.shape, sharding};
    const Shape share = mesh_.share_of(op.shape, sharding);
    if (const auto* pick = std::get_if<spec::Pick>(&op.action)) {
      result.value.slice(pick->axis, pick->index, 1).reshape(share);
      return result;
    }
    const auto* map = std::get_if<spec::Map>(&op.action);
    Restated restated = restater_.restate(op, shares, [&](Formula::Kind kind, int own) {
      const int axis = own + (map->axis && own >= *map->axis ? 1 : 0);
      const std::optional<size_t> d = result.dimension_on(axis);
      if (!d) return of_axis(kind, own);
      return kind == Formula::Kind::extent ? Formula::integer(op.shape[axis].constant())
                                           : mesh_.in_whole(Formula::coordinate(own), *d, share[axis]);
    });
    restated.op.erase("as");
    result.value.apply(restated.op, share, restated.reads).becomes(spec::number_kind_of(op.dtype));
    return result;
  }

  const spec::Pipeline& pipeline_;
  const SplitRequest& request_;
  Draft draft_;
  Restater restater_;
  Tasks tasks_;
  Mesh mesh_;
  std::vector<Sharded> values_;
  std::set<spec::ValueId> undecided_;  ///< The arrays whose sharding is still open.
};

}  // namespace

Json split(const spec::Spec& spec, const SplitRequest& request) {
  if (!std::holds_alternative<spec::Pipeline>(spec.body)) refuse("only a pipeline can be split");
  return Splitter(spec, request).split();
}

std::string text_of_split(const Json& split) { return to_text(split, 3); }

}  // namespace heddle::rewrite
