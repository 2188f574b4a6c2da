#include "runtime/tuning/tuning_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "generator/choice/answer_json.hpp"
#include "generator/spec/parse.hpp"
#include "generator/support/check.hpp"

namespace heddle::tuning {
namespace {

using Json = nlohmann::ordered_json;

/// Version 1 differs only in that its answers are lines, which any version may have.
constexpr int kVersion = 2;
constexpr std::string_view kFormat = "heddle-tuning";
constexpr int kDeepestNesting = 80;

auto key_of(const Entry& entry) { return std::tie(entry.spec, entry.device, entry.variant); }

Entry parse_entry(const Json& json) {
  const std::string variant = json.value("variant", "fast");
  if (variant != "fast" && variant != "generic") refuse(fmt::format("'{}' is no variant", variant));
  return {.spec = json.at("spec").dump(),
          .device = json.at("device"),
          .variant = variant == "fast" ? Variant::fast : Variant::generic,
          .arch = json.at("arch"),
          .answers = json.at("answers").get<std::vector<Answer>>(),
          .sizes = json.value("sizes", SizeValues()),
          .ms = json.value("ms", 0.0),
          .default_ms = json.value("default_ms", 0.0)};
}

Json to_json(const Entry& entry) {
  return {{"spec", Json::parse(entry.spec)},
          {"device", entry.device},
          {"variant", entry.variant == Variant::fast ? "fast" : "generic"},
          {"arch", entry.arch},
          {"answers", entry.answers},
          {"sizes", entry.sizes},
          {"ms", entry.ms},
          {"default_ms", entry.default_ms}};
}

}  // namespace

TuningFile TuningFile::parse(std::string_view text) {
  try {
    const Json json = Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
      if (depth > kDeepestNesting) refuse("it is nested too deeply to be a tuning file");
      return true;
    });
    if (!json.is_object() || json.value("format", "") != kFormat) refuse("it is no tuning file");
    if (const int version = json.at("version"); version > kVersion) {
      refuse(fmt::format("it has version {}, and this Heddle reads up to version {}", version, kVersion));
    }
    TuningFile file;
    for (const Json& entry : json.at("entries")) file.add(parse_entry(entry));
    return file;
  } catch (const Json::exception& error) {
    refuse(fmt::format("it is damaged: {}", error.what()));
  }
}

std::string TuningFile::to_text() const {
  std::string text = fmt::format(R"({{"format": "{}", "version": {}, "entries": [)", kFormat, kVersion);
  for (const Entry& entry : entries_)
    text += (&entry == entries_.data() ? "\n" : ",\n") + to_json(entry).dump();
  return text + "\n]}\n";
}

void TuningFile::add(Entry entry) {
  try {
    // The canonical form may change between releases, so it is made afresh.
    entry.spec = spec::parse(entry.spec).canonical;
  } catch (const Error& error) {
    notices_.emplace_back(error.what());
  }
  const auto place = std::partition_point(entries_.begin(), entries_.end(),
                                          [&](const Entry& other) { return key_of(other) < key_of(entry); });
  if (place != entries_.end() && key_of(*place) == key_of(entry)) {
    *place = std::move(entry);
  } else {
    entries_.insert(place, std::move(entry));
  }
}

void TuningFile::merge(const TuningFile& newer) {
  for (const Entry& entry : newer.entries_) add(entry);
}

const Entry* TuningFile::find(const std::string& canonical_spec, Variant variant, int arch,
                              const std::string& device) const {
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) {
    return entry.spec == canonical_spec && entry.variant == variant && entry.arch == arch &&
           (device.empty() || entry.device == device);
  });
  return found == entries_.end() ? nullptr : &*found;
}

}  // namespace heddle::tuning
