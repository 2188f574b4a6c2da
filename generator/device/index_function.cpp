// The address arithmetic of a kernel's load, for one element whose position is a parameter.
#include "generator/device/index_function.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "generator/builders/index_code.hpp"
#include "generator/device/routine_builder.hpp"
#include "generator/fuse/assumptions.hpp"
#include "generator/fuse/extract.hpp"
#include "generator/fuse/fuse.hpp"
#include "generator/fuse/intermediate.hpp"
#include "generator/fuse/routes.hpp"
#include "generator/ir/print/text.hpp"
#include "generator/layout/division.hpp"
#include "generator/lower/lower.hpp"
#include "generator/spec/graph.hpp"
#include "generator/support/check.hpp"

namespace heddle::device {
namespace {

/// Below every offset, which strides may make negative.
constexpr int64_t kPaddingOffset = -std::numeric_limits<int64_t>::max();

bool splits_or_joins_parts(const spec::Pipeline& pipeline) {
  return std::ranges::any_of(pipeline.ops, &spec::Op::is<spec::AsReal, spec::AsComplex>);
}

void require_views(const std::string& name, const spec::Pipeline& pipeline) {
  const auto refuse = [&](const std::string& cause) {
    throw Error(ErrorKind::invalid_spec, fmt::format("'{}' has no index function: {}", name, cause));
  };
  for (const spec::Op& op : pipeline.ops) {
    const std::string place = op.position == spec::Op::kImplied
                                  ? std::string("the output's dtype (cast)")
                                  : fmt::format("ops[{}] ({})", op.position, op.name);
    if (op.is<spec::Take, spec::Windows>()) refuse(place + " reads its indices from memory");
    if (op.is<spec::Concatenate>()) refuse(place + " joins arrays, which one offset cannot tell apart");
    if (!op.is<spec::Reshape, spec::Transpose, spec::Rearrange, spec::Repeat, spec::Flip, spec::Roll,
               spec::Slice, spec::Pick, spec::Pad, spec::Frame, spec::Checkerboard, spec::Uncheckerboard,
               spec::AsReal, spec::AsComplex>())
      refuse(place + " changes values, and only views can be indexed");
  }
  if (!spec::is_chain(pipeline)) refuse("only a single output that is a view of the input can be indexed");
  if (pipeline.input.planar && splits_or_joins_parts(pipeline))
    refuse("the parts of a planar input lie in two arrays, which one offset cannot tell apart");
}

/// A launcher works out a kernel's sizes and dividers on the host. A device function has only the names, so
/// it computes the rest, ahead of the index that would otherwise ask for them as parameters.
class SizeComputer {
 public:
  explicit SizeComputer(KernelBuilder& kernel) : kernel_(kernel) {}

  void prepare(const Index& index) {
    for (const Index::Term& term : index.terms()) {
      if (prepared_.insert(term.atom->hash).second) prepare(*term.atom);
    }
  }

 private:
  void prepare(const Atom& atom) {
    for (const Index& operand : atom.operands) prepare(operand);
    if (atom.size.is_constant()) return;
    if (atom.kind == Atom::Kind::scaled) return prepare(Index(atom.size));
    ir::Value value = compute(atom.size);
    if (atom.kind != Atom::Kind::size) {
      value = apply(atom.kind == Atom::Kind::quotient ? ir::Op::floor_divide : ir::Op::floor_modulo,
                    emit(kernel_, atom.operands[0], ir::Type::i64), value);
    }
    kernel_.ir().memoised(atom.hash, [&] { return value; });
  }

  ir::Value compute(const Size& size) {
    ir::Value sum = kernel_.ir().integer(ir::Type::i64, 0);
    for (const Size::Term& term : size.terms()) {
      ir::Value product = kernel_.ir().integer(ir::Type::i64, term.coefficient);
      for (const Size::Factor& factor : term.factors) product = product * compute(factor);
      sum = sum + product;
    }
    return sum;
  }

  ir::Value compute(const Size::Factor& factor) {
    const auto call = [&](ir::Op op) {
      const ir::Value first = compute(factor.arguments[0]);
      return apply(op, first, compute(factor.arguments[1]));
    };
    switch (factor.function) {
      case Size::Function::floor_div: return call(ir::Op::floor_divide);
      case Size::Function::floor_mod: return call(ir::Op::floor_modulo);
      case Size::Function::min: return call(ir::Op::min);
      case Size::Function::max: return call(ir::Op::max);
      default: return kernel_.size(Size::named(factor.text), ir::Type::i64, factor.text);
    }
  }

  KernelBuilder& kernel_;
  std::set<uint64_t> prepared_;
};

/// A kernel that would load through all of the ops; none if the output is empty.
std::optional<FusedKernel> views_of(const spec::Pipeline& pipeline, const Target& target) {
  Chooser chooser;
  TablePool tables;
  std::vector<Graph> setup;
  Graph graph = lower(pipeline, {target, chooser, tables, setup});
  if (graph.sinks.empty()) return std::nullopt;
  Chain chain(graph, graph.sinks.front().step);
  if (splits_or_joins_parts(pipeline) && is_complex(chain.dtype())) {
    Shape parts = chain.shape();
    parts.emplace_back(2);
    chain.add(Step::AsReal{}, parts, component_of(chain.dtype()));
  }
  const auto memory = [&](StepId id) {
    return graph.source_at(id) ? std::optional(*graph.source_at(id)) : std::nullopt;
  };
  FusedKernel kernel = extract({{}, {{chain.head(), intermediate(chain.step(), 1)}}},
                               {.graph = graph, .memory = memory, .loads_take_all_views = true})
                           .value();
  Assumptions(pipeline, Variant::generic).apply(kernel);
  return kernel;
}

/// Returns whether any position is padding.
bool emit_offset(KernelBuilder& kernel, ir::Value parameter, const std::optional<FusedKernel>& views,
                 int unit_bytes) {
  const Shape shape = views ? views->domain : Shape{0};
  const int64_t count = element_count(shape).range().most;
  const Index position = Index::variable("element", count, kByThread);
  kernel.bind(position, convert(parameter, type_for(position)));
  const Trace source =
      count == 0 ? Trace{{{}, Condition::never()}} : trace(*views, kLoad, unflatten(position, shape));
  const Index offset = divide(source.byte_offset, unit_bytes).quotient;

  SizeComputer sizes(kernel);
  sizes.prepare(offset);
  for (const Condition::Clause& clause : source.site.live.clauses()) sizes.prepare(clause.value);
  const ir::Value inside = emit(kernel, source.site.live);
  const ir::Value padding = kernel.ir().integer(ir::Type::i64, kPaddingOffset);
  kernel.ir().add(ir::Op::result, ir::Type::none,
                  {select(inside, emit(kernel, offset, ir::Type::i64), padding)});
  return !source.site.live.is_always();
}

}  // namespace

Header index_header(const std::string& name, const spec::Pipeline& pipeline, const Target& target) {
  require_views(name, pipeline);
  const bool in_parts = splits_or_joins_parts(pipeline);
  const std::optional<FusedKernel> views = views_of(pipeline, target);
  TablePool tables;
  KernelBuilder kernel({}, tables);
  // No spec can name a size with a space.
  const ir::Value position = kernel.size(Size::named("the position"), ir::Type::i64, "position");
  for (const std::string& size : pipeline.launch_sizes) kernel.size(Size::named(size), ir::Type::i64, size);
  const int unit_bytes =
      bytes_of(in_parts || pipeline.input.planar ? component_of(pipeline.input.dtype) : pipeline.input.dtype);
  const bool pads = emit_offset(kernel, position, views, unit_bytes);

  Routine routine = to_routine(kernel.finish(1), name + "_index", {});
  ensure(routine.function.parameters.size() == 1 + pipeline.launch_sizes.size(),
         "an index function takes only its position and the spec's names");
  routine.result_type = "long long";
  ir::print::Names names;
  for (const ir::Parameter& parameter : routine.function.parameters)
    routine.parameters.push_back("long long " + names.unique(parameter.name));

  Header header{.routines = {std::move(routine)}};
  if (std::ranges::any_of(pipeline.ops, &spec::Op::is<spec::Pad>))
    header.constants = {{name + "_padding", kPaddingOffset}};
  header.contract = {
      fmt::format("{}_index takes a position in the output {}, counted in C order, and gives the offset of "
                  "its value from the input's pointer, in elements.{}{}",
                  name, to_string(pipeline.outputs.front().shape),
                  in_parts ? " A complex element counts as two, in both arrays." : "",
                  pads ? fmt::format(" For a constant of padding it gives {}_padding.", name) : ""),
      "Callers: any thread, alone or not. Block: any shape.", "Shared memory: none. Barriers: none."};
  return header;
}

}  // namespace heddle::device
