// Graphs with no pattern to them. Every op is named, and reads any of the values before it.
#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/parse.hpp"
#include "runtime/launch/checks.hpp"
#include "tests/support/composer.hpp"

namespace heddle::test {
namespace {

class GraphComposer : Composer {
 public:
  GraphComposer(uint64_t seed, const Mix& mix) : Composer(seed, mix) {}

  Trial compose() {
    start();
    remember("input", true);
    for (int64_t peers = dice_.one_of({0, 0, 1, 1, 2}); peers > 0; --peers) add_peer();
    for (int64_t ops = dice_.between(2, mix_.most_ops); ops > 0; --ops) add_op();
    add_outputs();
    seal();
    if (mix_.transforms == 0 && dice_.percent(25)) trial_.target = "tiny";
    const Json& extents = spec_["input"]["shape"];
    const auto named =
        std::find_if(extents.begin(), extents.end(), [](const Json& extent) { return extent.is_string(); });
    if (named == extents.end() || !dice_.percent(10)) return trial_;
    Trial empty = trial_;
    empty.sizes.at(named->get<std::string>()) = 0;
    return has_fit_sizes(empty) ? empty : trial_;
  }

 private:
  struct Value {
    std::string name;
    Shape shape;
    reference::Extents extents;
    DType dtype;
    bool is_array;
    bool is_read = false;
  };

  void remember(const std::string& name, bool is_array) {
    values_.push_back({name, shape_, extents_, dtype_, is_array});
  }

  void take_as_argument(const Value& value) {
    shape_ = value.shape;
    extents_ = value.extents;
    dtype_ = value.dtype;
  }

  const Value& any_value() { return values_[dice_.between(0, std::ssize(values_) - 1)]; }

  /// Most often one that `suits`, of which the argument is an example.
  template <class Suits>
  std::string partner(Suits suits) {
    std::vector<std::string> names;
    for (const Value& value : values_) {
      if (suits(value)) names.push_back(value.name);
    }
    return names.empty() || dice_.percent(15) ? any_value().name : dice_.one_of(names);
  }

  /// A second input: an operand of the input's shape, or one that broadcasts against it.
  void add_peer() {
    take_as_argument(values_.front());
    const std::string name = fmt::format("p{}", values_.size());
    Json spec = spec_;
    spec["operands"][name] =
        dice_.percent(70) ? array_of(spec["input"]["shape"], extents_, dtype_) : random_operand();
    spec["outputs"][name] = Json::object();  // So that it becomes the argument.
    if (!adopt(spec)) return;
    spec_.erase("outputs");
    remember(name, true);
  }

  void add_op() {
    const int64_t kind = dice_.between(0, 99);
    const bool reduces = mix_.reduction_percent > 0 && dice_.percent(mix_.reduction_percent);
    const bool indexes = mix_.indexing_percent > 0 && dice_.percent(mix_.indexing_percent);
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const Value argument = dice_.percent(50) ? values_.back() : any_value();
      take_as_argument(argument);
      Json spec = spec_;
      Json op = indexes && rank() > 0 ? propose_indexing(spec)
                : reduces             ? propose_reduction()
                                      : propose(kind, spec);
      if (!op.contains("as")) op["as"] = fmt::format("v{}", values_.size());
      op["from"] = argument.name;
      if (try_op(spec, op)) return;
    }
  }

  bool try_op(Json spec, const Json& op) {
    spec["ops"].push_back(op);
    if (!adopt(spec)) return false;
    const std::string text = op.dump();
    for (Value& value : values_) value.is_read |= text.find(value.name) != std::string::npos;
    for (const Json& name : op["as"]) remember(name.get<std::string>(), false);
    return true;
  }

  Json propose(int64_t kind, Json& spec) {
    if (kind < 25 && mix_.transforms > 0) return propose_transform();
    if (kind < 48) return propose_view();
    if (kind < 48 + mix_.arithmetic_percent / 3) return propose_arithmetic(spec);
    if (kind < 48 + mix_.arithmetic_percent) return propose_mixing();
    if (rank() == 0) return {{"op", "repeat"}, {"pattern", "-> 3"}};
    switch (kind % 3) {
      case 0: return propose_unstack();
      case 1: return propose_concatenate();
      default: return propose_repeat();
    }
  }

  /// A map of several values, and sometimes a list of them.
  Json propose_mixing() {
    const auto expression = [&] {
      const auto is_alike = [&](const Value& value) { return value.shape == shape_; };
      const std::string a = partner(is_alike);
      const std::string b = partner(is_alike);
      if (dice_.percent(30))
        return random_expression(dice_, {"x", a, b}, static_cast<int>(dice_.between(1, 2)));
      const char* form =
          dice_.one_of({"x * {0}", "x + {0}", "x * conj({0})", "x * {0} - {1}", "{0} - {1}", "{0}", "x"});
      return fmt::format(fmt::runtime(form), a, b);
    };
    if (dice_.percent(70)) return {{"op", "map"}, {"expr", expression()}};
    Json op{{"op", "map"}};
    for (int64_t count = dice_.one_of({1, 2, 2, 2, 3, 3, 4}); count > 0; --count)
      op["expr"].push_back(expression());
    if (dice_.percent(60)) op["axis"] = dice_.between(0, rank());
    return op;
  }

  /// An earlier value of integers, of these extents or of `any_shape`, or else a new operand.
  std::string indices(Json& spec, const Json& shape, const reference::Extents& extents, bool any_shape) {
    for (const Value& value : values_) {
      if (is_integer(value.dtype) && (any_shape || value.extents == extents) && dice_.percent(50))
        return value.name;
    }
    std::string name = fmt::format("k{}", values_.size());
    spec["operands"][name] =
        array_of(shape, extents,
                 dice_.one_of({DType::int32, DType::int32, DType::int64, DType::uint8, DType::uint64}));
    return name;
  }

  Json propose_indexing(Json& spec) {
    const int64_t axis = dice_.between(0, rank() - 1);
    const int64_t count = dice_.spread_between(1, 40);
    const int64_t kind = dice_.between(0, 9);
    if (kind < 3) {
      Json op{{"op", "take"}, {"axis", axis}};
      if (kind > 0) {
        op["indices"] = dice_.percent(70)
                            ? indices(spec, Json::array({maybe_named(count, 20)}), {count}, true)
                            : indices(spec, {2, count}, {2, count}, true);
      } else {
        for (int64_t k = dice_.between(0, 5); k > 0; --k) op["indices"].push_back(dice_.between(-70, 70));
        if (!op.contains("indices")) op["indices"] = dice_.between(-70, 70);
      }
      return op;
    }
    const int64_t next = extents_[std::min(axis + 1, rank() - 1)];
    if (kind < 6) return {{"op", "overlap_add"}, {"axis", axis}, {"hop", dice_.spread_between(1, next + 2)}};
    const bool adds = kind < 8;
    Json op{{"op", adds ? "overlap_add" : "frame"}};
    const int64_t axes = std::min(dice_.between(1, 2), rank() - axis);
    for (int64_t k = 0; k < axes; ++k) {
      op["axes"].push_back(axis + k);
      op[adds ? "n" : "length"].push_back(maybe_named(dice_.spread_between(1, 50), adds ? 20 : 0));
    }
    const int64_t windows = adds ? extents_[axis] : dice_.between(1, 6);
    const Json written = !adds                        ? maybe_named(windows, 20)
                         : shape_[axis].is_constant() ? Json(windows)
                                                      : Json(shape_[axis].spelling());
    op["starts"] = axes == 1 && dice_.percent(60) ? indices(spec, Json::array({written}), {windows}, false)
                                                  : indices(spec, {written, axes}, {windows, axes}, false);
    return op;
  }

  /// If no axis is short, a slice makes one so for a later op.
  Json propose_unstack() {
    for (const int64_t axis : dice_.permutation(extents_.size())) {
      if (extents_[axis] < 1 || extents_[axis] > 5) continue;
      Json op{{"op", "unstack"}, {"axis", axis}};
      for (int64_t k = 0; k < extents_[axis]; ++k)
        op["as"].push_back(fmt::format("v{}", std::ssize(values_) + k));
      return op;
    }
    return {{"op", "slice"}, {"axis", dice_.between(0, rank() - 1)}, {"stop", dice_.between(2, 3)}};
  }

  Json propose_concatenate() {
    const int64_t axis = dice_.between(0, rank() - 1);
    const auto joins = [&](const Value& value) {
      Shape shape = value.shape;
      if (shape.size() == shape_.size()) shape[axis] = shape_[axis];
      return shape == shape_ && value.dtype == dtype_;
    };
    Json op{{"op", "concatenate"}, {"axis", axis}};
    for (int64_t count = dice_.one_of({1, 1, 1, 2, 3}); count > 0; --count)
      op["with"].push_back(partner(joins));
    return op;
  }

  Json propose_repeat() {
    std::string left;
    std::vector<std::string> words;
    for (int64_t axis = 0; axis < rank(); ++axis) left += words.emplace_back(fmt::format("a{}", axis)) + " ";
    if (dice_.percent(25)) std::swap(words.front(), words.back());
    words.insert(words.begin() + dice_.between(0, std::ssize(words)), "r");
    if (dice_.percent(20)) words.insert(words.begin() + dice_.between(0, std::ssize(words)), "2");
    std::string right = "(";
    for (const std::string& word : words)
      right += (right == "(" ? "" : dice_.percent(70) ? ") (" : " ") + word;
    return {{"op", "repeat"},
            {"pattern", fmt::format("{}-> {})", left, right)},
            {"sizes", {{"r", maybe_named(dice_.between(1, 4), 20)}}}};
  }

  /// Most values that nothing reads are outputs, so that some are dead and few ops are wasted.
  void add_outputs() {
    if (dice_.percent(20)) return;
    if (dice_.percent(20)) add_accumulation();
    for (size_t k = values_.size(); k-- > 0;) {
      const Value& value = values_[k];
      const int chance = k + 1 == values_.size() ? 100 : value.is_array ? 5 : value.is_read ? 20 : 70;
      if (dice_.percent(chance)) add_output(value);
    }
  }

  void add_accumulation() {
    const Value term = values_.back();
    Json shape = Json::array();
    for (const Size& extent : term.shape)
      shape.push_back(extent.is_constant() ? Json(extent.constant()) : Json(extent.spelling()));
    Json spec = spec_;
    spec["operands"]["total"] = array_of(shape, term.extents, term.dtype);
    if (try_op(spec, {{"op", "map"}, {"from", term.name}, {"expr", "x + total"}, {"as", "sum"}}))
      values_.insert(values_.begin(), {"total", term.shape, term.extents, term.dtype, true, true});
  }

  void add_output(const Value& value) {
    for (const Value& array : values_) {
      const bool wanted =
          array.is_array && array.shape == value.shape && dice_.percent(array.name == "total" ? 90 : 25);
      if (wanted && try_output(value, {{"dtype", name_of(array.dtype)}, {"overwrites", array.name}})) return;
    }
    const DType dtype = dice_.percent(15) ? any_dtype() : value.dtype;
    Json output{{"dtype", name_of(dtype)}};
    if (dice_.percent(30)) output.update(random_layout(value.extents, false));
    if (is_complex(dtype) && dice_.percent(15)) output["planar"] = true;
    if (!try_output(value, output)) try_output(value, Json::object());
  }

  /// Strides that the launch gives may collide in an array that is overwritten.
  bool try_output(const Value& value, const Json& output) {
    Json spec = spec_;
    spec["outputs"][value.name] = output;
    try {
      const auto pipeline = std::get<spec::Pipeline>(spec::parse(spec.dump()).body);
      SizeValues sizes;
      for (const std::string& name : pipeline.launch_sizes) sizes[name] = trial_.sizes.at(name);
      runtime::check_sizes(pipeline, sizes);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::internal) throw;
      return false;
    }
    return adopt(spec);
  }

  std::vector<Value> values_;
};

}  // namespace

std::vector<Trial> random_graphs(int count, const Mix& mix) {
  std::vector<Trial> trials;
  for (int i = 0; i < count; ++i)
    trials.push_back(GraphComposer(reference::random_word(test_seed(), i), mix).compose());
  return trials;
}

}  // namespace heddle::test
