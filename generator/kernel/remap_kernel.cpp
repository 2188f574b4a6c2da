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
      values = exchanger_.exchange(exchange_space(), make_items(loaded.in_tile, values), stored.in_tile);
    }
    kernel_.ir().comment("Store.");
    store_through(kernel_, plan_, make_items(stored.in_array, values), schedule_.hints[kStore]);
  }

  [[nodiscard]] ExchangeSpace exchange_space() const {
    ExchangeSpace space{.dtype = plan_.dtype_at(plan_.load_end), .by_shuffles = schedule_.by_shuffles};
    if (schedule_.skew[kLoad] == 0) {
      space.orders = {digits_in_order(kLoad), digits_in_order(kStore)};
      return space;
    }
    Coordinates last;
    for (int d = 0; d < std::ssize(dimensions_); ++d) last.emplace_back(loaded_extent(d) - 1);
    space.orders = {{{0, start_of_row(last).range().most + loaded_extent(nearest(kLoad)), 1}}};
    space.may_pad = false;
    return space;
  }

  [[nodiscard]] std::vector<Digit> digits_in_order(Side side) const {
    const std::vector<int> order = memory_order(dimensions_, side);
    std::vector<Digit> digits = schedule_.exchange_digits;
    std::ranges::sort(digits, {}, [&](const Digit& digit) {
      return std::pair(std::ranges::find(order, digit.axis), digit.weight);
    });
    return digits;
  }

  [[nodiscard]] int nearest(Side side) const { return memory_order(dimensions_, side).front(); }

  /// By how many elements the row through `at` is misaligned on one side.
  [[nodiscard]] Index misalignment(Side side, Coordinates at) const {
    if (schedule_.skew[side] == 0) return 0;
    at[nearest(side)] = 0;
    const Index bytes = trace(plan_, side, locate_({at, {}}).at).byte_offset;
    const Index elements = divide(bytes, dimensions_[nearest(side)].stride_bytes[side]).quotient;
    return divide(elements, schedule_.skew[side]).remainder;
  }

  [[nodiscard]] Coordinates drawn_back(Side side, Coordinates at) const {
    if (schedule_.skew[side] != 0) at[nearest(side)] = at[nearest(side)] - misalignment(side, at);
    return at;
  }

  /// Skewed stores reach back before the tile, so the loads start that much earlier.
  [[nodiscard]] Coordinates shifted_by_margin(Coordinates at, int sign) const {
    for (size_t d = 0; d < schedule_.tiling.margin.size(); ++d)
      at[d] = at[d] + schedule_.tiling.margin[d] * sign;
    return at;
  }

  /// Where skewed loads put a row in shared memory. It is misaligned there just as it is in the source, so
  /// vectors are written whole, and still a reader finds any element by strides alone.
  [[nodiscard]] Index start_of_row(const Coordinates& at) const {
    const int64_t skew = schedule_.skew[kLoad];
    const int along = nearest(kLoad);
    Index start = misalignment(kLoad, shifted_by_margin(Coordinates(at.size()), -1));
    int64_t room = loaded_extent(along);
    for (const int d : memory_order(dimensions_, kLoad)) {
      if (d == along || loaded_extent(d) == 1) continue;
      const Size stride =
          floor_div(dimensions_[d].stride_bytes[kLoad], dimensions_[along].stride_bytes[kLoad]);
      const Size excess = floor_mod(stride, skew);
      start = start + at[d] * (excess + room);
      room = round_up((room + excess.range().most) * loaded_extent(d), skew);
    }
    return start;
  }

  [[nodiscard]] int64_t loaded_extent(int dimension) const {
    int64_t extent = 1;
    for (const Digit& digit : schedule_.distributions[kLoad].digits)
      extent *= digit.axis == dimension ? digit.extent : 1;
    return extent;
  }

  [[nodiscard]] RemapSlots load_slots() const {
    RemapSlots slots{{}, schedule_.sites(kLoad)};
    const int64_t skew = schedule_.skew[kLoad];
    for (Site& site : slots.in_tile) {
      slots.in_array.push_back(locate_({drawn_back(kLoad, shifted_by_margin(site.at, -1)), site.live}));
      if (skew != 0)
        site.at = {divide(start_of_row(site.at), skew).quotient * skew + site.at[nearest(kLoad)]};
    }
    return slots;
  }

  [[nodiscard]] RemapSlots store_slots() const {
    RemapSlots slots;
    for (const Site& site : schedule_.sites(kStore)) {
      Coordinates at = drawn_back(kStore, site.at);
      slots.in_array.push_back(locate_({at, site.live}));
      at = shifted_by_margin(at, 1);
      if (schedule_.skew[kLoad] != 0) at = {recombine(start_of_row(at) + at[nearest(kLoad)])};
      slots.in_tile.push_back({at, site.live});
    }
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
