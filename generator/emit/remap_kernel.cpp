#include "generator/emit/remap_kernel.hpp"

#include <algorithm>

#include "generator/builders/exchange.hpp"
#include "generator/emit/chain.hpp"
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
  RemapBuilder(KernelBuilder& kernel, const KernelPlan& plan, const RemapSchedule& schedule)
      : plan_(plan),
        schedule_(schedule),
        dimensions_(schedule.tiling.dimensions),
        locate_(schedule.tiling),
        kernel_(kernel),
        exchanger_(kernel_, schedule.shared_bytes) {}

  void build() { plan_.swaps ? swap() : move(); }

 private:
  void move() {
    const RemapSlots loaded = slots_of(kLoad);
    const RemapSlots stored = slots_of(kStore);
    finish(load(loaded), loaded, stored);
  }

  /// Each pair of elements that change places belongs to the tile that holds the first of them. The partners
  /// form the tile's mirror image, which coalesces in the opposite distributions.
  void swap() {
    const std::array slots{slots_of(kLoad), slots_of(kStore)};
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
      values = exchanger_.exchange(exchange_space(), make_items(loaded.in_tile, values), stored.in_tile);
    }
    kernel_.ir().comment("Store.");
    store_through(kernel_, plan_, make_items(stored.in_array, values), schedule_.hints[kStore]);
  }

  [[nodiscard]] ExchangeSpace exchange_space() const {
    return {.dtype = plan_.dtype_at(plan_.load_end),
            .orders = {digits_in_order(kLoad), digits_in_order(kStore)},
            .by_shuffles = schedule_.by_shuffles};
  }

  [[nodiscard]] std::vector<Digit> digits_in_order(Side side) const {
    const std::vector<int> order = memory_order(dimensions_, side);
    std::vector<Digit> digits = schedule_.exchange_digits;
    std::ranges::sort(digits, {}, [&](const Digit& digit) {
      return std::pair(std::ranges::find(order, digit.axis), digit.weight);
    });
    return digits;
  }

  [[nodiscard]] RemapSlots slots_of(Side side) const {
    RemapSlots slots{{}, schedule_.sites(side)};
    for (const Site& site : slots.in_tile) slots.in_array.push_back(locate_(site));
    return slots;
  }

  const KernelPlan& plan_;
  const RemapSchedule& schedule_;
  const Dimensions& dimensions_;
  TileLocator locate_;
  KernelBuilder& kernel_;
  Exchanger exchanger_;
};

}  // namespace

void build_remap(KernelBuilder& kernel, const KernelPlan& plan, const RemapSchedule& schedule) {
  RemapBuilder(kernel, plan, schedule).build();
}

}  // namespace heddle
