#include "tools/refit/feature_json.hpp"

#include <nlohmann/json.hpp>

#include "generator/spec/text.hpp"
#include "generator/support/check.hpp"

/// Converts a record to JSON and back. The binding does not compile unless every feature is listed.
#define HEDDLE_FEATURES(Record, ...)                      \
  NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, __VA_ARGS__) \
  inline void lists_every_feature(const Record& record) { \
    [[maybe_unused]] const auto& [__VA_ARGS__] = record;  \
  }

namespace heddle {

HEDDLE_FEATURES(TripFeatures::Cluster, blocks, scattered)
HEDDLE_FEATURES(TripFeatures::Tile, bytes, row_bytes, straddles, waste, prefetched, clusters)
HEDDLE_FEATURES(TripFeatures, capacity, splits, transposes, turns_back, spare_branches, components, reduces,
                is_crowded, is_relayed, rivals_cluster, is_double, is_real, has_several_axes, passes, bits,
                has_odd_radices, tiles)
HEDDLE_FEATURES(TripsFeatures, trips)

NLOHMANN_JSON_SERIALIZE_ENUM(PrimeFeatures::Method, {{PrimeFeatures::Method::butterflies, "butterflies"},
                                                     {PrimeFeatures::Method::rader, "rader"},
                                                     {PrimeFeatures::Method::bluestein, "bluestein"}})
HEDDLE_FEATURES(ButterflyFeatures, instructions, passes, has_odd_radices, has_large_radix)
HEDDLE_FEATURES(PrimeFeatures, method, real, butterflies, convolved_length, padded_length, room, small_radix,
                small_branches, small_butterflies, is_one_trip)

HEDDLE_FEATURES(PassFeatures::Line, instructions, twiddled)
HEDDLE_FEATURES(PassFeatures::End, row_bytes, is_ragged, loads)
HEDDLE_FEATURES(PassFeatures, points, imbalance, spare_branches, lines, ends)
HEDDLE_FEATURES(RadixFeatures, passes)

HEDDLE_FEATURES(Transfers, is_store, cached, bytes, overfetch, lines, row_bytes, wave_bytes, alignment,
                ragged, far_rows, tiles_apart)
HEDDLE_FEATURES(Work, threads, registers, spare_registers, shared_bytes, transfers, table_bytes, remote_bytes,
                instructions, wavefronts, barriers, deliveries, prefetched, prefetched_in_bands)
HEDDLE_FEATURES(LoneRowFeatures, applies, first_rounds, first_butterflies, stores_mirrored_bins, is_real)
HEDDLE_FEATURES(KernelFeatures, work, has_transforms, has_twiddle_table, has_several_cascades, has_one_axis,
                by_shuffles, cluster_blocks, turns, resident, available_registers, fill, lone_rows)

HEDDLE_FEATURES(RelayFeatures, cycles_apart, tile_bytes, resident, processor_shared_bytes, processors,
                lag_tiles, instructions, has_longest_ring)

namespace refit {
namespace {

template <size_t kFirst = 0>
FeatureRecord read_record(const std::string& model, const nlohmann::json& json) {
  if constexpr (kFirst == std::variant_size_v<FeatureRecord>) {
    refuse("there is no model called " + spec::quote(model));
  } else {
    using Record = std::variant_alternative_t<kFirst, FeatureRecord>;
    return model == Record::kModel ? json.get<Record>() : read_record<kFirst + 1>(model, json);
  }
}

}  // namespace

nlohmann::json features_to_json(const Features& features) {
  nlohmann::json json = nlohmann::json::object();
  for (const FeatureRecord& record : features.records)
    std::visit([&](const auto& held) { json[std::string(held.kModel)] = held; }, record);
  return json;
}

FeatureRecord record_from_json(const std::string& model, const nlohmann::json& json) {
  return read_record(model, json);
}

}  // namespace refit
}  // namespace heddle
