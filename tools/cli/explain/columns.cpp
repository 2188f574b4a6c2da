#include "tools/cli/explain/columns.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::explain {

std::string in_columns(const Rows& rows, int indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t k = 0; k + 1 < row.size(); ++k) widths[k] = std::max(widths[k], row[k].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent, ' ');
    for (size_t k = 0; k < row.size(); ++k) line += fmt::format("{:<{}}", row[k], widths[k] + 2);
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string describe(const sim::GlobalTraffic& traffic) {
  return fmt::format("{:.3g}% sector efficiency, sectors per request {:.3g}", 100 * traffic.efficiency(),
                     static_cast<double>(traffic.sectors) / static_cast<double>(traffic.requests));
}

}  // namespace heddle::explain
