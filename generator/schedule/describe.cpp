#include "generator/schedule/describe.hpp"

#include "generator/tile/geometry.hpp"

#include <algorithm>

namespace heddle {
namespace {

constexpr std::array kPortNames{"load", "store"};
constexpr std::array kTwiddleNames{"table", "products", "polynomials"};

/// Sets a field to the names of the ports that have some property, unless none has.
void list_ports(Answer& answer, const std::string& field, size_t ports,
                const std::function<bool(PortId)>& has) {
  Answer::List names;
  for (PortId port = 0; port < ports; ++port) {
    if (has(port))
      names.push_back({port < kPortNames.size() ? kPortNames[port] : "port " + std::to_string(port)});
  }
  if (!names.empty()) answer.fields[field] = {std::move(names)};
}

Answer describe_tiles(const std::string& kind, const TileSchedule& schedule) {
  Answer answer{kind};
  const Tiling& tiling = schedule.tiling;
  answer.fields["tile"] = list_of(tiling.tile.empty() ? std::vector<int64_t>{1} : tiling.tile);
  answer.fields["threads"] = {schedule.team.threads};
  answer.flag("rows_joined", is_uneven(tiling.dimensions));
  if (schedule.team.blocks > 1) answer.fields["blocks"] = {schedule.team.blocks};
  if (tiling.grid_order == kLoad) answer.fields["grid_along"] = {"source"};
  if (tiling.parts.is_constant() && tiling.parts != 1) answer.figures["parts"] = tiling.parts.constant();
  answer.flag("prefetch", schedule.prefetch_distance > 0);
  if (schedule.prefetch_distance > 0) answer.figures["prefetch_tiles"] = schedule.prefetch_distance;
  list_ports(answer, "streaming", schedule.hints.size(),
             [&](size_t port) { return schedule.hints[port] == ir::CacheHint::streaming; });
  return answer;
}

/// Gives the radix that a pass takes of each line.
Answer::Value describe_pass(const Cascade& cascade, int pass) {
  std::vector<int64_t> radices;
  for (const Factor& factor : cascade.factors) {
    if (factor.pass == Factor::kNoPass || factor.output_weight != 1) continue;
    const auto own = std::ranges::find_if(cascade.factors, [&](const Factor& other) {
      return other.dimension == factor.dimension && other.pass == pass;
    });
    radices.push_back(own == cascade.factors.end() ? 1 : own->radix);
  }
  return list_of(radices);
}

void add_radices(Answer& answer, const std::vector<Cascade>& cascades) {
  Answer::List radices;
  Answer::List crossings;
  int64_t number = 0;
  for (const Cascade& cascade : cascades) {
    Answer::List passes;
    for (int pass = 0; pass < std::ssize(cascade.passes); ++pass, ++number) {
      passes.push_back(describe_pass(cascade, pass));
      if (pass > 0 && cascade.passes[pass].rank_digits() != cascade.passes[pass - 1].rank_digits())
        crossings.push_back({number});
    }
    radices.push_back({std::move(passes)});
  }
  answer.fields["radices"] = {std::move(radices)};
  if (!crossings.empty()) answer.fields["crossings"] = {std::move(crossings)};
}

Answer describe_kind(const PatchSchedule& schedule) {
  Answer answer = describe_tiles("patch", schedule);
  const Distribution& load = schedule.distributions[kLoad];
  const Distribution& store = schedule.distributions[kStore];
  if (schedule.exchange_digits.empty()) {
    std::vector<int> dimensions;
    for (const Digit& digit : load.digits) dimensions.push_back(digit.axis);
    answer.fields["runs"] = list_of(std::array{load.run});
    answer.fields["order"] = list_of(dimensions);
  } else {
    answer.fields["runs"] = list_of(std::array{load.run, store.run});
    answer.flag("shuffles", schedule.by_shuffles);
  }
  return answer;
}

Answer describe_kind(const RowSchedule& schedule) {
  Answer answer = describe_tiles("rows", schedule);
  const Distribution& load = schedule.distributions[kLoad];
  const Distribution& store = schedule.distributions[kStore];
  answer.fields["row_runs"] = list_of(std::array{load.run, store.run});
  answer.flag("whole_sectors", !schedule.tiling.margin.empty());
  answer.flag("by_sectors", schedule.tiling.margin.empty() && schedule.skew[kStore] > store.run);
  answer.flag("gaps", schedule.spaced);
  return answer;
}

Answer describe_kind(const ElasticSchedule& schedule) {
  Answer answer{"elastic"};
  answer.fields["elastic_kib"] = {schedule.shared_bytes / 1024};
  answer.fields["threads"] = {schedule.team.threads};
  answer.fields["row_bytes"] = {schedule.row_bytes};
  return answer;
}

Answer describe_kind(const ReductionSchedule& schedule) {
  Answer answer = describe_tiles("reduction", schedule);
  if (volume(schedule.spreading.patch) > 1) answer.fields["patch"] = list_of(schedule.spreading.patch);
  if (schedule.spreading.row_threads < schedule.team.threads)
    answer.fields["row_threads"] = {schedule.spreading.row_threads};
  answer.flag("halo", schedule.halo == kLoad);
  answer.flag("factor_halo", schedule.halo > kLoad);
  list_ports(answer, "staged", schedule.staged.size(), [&](size_t port) { return schedule.staged[port]; });
  return answer;
}

Answer describe_kind(const TransformSchedule& schedule) {
  Answer answer = describe_tiles("transform", schedule);
  add_radices(answer, schedule.cascades);
  answer.fields["twiddles"] = {kTwiddleNames.at(static_cast<size_t>(schedule.twiddles))};
  list_ports(answer, "staged", schedule.staged.size(), [&](size_t port) { return schedule.staged[port]; });
  answer.figures["resident"] = schedule.min_resident_blocks;
  answer.figures["shared_kib"] = schedule.shared_bytes / 1024;
  return answer;
}

}  // namespace

Answer answer_of(const Schedule& schedule) {
  return std::visit([](const auto& kind) { return describe_kind(kind); }, schedule);
}

Answer answer_of(const std::optional<Relay>& relay) {
  if (!relay) return {"apart"};
  Answer answer{"relay", {}, {{"lag", relay->schedule.lag}}};
  if (relay->schedule.ring > 0) answer.fields["ring"] = {relay->schedule.ring};
  answer.flag("no_ring", relay->schedule.ring == 0);
  for (const ScheduledKernel& own : relay->kernels) answer.parts.push_back(answer_of(own.schedule));
  return answer;
}

}  // namespace heddle
