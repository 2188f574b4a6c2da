#include "runtime/simulator/simulator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <functional>

#include "generator/spec/graph.hpp"
#include "generator/support/check.hpp"
#include "runtime/simulator/launch.hpp"

namespace heddle::sim {
namespace {

using runtime::Bindings;
using Role = BufferArgument::Role;
using Use = Allocation::Use;

/// Where the elements of one plane of an array lie, in bytes from its pointer.
class Footprint {
 public:
  Footprint(const spec::Array& array, const SizeValues& sizes) {
    const int unit = array.plane_bytes();
    begin_ = array.offset.evaluate(sizes) * unit;
    run_ = unit;
    for (std::size_t k = 0; k < array.shape.size(); ++k) {
      const int64_t extent = array.shape[k].evaluate(sizes);
      const int64_t stride = array.strides[k].evaluate(sizes) * unit;
      if (extent == 0) run_ = 0;
      if (extent <= 1) continue;
      begin_ += std::min<int64_t>(stride, 0) * (extent - 1);
      axes_.emplace_back(std::abs(stride), extent);
    }
    if (run_ == 0) axes_.clear();
    std::sort(axes_.begin(), axes_.end(), std::greater<>());
    for (; !axes_.empty() && axes_.back().first == run_; axes_.pop_back()) run_ *= axes_.back().second;
  }

  [[nodiscard]] bool empty() const { return run_ == 0; }
  [[nodiscard]] int64_t begin() const { return begin_; }
  [[nodiscard]] int64_t end() const {
    int64_t end = begin_ + run_;
    for (const auto& [stride, extent] : axes_) end += stride * (extent - 1);
    return end;
  }

  using Visit = std::function<void(const std::byte* first, int64_t bytes)>;
  /// Visits each run of adjacent elements.
  void for_each_run(const void* pointer, const Visit& visit) const {
    walk(static_cast<const std::byte*>(pointer) + begin_, 0, visit);
  }

 private:
  void walk(const std::byte* first, std::size_t axis, const Visit& visit) const {
    if (axis == axes_.size()) return visit(first, run_);
    for (int64_t k = 0; k < axes_[axis].second; ++k) walk(first + k * axes_[axis].first, axis + 1, visit);
  }

  int64_t begin_;
  int64_t run_;
  std::vector<std::pair<int64_t, int64_t>> axes_;  ///< Stride and extent, outermost first.
};

/// Turns a recipe's launches into launches of the simulator.
class Launcher {
 public:
  using Buffers = std::function<KernelArgument(const BufferArgument&)>;

  Launcher(const Program& program, const Bindings& bindings, const SizeValues& sizes,
           const LaunchOptions& options)
      : program_(program), bindings_(bindings), sizes_(sizes), options_(options) {}

  [[nodiscard]] std::vector<Counters> run(const std::vector<KernelLaunch>& steps,
                                          const Buffers& buffers) const {
    std::vector<Counters> counters;
    for (const KernelLaunch& step : steps) {
      const ir::Function& kernel = program_.kernels.at(step.kernel);
      if (step.entry != kernel.name || step.threads != kernel.threads ||
          step.cluster_blocks != kernel.cluster_blocks || step.shared_bytes != kernel.shared_bytes ||
          step.arguments.size() != kernel.parameters.size()) {
        throw Fault(Fault::Cause::malformed, kernel.name + ": the recipe's launch does not match the kernel");
      }
      std::vector<KernelArgument> arguments;
      for (std::size_t k = 0; k < step.arguments.size(); ++k) {
        arguments.push_back(bind(step.arguments[k], kernel.parameters[k], buffers));
      }
      counters.push_back(launch(kernel, step.blocks.evaluate(sizes_), arguments, options_));
    }
    return counters;
  }

 private:
  [[nodiscard]] KernelArgument bind(const Argument& argument, const ir::Parameter& parameter,
                                    const Buffers& buffers) const {
    const auto expect = [&](bool is_float, int bytes) {
      if (ir::is_float(parameter.type) == is_float && bytes_of(parameter.type) == bytes) return;
      throw Fault(Fault::Cause::malformed, "the argument for " + parameter.name + " has another type");
    };
    if (const auto* buffer = std::get_if<BufferArgument>(&argument)) {
      KernelArgument pointer = buffers(*buffer);
      pointer.bits += buffer->byte_offset.evaluate(sizes_);
      return pointer;
    }
    if (const auto* size = std::get_if<SizeArgument>(&argument)) {
      expect(false, size->bytes);
      return {static_cast<std::uint64_t>(size->value.evaluate(sizes_))};
    }
    const auto& scalar = std::get<ScalarArgument>(argument);
    expect(!scalar.is_integer, scalar.bytes);
    if (options_.sample_blocks > 0) return {};
    return {scalar.bits_of(bindings_.scalars.at(scalar.index))};
  }

  const Program& program_;
  const Bindings& bindings_;
  const SizeValues& sizes_;
  LaunchOptions options_;
};

/// The user's arrays as allocations, in which only the outputs' elements are writable.
class Arrays {
 public:
  Arrays(const spec::Pipeline& pipeline, const Bindings& bindings, const SizeValues& sizes)
      : pipeline_(pipeline),
        bindings_(bindings),
        sizes_(sizes),
        arrays_(pipeline.array_count()),
        outputs_(pipeline.outputs.size()) {
    for (size_t k = 0; k < outputs_.size(); ++k) {
      for (int plane = 0; plane < pipeline.outputs[k].planes(); ++plane) add_output(k, plane);
    }
    for (spec::ValueId value = 0; value < pipeline.array_count(); ++value) {
      if (spec::overwriter_of(pipeline, value) == nullptr) add_input(value);
    }
  }

  [[nodiscard]] KernelArgument pointer(const BufferArgument& buffer) const {
    if (buffer.role == Role::output) return outputs_.at(buffer.index).at(buffer.plane);
    return arrays_.at(buffer.role == Role::input ? spec::kInput : 1 + buffer.index).at(buffer.plane);
  }

  /// An element that stays where it is need not be written, so an overwritten array's bytes count as written.
  void check_outputs_are_written() const {
    for (size_t k = 0; k < outputs_.size(); ++k) {
      const Footprint footprint(pipeline_.outputs[k], sizes_);
      for (int plane = 0; plane < pipeline_.outputs[k].planes() && !footprint.empty(); ++plane) {
        const Allocation& memory = *outputs_[k][plane].allocation;
        footprint.for_each_run(bindings_.outputs[k][plane], [&](const std::byte* first, int64_t bytes) {
          if (const std::byte* missed = memory.find_without(Allocation::kDefined, first, bytes)) {
            throw Fault(Fault::Cause::never_written,
                        fmt::format("byte {} of {} is never written", missed - memory.data(), memory.name()));
          }
        });
      }
    }
  }

 private:
  using Planes = std::array<KernelArgument, 2>;

  /// Spans the footprints that are not empty. An array that is not bound gets no bytes.
  Allocation& allocate(const spec::Array& array, int plane, Use use, const std::byte* base,
                       const Footprint& a, const Footprint& b) {
    const std::string name = array.name + (plane == 0 ? "" : ".imag");
    if (base == nullptr || (a.empty() && b.empty())) return memory_.emplace_back(name, use, base, 0);
    const Footprint& first = a.empty() ? b : a;
    const Footprint& second = b.empty() ? a : b;
    const int64_t begin = std::min(first.begin(), second.begin());
    return memory_.emplace_back(name, use, base + begin, std::max(first.end(), second.end()) - begin);
  }

  void add_input(spec::ValueId value) {
    const spec::Array& array = pipeline_.array(value);
    const Footprint footprint(array, sizes_);
    for (int plane = 0; plane < array.planes(); ++plane) {
      const auto* base = static_cast<const std::byte*>(bindings_.array(value)[plane]);
      arrays_[value][plane] =
          KernelArgument::pointer(allocate(array, plane, Use::input, base, footprint, footprint), base);
    }
  }

  void add_output(size_t k, int plane) {
    const spec::Output& output = pipeline_.outputs[k];
    const auto* base = static_cast<const std::byte*>(bindings_.outputs.at(k)[plane]);
    const Footprint written(output, sizes_);
    const Footprint held =
        output.overwrites ? Footprint(pipeline_.array(*output.overwrites), sizes_) : written;
    Allocation& memory = allocate(output, plane, Use::output, base, written, held);
    if (!written.empty()) {
      written.for_each_run(base, [&](const std::byte* first, int64_t bytes) {
        memory.set(Allocation::kWritable, first, bytes);
      });
    }
    outputs_[k][plane] = KernelArgument::pointer(memory, base);
    if (!output.overwrites) return;
    arrays_[*output.overwrites][plane] = outputs_[k][plane];
    if (!held.empty()) memory.set(Allocation::kDefined, base + held.begin(), held.end() - held.begin());
  }

  const spec::Pipeline& pipeline_;
  const Bindings& bindings_;
  const SizeValues& sizes_;
  std::deque<Allocation> memory_;
  std::vector<Planes> arrays_;  ///< The input, and then the operands.
  std::vector<Planes> outputs_;
};

Allocation copy_of(const Table& table, std::size_t index) {
  Allocation copy(fmt::format("table {}", index), Use::table, table.bytes);
  ensure(std::ssize(table.data) == table.bytes, "a table's data has the table's size");
  std::copy(table.data.begin(), table.data.end(), copy.data());
  return copy;
}

}  // namespace

std::vector<Counters> run(const spec::Pipeline& pipeline, const Program& program, const Bindings& bindings,
                          const SizeValues& sizes, std::uint64_t seed) {
  const Recipe& recipe = program.recipe;
  const auto is_empty = [&](const spec::Output& output) { return Footprint(output, sizes).empty(); };
  if (std::ranges::all_of(pipeline.outputs, is_empty)) return {};
  const Arrays arrays(pipeline, bindings, sizes);

  std::vector<Allocation> tables;
  for (const Table& table : recipe.tables) {
    const std::size_t index = tables.size();
    tables.push_back(table.data.empty()
                         ? Allocation(fmt::format("table {}", index), Use::scratch, table.bytes)
                         : copy_of(table, index));
  }
  Allocation workspace("the setup workspace", Use::scratch, recipe.setup_workspace_bytes);
  bool setting_up = true;
  const auto buffers = [&](const BufferArgument& buffer) {
    if (buffer.role == Role::table) return KernelArgument::pointer(tables.at(buffer.index));
    if (buffer.role == Role::workspace) return KernelArgument::pointer(workspace);
    ensure(!setting_up, "setup launches touch no user array");
    return arrays.pointer(buffer);
  };

  const Launcher launcher(program, bindings, sizes, {.seed = seed});
  (void)launcher.run(recipe.setup, buffers);
  setting_up = false;
  for (Allocation& table : tables) table.freeze();
  workspace = Allocation("the workspace", Use::scratch, recipe.workspace_bytes.evaluate(sizes));
  std::vector<Counters> counters = launcher.run(recipe.launches, buffers);
  arrays.check_outputs_are_written();
  return counters;
}

std::vector<Counters> sample(const Program& program, const SizeValues& sizes, int64_t blocks) {
  constexpr std::uint64_t kNowhere = std::uint64_t{1}
                                     << 54;  // Aligned, with room for any offset on both sides.
  // Tables may hold indices, so those whose data is known are present.
  std::vector<Allocation> tables;
  for (const Table& table : program.recipe.tables) {
    tables.push_back(table.data.empty() ? Allocation::absent(Use::table) : copy_of(table, tables.size()));
  }
  Allocation array = Allocation::absent(Use::scratch);
  const auto buffers = [&](const BufferArgument& buffer) {
    Allocation& memory = buffer.role == Role::table ? tables.at(buffer.index) : array;
    return memory.data() != nullptr ? KernelArgument::pointer(memory) : KernelArgument{kNowhere, &memory};
  };
  return Launcher(program, {}, sizes, {.sample_blocks = blocks}).run(program.recipe.launches, buffers);
}

}  // namespace heddle::sim
