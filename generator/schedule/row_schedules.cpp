// The search runs over tiles, then over the ways to start a stored row (at a vector, at a sector, or at a
// sector in a margin), then over the widths of both sides, and then over the team.
#include "generator/schedule/row_schedules.hpp"

#include <bit>
#include <numeric>

#include "generator/cost/work.hpp"
#include "generator/fuse/routes.hpp"
#include "generator/schedule/row_layout.hpp"

namespace heddle {
namespace {

constexpr int64_t kLargestRowTileBytes = 72 * 1024;
/// A gathered vector of more elements would leave too many at the ends of its row.
constexpr int64_t kMostGathered = 4;
constexpr double kManyWavefronts = 2.5;

class RowSearch {
 public:
  explicit RowSearch(RemapSearch& search) : search_(search), geometry_(search.geometry()) {}

  void search() {
    for (const Extents& tile : search_.tiles(kLargestRowTileBytes)) {
      RowSchedule schedule;
      schedule.distributions.resize(2);
      schedule.tiling.tile = box_ = tile;
      schedule.along = {row_dimensions(kLoad), row_dimensions(kStore)};
      const auto is_short = [&](Side side) { return length(schedule, side) * bytes(side) < kSectorBytes; };
      if (is_short(kLoad) || is_short(kStore)) continue;
      aligned_ = {alignment(schedule, kLoad), alignment(schedule, kStore)};
      if (starts_sectors() && aligned_[kLoad] * bytes(kLoad) >= kWidestAccess) continue;
      if (!geometry_.has_true_strides(tile, kLoad) || !geometry_.has_true_strides(tile, kStore)) continue;
      add_widths(schedule, false);
      if (starts_sectors()) continue;
      add_widths(schedule, true);
      if (add_margin(schedule)) add_widths(schedule, true);
    }
  }

 private:
  [[nodiscard]] int bytes(Side side) const { return geometry_.element_bytes(side); }
  /// Whether every stored row does.
  [[nodiscard]] bool starts_sectors() const { return aligned_[kStore] * bytes(kStore) == kSectorBytes; }

  [[nodiscard]] std::vector<int> row_dimensions(Side side) const {
    std::vector<int> along;
    int64_t elements = 1;
    for (const int d : geometry_.order(side)) {
      if (geometry_.stride(side, d) != elements || box_[d] == 1) break;
      if (side == kLoad && geometry_.dimensions()[d].uneven) break;
      along.push_back(d);
      if (box_[d] != geometry_.extent(d)) break;
      elements *= box_[d];
    }
    return along;
  }

  /// Of a row of the tile; a loaded one has the margin too.
  [[nodiscard]] int64_t length(const RowSchedule& schedule, Side side) const {
    int64_t elements = 1;
    for (const int d : schedule.along[side]) elements *= side == kLoad ? box_[d] : schedule.tiling.tile[d];
    return elements;
  }

  /// The elements, up to a sector, on a multiple of which every row starts.
  [[nodiscard]] int64_t alignment(const RowSchedule& schedule, Side side) const {
    const Tiling tiling = geometry_.tiling(schedule.tiling.tile);
    Coordinates at(box_.size());
    for (size_t d = 0; d < at.size() && side == kLoad; ++d) {
      if (tiling.dimensions[d].uneven)
        at[d] = Index::variable("along " + std::to_string(d), box_[d], kByThread);
    }
    const Site corner = TileLocator(tiling)({at, {}});
    const Index offset = trace(geometry_.kernel(), side, corner.at).byte_offset;
    // A pointer that suits the widest access nearly always starts a sector too.
    const int pointer = geometry_.kernel().ports[side].array.alignment;
    int64_t common = std::gcd<int64_t>(pointer < kWidestAccess ? pointer : kSectorBytes, offset.constant());
    for (const Index::Term& term : offset.terms()) common = std::gcd(common, term.coefficient);
    for (int d = 0; d < std::ssize(box_); ++d) {
      const bool is_across = box_[d] > 1 && std::ranges::count(schedule.along[side], d) == 0;
      const int64_t step = is_across ? 1 : side == kLoad ? schedule.tiling.margin_along(d) : 0;
      common = std::gcd(common, step * geometry_.dimensions()[d].stride_bytes[side].content());
    }
    return common / bytes(side);
  }

  /// Lets each tile take over the end of the one before it, unless that would be a large part of it.
  bool add_margin(RowSchedule& schedule) {
    const int top = schedule.along[kStore].back();
    const int64_t elements = length(schedule, kStore);
    const int64_t sector = kSectorBytes / bytes(kStore);
    const int64_t margin = ceil_div(sector - aligned_[kStore], elements / box_[top]);
    if (elements % sector != 0 || geometry_.extent(top) <= box_[top] || 3 * margin > box_[top]) return false;
    // The first tile's corner then lies before the source, and only a bounded index can be divided there.
    const Site corner = TileLocator(geometry_.tiling(box_))({Coordinates(box_.size()), {}});
    if (trace(geometry_.kernel(), kLoad, corner.at).byte_offset.range().least == -Range::kLimit) return false;
    schedule.tiling.margin.resize(box_.size());
    schedule.tiling.margin[top] = margin;
    box_ = schedule.tiling.box();
    aligned_[kLoad] = alignment(schedule, kLoad);
    return true;
  }

  void add_widths(RowSchedule schedule, bool on_sectors) {
    const auto widths = [&](Side side, int64_t most) {
      return std::set<int64_t>{std::max(kBankBytes / bytes(side), 1),
                               std::min<int64_t>(kWidestAccess / bytes(side), most)};
    };
    const bool has_margin = !schedule.tiling.margin.empty();
    for (const int64_t load : widths(kLoad, kWidestAccess)) {
      // The layout in shared memory has to foresee how each row is misaligned against the first.
      const auto is_foreseen = [&](int d) {
        return box_[d] == 1 || floor_mod(geometry_.stride(kLoad, d), load).is_constant();
      };
      if (!std::ranges::all_of(geometry_.order(kLoad), is_foreseen)) continue;
      for (const int64_t store : widths(kStore, kMostGathered)) {
        schedule.skew = {load, on_sectors ? kSectorBytes / bytes(kStore) : store};
        const std::array width{load, store};
        for (const Side side : {kLoad, kStore}) {
          const int64_t slack =
              side == kStore && has_margin ? 0 : std::max<int64_t>(schedule.skew[side] - aligned_[side], 0);
          vectors_[side] = round_up(length(schedule, side) + slack, schedule.skew[side]) / width[side];
        }
        schedule.alignment = {.starts_sectors = starts_sectors(),
                              .stored_alike = aligned_[kStore] >= schedule.skew[kStore],
                              .drifts = is_uneven(geometry_.dimensions()) && aligned_[kLoad] < load,
                              .ends = aligned_[kStore] < store && !has_margin ? 2 * (store - 1) : 0};
        schedule.room = vectors_[kLoad] * load;
        add_layouts(schedule, width);
      }
    }
  }

  void add_layouts(RowSchedule schedule, std::array<int64_t, 2> widths) {
    for (const bool spaced : {false, true}) {
      schedule.spaced = spaced;
      const RowLayout& layout = schedule.layout =
          lay_out_rows(geometry_, schedule, widths[kStore], schedule.alignment.drifts);
      if (layout.bytes * 2 <= shared_budget(1, search_.target())) add_teams(schedule, widths);
      // Gaps of whole wide vectors would reach only every fourth bank.
      if (layout.gather_wavefronts < kManyWavefronts || widths[kLoad] * bytes(kLoad) > kBankBytes) return;
    }
  }

  /// Rounds take whole rows, or equal parts of one, so that a thread keeps its place from round to round.
  [[nodiscard]] Distribution over_rows(const RowSchedule& schedule, Side side, int64_t width,
                                       int64_t threads) const {
    Extents across = side == kLoad ? box_ : schedule.tiling.tile;
    for (const int d : schedule.along[side]) across[d] = 1;
    Distribution rows = geometry_.distribution(across, Side(1 - side));
    int64_t vectors = vectors_[side];
    const int64_t most = threads * 9 / 8;
    if (vectors > most) {
      const int64_t nearest = box_[schedule.along[side].front()];
      const int64_t period = side == kStore ? nearest / std::gcd(nearest, width) : threads;
      const int64_t step = 2 * period <= threads && schedule.along[side].size() > 1 ? period : kWarp;
      rows.takers = static_cast<int>(
          std::min(round_up(ceil_div(vectors, ceil_div(vectors, threads)), step), most / step * step));
      if (volume(across) > 1) vectors = round_up(vectors, rows.takers);
    } else {
      const int64_t fitting = std::min(most / vectors, volume(across));
      const int64_t first = rows.digits.size() > 1 ? rows.digits.front().extent : fitting + 1;
      const auto binary = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(fitting)));
      rows.takers = static_cast<int>(vectors * (first <= fitting ? fitting / first * first : binary));
    }
    rows.digits.insert(rows.digits.begin(), {static_cast<int>(box_.size()), vectors * width, 1});
    rows.order.push_back(static_cast<int>(rows.order.size()));
    rows.run = width;
    return rows;
  }

  void add_teams(RowSchedule schedule, std::array<int64_t, 2> widths) {
    for (const int64_t threads : {64, 128, 192, 256, 384, 512}) {
      int takers = 0;
      for (const Side side : {kLoad, kStore}) {
        schedule.distributions[side] = over_rows(schedule, side, widths[side], threads);
        takers = std::max(takers, schedule.distributions[side].takers);
      }
      schedule.team.threads = static_cast<int>(round_up(takers, kWarp));
      const int64_t slots = schedule.distributions[kStore].rounds(takers) * widths[kStore];
      if (4 * slots > 5 * search_.most_slots() || (5 * slots < search_.most_slots() && threads > 64))
        continue;
      search_.keep(
          schedule, count_work(geometry_, elaborate(geometry_.kernel(), schedule)),
          mix_hash(schedule.tiling.margin.size(), 2 * schedule.skew[kStore] + (schedule.spaced ? 1 : 0)));
    }
  }

  RemapSearch& search_;
  const Geometry& geometry_;
  // Of the schedule at hand.
  Extents box_;                       ///< The tile with its margin.
  std::array<int64_t, 2> aligned_{};  ///< See `alignment`.
  std::array<int64_t, 2> vectors_{};  ///< That cover a row, wherever it starts.
};

}  // namespace

void add_row_schedules(RemapSearch& search) {
  const Geometry& geometry = search.geometry();
  // Wide elements do as well without loading their padding.
  const FusedKernel& kernel = geometry.kernel();
  if (kernel.is_padded(kLoad) &&
      (geometry.element_bytes(kLoad) >= kBankBytes || !element_count(kernel.domain).is_constant()))
    return;
  if (geometry.has_plain_rows()) RowSearch(search).search();
}

}  // namespace heddle
