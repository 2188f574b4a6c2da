#include "generator/choice/answer.hpp"

#include <algorithm>
#include <cmath>

namespace heddle {
namespace {

bool decides_alike(const Answer& a, const Answer& b) {
  return a.kind == b.kind && a.fields == b.fields && std::ranges::equal(a.parts, b.parts, decides_alike);
}

/// The sum of the relative differences between the figures of two answers that decide alike.
double figures_apart(const Answer& a, const Answer& b) {
  double sum = 0;
  for (const auto& [name, figure] : a.figures) {
    const auto other = b.figures.find(name);
    if (other == b.figures.end() || other->second == figure) continue;
    const auto x = static_cast<double>(figure);
    const auto y = static_cast<double>(other->second);
    sum += std::abs(x - y) / (std::abs(x) + std::abs(y));
  }
  for (size_t i = 0; i < a.parts.size(); ++i) sum += figures_apart(a.parts[i], b.parts[i]);
  return sum;
}

}  // namespace

bool Answer::Value::operator==(const Value& other) const { return held == other.held; }

bool Answer::operator==(const Answer& other) const {
  return kind == other.kind && figures == other.figures && fields == other.fields && parts == other.parts;
}

void Answer::flag(const std::string& name, bool is_on) {
  if (is_on) fields[name] = {true};
}

std::optional<size_t> find_answer(const Answer& wanted, std::span<const Answer> candidates) {
  std::optional<size_t> nearest;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (wanted.kind == kLineKind && to_string(wanted) == to_string(candidates[i])) return i;
    if (!decides_alike(wanted, candidates[i])) continue;
    if (!nearest || figures_apart(wanted, candidates[i]) < figures_apart(wanted, candidates[*nearest]))
      nearest = i;
  }
  return nearest;
}

}  // namespace heddle
