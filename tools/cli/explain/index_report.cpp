#include "tools/cli/explain/index_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "generator/support/check.hpp"
#include "generator/support/hardware.hpp"
#include "runtime/simulator/traffic.hpp"
#include "tools/cli/explain/columns.hpp"

namespace heddle::explain {
namespace {

constexpr int64_t kMostExaminedThreads = int64_t{1} << 24;
constexpr int64_t kMostCountedBlocks = 4099;
constexpr int64_t kFarthestIndex = int64_t{1} << 52;

int64_t volume(const Triple& extents) { return extents[0] * extents[1] * extents[2]; }

/// How many coordinates it takes to name a thread.
size_t rank_of(const IndexedAccess& access) {
  const auto is_used = [&](size_t axis) { return access.block[axis] > 1 || access.grid[axis] > 1; };
  return is_used(2) ? 3 : is_used(1) ? 2 : 1;
}

Triple corner_to_examine(const IndexedAccess& access) {
  Triple corner = access.grid;
  while (volume(corner) > kMostExaminedThreads / volume(access.block)) {
    int64_t& longest = *std::ranges::max_element(corner);
    longest = ceil_div(longest, 2);
  }
  return corner;
}

Triple triple_at(int64_t position, const Triple& extents) {
  return {position % extents[0], position / extents[0] % extents[1], position / extents[0] / extents[1]};
}

/// Block by block, in the order of the threads' linear indices.
std::vector<int64_t> all_indices(const IndexedAccess& access, const Triple& corner) {
  Formula formula(access.formula, access.block, access.grid, access.constants);
  std::vector<Triple> threads;
  for (int64_t thread = 0; thread < volume(access.block); ++thread)
    threads.push_back(triple_at(thread, access.block));
  std::vector<int64_t> indices;
  indices.reserve(volume(corner) * threads.size());
  ThreadPlace place;
  try {
    for (int64_t block = 0; block < volume(corner); ++block) {
      place.block = triple_at(block, corner);
      for (const Triple& thread : threads) {
        place.thread = thread;
        const int64_t index = indices.emplace_back(formula(place));
        if (index < -kFarthestIndex || index > kFarthestIndex) throw std::domain_error("is beyond 2^52");
      }
    }
  } catch (const std::domain_error& fault) {
    refuse(fmt::format("--index: the formula {} in {}", fault.what(), place.describe(rank_of(access))));
  }
  return indices;
}

/// An element that no single instruction can move is accessed in the widest pieces that its size allows.
void count_requests(const std::vector<int64_t>& indices, IndexReport& report) {
  const int piece = std::gcd(report.access.bytes, kWidestAccess);
  const int64_t block_threads = volume(report.access.block);
  const int64_t blocks = volume(report.examined);
  const int64_t counted_blocks = std::min(blocks, kMostCountedBlocks);
  std::array<int, kWarp> lanes{};
  std::iota(lanes.begin(), lanes.end(), 0);
  std::vector<uint64_t> addresses;
  for (int64_t k = 0; k < counted_blocks; ++k) {
    const auto block = std::span(indices).subspan(k * blocks / counted_blocks * block_threads, block_threads);
    for (int64_t first = 0; first < block_threads; first += kWarp) {
      for (int offset = 0; offset < report.access.bytes; offset += piece) {
        addresses.clear();
        for (const int64_t index : block.subspan(first, std::min<int64_t>(kWarp, block_threads - first)))
          addresses.push_back(index * report.access.bytes + offset);
        sim::count_global(addresses, piece, report.global);
        sim::count_shared(addresses, lanes, piece, report.shared);
      }
    }
  }
}

void find_collisions_and_gaps(const std::vector<int64_t>& indices, IndexReport& report) {
  std::vector<int64_t> sorted = indices;
  if (!std::ranges::is_sorted(sorted)) std::ranges::stable_sort(sorted);  // Merging gains from runs.
  report.least = sorted.front();
  report.most = sorted.back();
  if (const auto repeat = std::ranges::adjacent_find(sorted); repeat != sorted.end()) {
    const int64_t block_threads = volume(report.access.block);
    const auto place_of = [&](auto found) {
      const int64_t number = found - indices.begin();
      return ThreadPlace{triple_at(number % block_threads, report.access.block),
                         triple_at(number / block_threads, report.examined)};
    };
    const auto first = std::ranges::find(indices, *repeat);
    report.collision = {*repeat, {place_of(first), place_of(std::find(first + 1, indices.end(), *repeat))}};
  }
  const auto gap = std::ranges::adjacent_find(sorted, [](int64_t a, int64_t b) { return b > a + 1; });
  if (gap != sorted.end()) report.first_gap = *gap + 1;
  report.distinct = std::unique(sorted.begin(), sorted.end()) - sorted.begin();
}

bool is_whole(const IndexReport& report) { return report.examined == report.access.grid; }
int64_t gaps_of(const IndexReport& report) { return report.most - report.least + 1 - report.distinct; }

}  // namespace

IndexReport report_index(const IndexedAccess& access) {
  IndexReport report{.access = access, .examined = corner_to_examine(access)};
  const std::vector<int64_t> indices = all_indices(access, report.examined);
  report.threads = std::ssize(indices);
  report.first_warp.assign(indices.begin(), indices.begin() + std::min<int64_t>(kWarp, volume(access.block)));
  count_requests(indices, report);
  find_collisions_and_gaps(indices, report);
  return report;
}

std::string to_text(const IndexReport& report) {
  constexpr size_t kShownLanes = 16;
  const size_t rank = rank_of(report.access);
  const auto extents = [&](const Triple& triple) {
    return fmt::format("{}", fmt::join(std::span(triple).first(rank), "x"));
  };
  std::string threads =
      fmt::format("{}, in {} {} of {}", report.threads, extents(report.examined),
                  volume(report.examined) == 1 ? "block" : "blocks", extents(report.access.block));
  if (!is_whole(report))
    threads += fmt::format(": only a corner of the {} grid", extents(report.access.grid));
  const bool fits_int = report.least >= INT32_MIN && report.most <= INT32_MAX;
  const auto shown = std::span(report.first_warp).first(std::min(kShownLanes, report.first_warp.size()));

  std::string collisions = "none";
  if (report.collision) {
    const auto& [index, places] = *report.collision;
    collisions =
        fmt::format("{}; the first: {} and {} both take element {}", report.threads - report.distinct,
                    places[0].describe(rank), places[1].describe(rank), index);
  }
  std::string gaps = "none";
  if (report.first_gap) {
    gaps = is_whole(report)
               ? fmt::format("{}; the first: no thread takes element {}", gaps_of(report), *report.first_gap)
               : "not known from a corner";
  }
  const double conflicts =
      static_cast<double>(report.shared.conflicts) / static_cast<double>(report.shared.requests);
  return in_columns({{"Threads", threads},
                     {"Elements", fmt::format("{} to {}, of {}{}", report.least, report.most,
                                              counted(report.access.bytes, "byte"),
                                              fits_int ? "" : "; an int is too small")},
                     {"First warp", fmt::format("{}{}", fmt::join(shown, " "),
                                                shown.size() < report.first_warp.size() ? " ..." : "")},
                     {"Collisions", collisions},
                     {"Gaps", gaps},
                     {"Global memory", describe(report.global)},
                     {"Shared memory", fmt::format("bank conflicts per request {:.3g}", conflicts)}},
                    0);
}

std::string to_json(const IndexReport& report) {
  using Json = nlohmann::ordered_json;
  Json json{{"version", 1},
            {"threads", report.threads},
            {"examined_grid", report.examined},
            {"least", report.least},
            {"most", report.most},
            {"first_warp", report.first_warp},
            {"collisions", report.threads - report.distinct},
            {"first_collision", nullptr},
            {"gaps", is_whole(report) ? Json(gaps_of(report)) : Json()},
            {"first_gap", is_whole(report) && report.first_gap ? Json(*report.first_gap) : Json()},
            {"requests", report.global.requests},
            {"sectors", report.global.sectors},
            {"efficiency", report.global.efficiency()},
            {"bank_conflicts", report.shared.conflicts}};
  if (report.collision) {
    Json& first = json["first_collision"] = {{"element", report.collision->index}};
    for (const ThreadPlace& place : report.collision->threads)
      first["threads"].push_back({{"thread", place.thread}, {"block", place.block}});
  }
  return json.dump() + '\n';
}

}  // namespace heddle::explain
