// The table of ops: their names, their keys and the function that reads each.
#include "generator/spec/ops.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/spec/limits.hpp"
#include "generator/spec/op_reader.hpp"

namespace heddle::spec {
namespace {

struct OpForm {
  Words names;  ///< The canonical one first.
  Words keys;
  Action (*read)(OpReader&);
};

const std::vector<OpForm>& op_forms() {
  static const std::vector<OpForm> forms{
      {{"reshape"}, {"shape"}, read_reshape},
      {{"transpose", "permute"}, {"axes"}, read_transpose},
      {{"rearrange"}, {"pattern", "sizes"}, read_rearrange},
      {{"repeat"}, {"pattern", "sizes"}, read_repeat},
      {{"flip"}, {"axes"}, read_flip},
      {{"roll"}, {"axes", "shift"}, read_roll},
      {{"fftshift"}, {"axes"}, read_fftshift},
      {{"ifftshift"}, {"axes"}, read_fftshift},
      {{"slice"}, {"axis", "start", "stop", "step", "length"}, read_slice},
      {{"unstack", "unbind"}, {"axis"}, read_unstack},
      {{"concatenate", "concat", "cat"}, {"axis", "with"}, read_concatenate},
      {{"pad"}, {"axis", "before", "after", "mode", "value"}, read_pad},
      {{"frame"}, {"axis", "length", "hop", "starts"}, read_frame},
      {{"overlap_add"}, {"axis", "hop", "starts", "n"}, read_overlap_add},
      {{"take"}, {"axis", "indices"}, read_take},
      {{"checkerboard"}, {"axes"}, read_checkerboard},
      {{"uncheckerboard"}, {"axes"}, read_uncheckerboard},
      {{"as_real", "view_as_real"}, {}, read_as_real},
      {{"as_complex", "view_as_complex"}, {}, read_as_complex},
      {{"cast", "astype"}, {"dtype"}, read_cast},
      {{"map"}, {"expr", "axis"}, read_map},
      {{"reduce", "sum", "mean", "max", "min", "argmax", "argmin"},
       {"fn", "axes", "keepdims", "pattern", "sizes"},
       read_reduce},
      {{"fft", "fft2", "fftn"}, {"axes", "n", "norm"}, read_transform},
      {{"ifft", "ifft2", "ifftn"}, {"axes", "n", "norm"}, read_transform},
      {{"rfft", "rfft2", "rfftn"}, {"axes", "n", "norm"}, read_transform},
      {{"irfft", "irfft2", "irfftn"}, {"axes", "n", "norm"}, read_transform},
      {{"hfft", "hfft2", "hfftn"}, {"axes", "n", "norm"}, read_transform},
      {{"ihfft", "ihfft2", "ihfftn"}, {"axes", "n", "norm"}, read_transform},
      {{"dct", "dctn"}, {"type", "axes", "n", "norm"}, read_cosine},
      {{"idct", "idctn"}, {"type", "axes", "n", "norm"}, read_cosine},
      {{"dst", "dstn"}, {"type", "axes", "n", "norm"}, read_cosine},
      {{"idst", "idstn"}, {"type", "axes", "n", "norm"}, read_cosine},
  };
  return forms;
}

/// How to write an op that people guess at; nothing if `name` is no such guess.
std::string advice_for(std::string_view name) {
  const auto map = [](std::string_view expression) {
    return fmt::format(R"(elementwise work is a map, as in {{"op": "map", "expr": "{}"}})", expression);
  };
  const auto among = [&](const Words& words) { return std::ranges::find(words, name) != words.end(); };
  if (among({"multiply", "mul", "times", "scale", "window", "filter", "elementwise"})) return map("x * h");
  if (among({"add", "plus", "subtract", "sub"})) return map("x + h");
  if (among({"divide", "div", "normalize", "normalise"})) return map("x / h");
  if (among({"abs", "abs2", "conj", "real", "imag", "angle", "sqrt", "exp", "log", "log10", "sin", "cos",
             "floor"})) {
    return map(fmt::format("{}(x)", name));
  }
  if (among({"magnitude", "power", "square", "conjugate", "negate", "clip", "where"})) return map("abs(x)");
  if (among({"crop", "narrow"})) return "use slice";
  if (among({"view", "flatten", "squeeze", "unsqueeze", "expand_dims"})) return "use reshape";
  if (among({"stack"})) return R"(use a map with a list, as in {"op": "map", "expr": ["a", "b"], "axis": 0})";
  if (among({"tile", "broadcast", "broadcast_to", "expand"})) return "use repeat";
  if (among({"split", "chunk"})) return "use unstack, or a slice for each part";
  if (among({"swapaxes", "moveaxis"})) return "use transpose, which lists all the axes";
  if (among({"convolve", "conv", "correlate"})) return "use fft, then map, then ifft";
  if (among({"stft", "unfold"})) return "use frame, then map and rfft as needed";
  if (among({"gather", "index", "index_select", "embedding"})) return "use take";
  if (among({"istft", "fold", "scatter_add", "index_add"})) return "use overlap_add";
  if (among({"amax", "amin", "average", "any", "all", "pool"})) return "use reduce";
  if (among({"dot", "matmul", "einsum"})) return "use a map that multiplies, then reduce";
  return "";
}

[[noreturn]] void fail_without_name(const Node& op) {
  for (const Node& key : read_keys(op)) {
    if (key.text() != "op" && !nearest(key.text(), Words{"op"}).empty())
      key.fail(fmt::format(R"(unknown key {}; did you mean "op"?)", quote(key.text())));
  }
  op.fail(R"(missing key "op", as in {"op": "fft"})");
}

const OpForm& find_form(const Node& node, const std::string& name) {
  Words names;
  Words spellings;
  for (const OpForm& form : op_forms()) {
    if (std::ranges::find(form.names, name) != form.names.end()) return form;
    names.push_back(form.names.front());
    spellings.insert(spellings.end(), form.names.begin(), form.names.end());
  }
  const std::string advice = advice_for(name);
  node.fail(fmt::format("unknown op {}; {}", quote(node.text()),
                        advice.empty() ? suggestion(name, names, spellings) : advice));
}

/// One name, or for `unstack` a list of them.
void name_results(OpReader& op, ValueId first, std::span<Op> results) {
  const std::optional<Node> as = op.fields.find("as");
  if (!as) return;
  const bool is_list = std::holds_alternative<Pick>(results.front().action);
  Words labels;
  for (const Node& label : is_list ? read_list(*as) : std::vector{*as}) {
    op.names.define_result(label, first + static_cast<int>(labels.size()));
    results[labels.size()].label = label.text();
    labels.push_back(label.text());
  }
  is_list ? op.canonical.add("as", labels) : op.canonical.add("as", labels.front());
}

/// Appends the results of the op that follows the value `previous`, and returns its canonical form.
Canonical append_op(const Node& node, int position, ValueId previous, Pipeline& pipeline, Names& names) {
  const std::optional<Node> name = peek(node, "op");
  if (!name) fail_without_name(node);
  const std::string written_name = lower_case(trimmed(read_string(*name)));
  const OpForm& form = find_form(*name, written_name);
  Words keys = form.keys;
  keys.insert(keys.begin(), "op");
  keys.insert(keys.end(), {"from", "as"});
  const Fields fields(node, keys);
  const std::optional<Node> from = fields.find("from");
  const ValueId argument = from ? names.read_value(*from) : previous;

  OpReader op{.pipeline = pipeline,
              .names = names,
              .name = form.names.front(),
              .written_name = written_name,
              .fields = fields,
              .arguments = {argument},
              .shape = pipeline.shape_of(argument),
              .dtype = pipeline.dtype_of(argument)};
  op.canonical.add("op", op.name);
  if (from && argument != previous) op.canonical.add("from", from->text());
  Action action = form.read(op);
  check_rank(node, op.shape.size());
  check_element_count(node, op.shape);

  const ValueId first = pipeline.value_count();
  const auto append = [&](Action own) {
    pipeline.ops.push_back({std::move(own), op.arguments, std::string(op.name), "", position, op.shape,
                            op.dtype, op.argument_key});
  };
  if (const auto* pick = std::get_if<Pick>(&action)) {
    const int64_t slices = pipeline.shape_of(argument)[pick->axis].constant();
    for (int64_t index = 0; index < slices; ++index) append(Pick{pick->axis, index});
  } else {
    append(std::move(action));
  }
  name_results(op, first, std::span(pipeline.ops).last(pipeline.value_count() - first));
  return op.canonical;
}

/// Whatever is wrong with an `as` is left to the reading of its op.
void foresee_names(const Node& op, Names& names) {
  const std::optional<Node> as = peek(op, "as");
  if (!as) return;
  for (const Node& label : as->is(Node::Type::list) ? as->children() : std::vector{*as}) {
    if (label.is(Node::Type::string)) names.foresee(label);
  }
}

}  // namespace

std::vector<Node> read_op_list(const Node& list) {
  if (!list.is(Node::Type::list)) list.fail_expecting("a list of ops");
  std::vector<Node> ops = list.children();
  if (ops.size() > kMaxOps)
    list.fail(fmt::format("{} ops are above the limit of {} ops", ops.size(), kMaxOps));
  for (const Node& op : ops) {
    if (!op.is(Node::Type::object)) op.fail_expecting(R"(an object such as {"op": "fft"})");
  }
  return ops;
}

ValueId read_ops(const std::vector<Node>& ops, Pipeline& pipeline, Names& names, Canonical& canonical) {
  for (const Node& op : ops) foresee_names(op, names);
  std::vector<Canonical> recorded;
  ValueId previous = kInput;
  for (const Node& op : ops) {
    const ValueId result = pipeline.value_count();
    recorded.push_back(append_op(op, static_cast<int>(recorded.size()), previous, pipeline, names));
    previous = result;
  }
  canonical.add("ops", recorded);
  return previous;
}

}  // namespace heddle::spec
