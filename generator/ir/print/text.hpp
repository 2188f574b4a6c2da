// Turning text that may come from users into comments and identifiers, and filling the skeletons with it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::ir::print {

inline constexpr int kColumns = 110;

/// `//` lines, wrapped at spaces, that are a comment whatever `text` holds.
std::string comment(std::string_view text, int indent = 0);

/// Compact JSON as a comment, with a line for each top-level key and each op or row.
std::string json_comment(std::string_view json);

/// `head(items)`, on one line if it fits.
std::string signature(const std::string& head, const std::vector<std::string>& items);

/// The skeleton of that name in templates/, with each `@hole@` replaced.
std::string fill(std::string_view skeleton, const std::map<std::string_view, std::string>& holes);

/// Whether C++, CUDA or the printed code itself may have a use for this name.
bool is_reserved(std::string_view name);

/// Hands out the identifiers of one function.
class Names {
 public:
  /// A safe identifier close to `suggestion`, with a number if that is taken.
  std::string unique(std::string_view suggestion);
  /// `stem` and the next free number.
  std::string numbered(const std::string& stem);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> next_number_;
};

}  // namespace heddle::ir::print
