// The schedules that tuning found, as users keep them. docs/tuning.md defines the format.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "generator/choice/answer.hpp"
#include "generator/recipe.hpp"

namespace heddle::tuning {

struct Entry {
  // The key.
  std::string spec;    ///< JSON, with fixed sizes filled in.
  std::string device;  ///< Its name, as the driver gives it.
  Variant variant = Variant::fast;

  int arch = 0;
  std::vector<Answer> answers;
  // What was measured.
  SizeValues sizes;
  double ms = 0;
  double default_ms = 0;
};

class TuningFile {
 public:
  /// Migrates an earlier version. Throws `invalid_argument` if the text is damaged, or of a later version.
  static TuningFile parse(std::string_view text);
  /// Equal contents give equal text, with one line for each entry.
  [[nodiscard]] std::string to_text() const;

  /// Replaces any entry with the same key.
  void add(Entry entry);
  void merge(const TuningFile& newer);

  /// Null if there is none. An empty `device` stands for any of that architecture.
  [[nodiscard]] const Entry* find(const std::string& canonical_spec, Variant variant, int arch,
                                  const std::string& device) const;
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// Why the specs of some entries no longer parse. They are kept, and match nothing.
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

 private:
  std::vector<Entry> entries_;  ///< Sorted by key.
  std::vector<std::string> notices_;
};

}  // namespace heddle::tuning
