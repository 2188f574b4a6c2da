#include "generator/kernel/remap_kernel.hpp"

#include <algorithm>

#include "generator/kernel/chain.hpp"
#include "generator/kernel/exchange.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

/// One side's slots: where each lies in the array, and by what coordinates the exchange knows it.
struct RemapSlots {
  std::vector<Site> in_array;
  std::vector<Site> in_tile;
};

class RemapBuilder {
 public:
  RemapBuilder(const KernelPlan& plan, const RemapSchedule& schedule, TablePool& tables)
      : plan_(plan),
        schedule_(schedule),
        dimensions_(schedule.tiling.dimensions),
        locate_(schedule.tiling),
        kernel_(schedule.team, tables),
        exchanger_(kernel_, schedule.shared_bytes) {
    kernel_.bind_team_number(schedule.tiling.tile_number());
  }

  BuiltKernel build() {
    plan_.swaps ? swap() : move();
    return kernel_.finish(schedule_.tiling.tile_count());
  }

 private:
  void move() {
    const RemapSlots loaded = load_slots();
    const RemapSlots stored = store_slots();
    finish(load(loaded), loaded, stored);
  }

  /// Each pair of elements that change places belongs to the tile that holds the first of them. The partners
  /// form the tile's mirror image, which coalesces in the opposite distributions.
  void swap() {
    const std::array slots{load_slots(), store_slots()};
    const auto own_half = [&](Side side, bool partners) {
      RemapSlots half = slots[side];
      const std::vector<Size> strides = dense_strides(plan_.source.shape);
      for (Site& site : half.in_array) {
        const Coordinates partner = trace(plan_, kLoad, site.at).site.at;
        // An element that is its own partner is moved once.
        site.live =
            site.live && Condition::less(dot(site.at, strides), dot(partner, strides) + (partners ? 0 : 1));
        if (partners) site.at = partner;
      }
      return half;
    };
    const std::array loaded{own_half(kLoad, false), own_half(kStore, true)};
    const std::array values{load(loaded[0]), load(loaded[1])};
    if (!schedule_.exchange_digits.empty()) kernel_.ir().add(ir::Op::block_barrier, ir::Type::none);
    finish(values[0], loaded[0], own_half(kStore, false));
    finish(values[1], loaded[1], own_half(kLoad, true));
  }

  std::vector<Element> load(const RemapSlots& slots) {
    kernel_.ir().comment("Load.");
    return load_through(kernel_, plan_, slots.in_array, schedule_.hints[kLoad]);
  }

  void finish(std::vector<Element> values, const RemapSlots& loaded, const RemapSlots& stored) {
    if (!schedule_.exchange_digits.empty()) {
      kernel_.ir().comment("Exchange, from the order of the source to that of the destination.");
      const ExchangeSpace space{plan_.dtype_at(plan_.load_end),
                                {digits_in_order(kLoad), digits_in_order(kStore)}};
      values = exchanger_.exchange(space, make_items(loaded.in_tile, values), stored.in_tile);
    }
    kernel_.ir().comment("Store.");
    store_through(kernel_, plan_, make_items(stored.in_array, values), schedule_.hints[kStore]);
  }

  [[nodiscard]] std::vector<Digit> digits_in_order(Side side) const {
    const std::vector<int> order = memory_order(dimensions_, side);
    std::vector<Digit> digits = schedule_.exchange_digits;
    std::ranges::sort(digits, {}, [&](const Digit& digit) {
      return std::pair(std::ranges::find(order, digit.axis), digit.weight);
    });
    return digits;
  }

  /// Draws an element back by as much as its row, which starts at `row_start`, is misaligned on one side; or,
  /// with a `sign` of 1, undoes that.
  [[nodiscard]] Coordinates skewed(Side side, Coordinates at, int64_t row_start, int sign = -1) const {
    if (schedule_.skew[side] == 0) return at;
    const int dimension = memory_order(dimensions_, side).front();
    Coordinates start = at;
    start[dimension] = row_start;
    const Index bytes = trace(plan_, side, locate_({start, {}}).at).byte_offset;
    const Index elements = divide(bytes, dimensions_[dimension].stride_bytes[side]).quotient;
    at[dimension] = at[dimension] + divide(elements, schedule_.skew[side]).remainder * sign;
    return at;
  }

  /// Skewed stores reach back before the tile, so the loads start that much earlier.
  [[nodiscard]] Coordinates shifted_by_margin(Coordinates at, int sign) const {
    for (size_t d = 0; d < schedule_.tiling.margin.size(); ++d)
      at[d] = at[d] + schedule_.tiling.margin[d] * sign;
    return at;
  }

  [[nodiscard]] int64_t loaded_row_start() const {
    return schedule_.tiling.margin.empty()
               ? 0
               : -schedule_.tiling.margin[memory_order(dimensions_, kLoad).front()];
  }

  [[nodiscard]] RemapSlots load_slots() const {
    RemapSlots slots{{}, schedule_.sites(kLoad)};
    for (const Site& site : slots.in_tile) {
      slots.in_array.push_back(
          locate_({skewed(kLoad, shifted_by_margin(site.at, -1), loaded_row_start()), site.live}));
    }
    return slots;
  }

  [[nodiscard]] RemapSlots store_slots() const {
    RemapSlots slots;
    for (const Site& site : schedule_.sites(kStore)) {
      const Coordinates at = skewed(kStore, site.at, 0);
      slots.in_array.push_back(locate_({at, site.live}));
      slots.in_tile.push_back({shifted_by_margin(skewed(kLoad, at, loaded_row_start(), 1), 1), site.live});
    }
    return slots;
  }

  const KernelPlan& plan_;
  const RemapSchedule& schedule_;
  const Dimensions& dimensions_;
  TileLocator locate_;
  KernelBuilder kernel_;
  Exchanger exchanger_;
};

}  // namespace

BuiltKernel build_remap(const KernelPlan& plan, const RemapSchedule& schedule, TablePool& tables) {
  return RemapBuilder(plan, schedule, tables).build();
}

}  // namespace heddle
