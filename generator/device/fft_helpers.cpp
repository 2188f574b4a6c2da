#include "generator/device/fft_helpers.hpp"

#include <fmt/core.h>

#include "generator/builders/array.hpp"
#include "generator/builders/dead_slots.hpp"
#include "generator/builders/exchange.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/items.hpp"
#include "generator/tile/held.hpp"

namespace heddle::device {
namespace {

enum BatchAxis { kTransform, kPoint, kBatchAxes };

class HelperBuilder {
 public:
  HelperBuilder(Side side, const FftArray& array, int64_t shared_bytes, TablePool& tables)
      : side_(side),
        array_(array),
        held_(array.held),
        shared_bytes_(shared_bytes),
        builder_(held_team(held_).threads, {array.own()}, tables),
        kernel_(builder_.kernel()),
        memory_{{"parts", held_.shape, held_.dtype, {Size::named("batch_stride"), Size::named("stride")}},
                {},
                bytes_of(held_.dtype),
                true} {
    // These are the parameters that follow the array, in their order.
    buffer_of(kernel_, memory_, 0, side == kStore, ir::CacheHint::normal);
    kernel_.size(memory_.strides[kPoint], ir::Type::i64, "stride");
    kernel_.size(memory_.strides[kTransform], ir::Type::i64, "batch_stride");
    kernel_.size(count_, ir::Type::i32, "count");
  }

  Routine build(const std::string& name) {
    std::vector<Element> values = side_ == kStore ? builder_.read(held_sites(held_)) : std::vector<Element>();
    const ir::Values parts = kernel_.ir().branch(
        points_are_nearer(), [&] { return transfer(kPoint, values); },
        [&] { return transfer(kTransform, values); });
    if (side_ == kLoad) {
      const bool has_pairs = is_complex(held_.dtype);
      for (size_t k = 0; k < parts.size(); k += has_pairs ? 2 : 1)
        values.push_back({parts[k], has_pairs ? parts[k + 1] : ir::Value()});
      builder_.write(held_sites(held_), values);
    }

    const std::string read_only = side_ == kLoad ? "const " : "";
    Routine routine = builder_.finish(
        name + (side_ == kLoad ? "_load" : "_store"),
        {array_.parameter(side_ == kLoad), fmt::format("{}{}* p", read_only, cpp_type(held_.dtype)),
         "long long stride", "long long batch_stride", "int count", "void* shared"});
    // Each branch has recorded its own access to the array.
    routine.stages.erase(side_ == kLoad ? routine.stages.end() - 1 : routine.stages.begin());
    routine.initialisers[1] = fmt::format("({}{}*)p", read_only, cpp_type(component_of(held_.dtype)));
    routine.function.description = {fmt::format(
        "The block's transform f has its {} j at p[f * batch_stride + j * stride]. Transforms from "
        "`count` on are {}.",
        array_.element, side_ == kLoad ? "not read, and are 0" : "not written")};
    return routine;
  }

 private:
  /// Consecutive threads take neighbours along an axis.
  [[nodiscard]] std::vector<Site> coalesced_sites(BatchAxis along) const {
    if (along == kPoint && held_.holders * bytes_of(held_.dtype) % kSectorBytes == 0)
      return held_sites(held_);
    const Distribution walk{.digits = held_orders(held_)[along == kPoint ? 0 : 1], .order = {0, 1}};
    return walk.sites(kernel_.team(), kBatchAxes);
  }

  /// Loads or stores with neighbouring threads along one axis. A load returns its values' parts in turn.
  ir::Values transfer(BatchAxis along, const std::vector<Element>& stored) {
    kernel_.ir().comment(fmt::format("Neighbouring threads take neighbouring {}s.",
                                     along == kPoint ? array_.element : "transform"));
    const std::vector<Site> sites = coalesced_sites(along);
    std::vector<Site> present = sites;
    for (Site& site : present) site.live = site.live && Condition::less(site.at[kTransform], count_);
    const bool loads = side_ == kLoad;
    const std::vector<Site> from = loads ? sites : held_sites(held_);
    const std::vector<Site> to = loads ? held_sites(held_) : sites;
    kernel_.record({.kind = Stage::Kind::load, .taken = from});
    std::vector<Element> values =
        loads ? load_array(kernel_, memory_, present, ir::CacheHint::normal) : stored;
    for (size_t i = 0; loads && i < values.size(); ++i)
      values[i] = zero_outside(kernel_, present[i].live, values[i]);
    values = Exchanger(kernel_, shared_bytes_)
                 .exchange({held_.dtype, held_orders(held_)}, make_items(from, values), to);
    kernel_.record({.kind = Stage::Kind::store, .given = to});
    if (!loads) {
      store_array(kernel_, memory_, make_items(present, values));
      return {};
    }
    ir::Values parts;
    for (const Element& value : values) {
      parts.push_back(value.re);
      if (value.im) parts.push_back(value.im);
    }
    return parts;
  }

  ir::Value points_are_nearer() {
    if (held_.shape[kTransform] == 1) return kernel_.ir().boolean(true);
    const auto distance = [&](BatchAxis axis) {
      return apply(ir::Op::abs, emit(kernel_, memory_.strides[axis], ir::Type::i64));
    };
    const ir::Value between_points = distance(kPoint);
    return compare(ir::Op::less_equal, between_points,
                   apply(ir::Op::max, distance(kTransform), between_points.like(1)));
  }

  Side side_;
  const FftArray& array_;
  const Array& held_;
  int64_t shared_bytes_;
  RoutineBuilder builder_;
  KernelBuilder& kernel_;
  Array memory_;
  /// So many of the block's transforms lie in that memory.
  Size count_ = Size::named("count", {0, std::numeric_limits<int32_t>::max()});
};

}  // namespace

RoutineBuilder::OwnArray FftArray::own() const {
  return {name, held.dtype, static_cast<int>(held_slots(held))};
}

std::string FftArray::parameter(bool is_written) const {
  return fmt::format("{}{} (&{})[{}]", is_written ? "" : "const ", cpp_type(held.dtype), name, items);
}

Routine fft_helper(const std::string& name, Side side, const FftArray& array, int64_t shared_bytes,
                   TablePool& tables) {
  return HelperBuilder(side, array, shared_bytes, tables).build(name);
}

}  // namespace heddle::device
