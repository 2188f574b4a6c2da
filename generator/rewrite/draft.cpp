#include "generator/rewrite/draft.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::rewrite {
namespace {

/// Objects, and lists of them, take a line for each item as long as `levels` last.
std::string laid_out(const Json& value, const std::string& indent, int levels) {
  if (!value.is_structured() || value.empty()) return value.dump();
  const bool breaks = levels > 0 && std::ranges::any_of(value, &Json::is_object);
  const std::string gap = breaks ? "\n  " + indent : "";
  std::string text;
  for (const auto& item : value.items()) {
    text += text.empty() ? gap : breaks ? "," + gap : ", ";
    if (value.is_object()) text += Json(item.key()).dump() + ": ";
    text += laid_out(item.value(), indent + "  ", levels - 1);
  }
  if (breaks) text += "\n" + indent;
  return value.is_object() ? "{" + text + "}" : "[" + text + "]";
}

}  // namespace

Json json_of(const Size& size) { return size.is_constant() ? Json(size.constant()) : Json(size.spelling()); }

Json json_of(const Shape& shape) {
  Json extents = Json::array();
  for (const Size& extent : shape) extents.push_back(json_of(extent));
  return extents;
}

Json json_of(const Shape& shape, DType dtype) {
  return {{"shape", json_of(shape)}, {"dtype", name_of(dtype)}};
}

std::string to_text(const Json& document, int depth) { return laid_out(document, "", depth + 2) + "\n"; }

std::string Draft::claim(const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; !taken_.insert(name).second; ++number) name = fmt::format("{}_{}", wanted, number);
  return name;
}

std::string Draft::add(const std::string& from, Json op, std::set<std::string> reads, std::string_view stem) {
  if (!op.contains("as")) op["as"] = claim(fmt::format("{}{}", stem, entries_.size() + 1));
  const Json names = op["as"].is_array() ? op["as"] : Json::array({op["as"]});
  entries_.push_back({std::move(op), from, std::move(reads), names.get<std::vector<std::string>>()});
  return entries_.back().names.front();
}

void Draft::publish(const std::string& value, const std::string& name, DType dtype) {
  results_.push_back(name);
  const auto maker =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.op["as"] == value; });
  const auto reads_it = [&](const Entry& entry) {
    return entry.from == value || entry.reads.contains(value);
  };
  if (maker == entries_.end() || std::ranges::count(results_, value) > 0 ||
      std::ranges::any_of(entries_, reads_it)) {
    add(value, {{"op", "cast"}, {"dtype", name_of(dtype)}, {"as", name}});
    return;
  }
  maker->op["as"] = name;
  maker->names = {name};
}

void Draft::collect(const std::string& name, std::vector<const Entry*>& kept,
                    std::set<std::string>& seen) const {
  if (!seen.insert(name).second) return;
  const auto maker = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return std::ranges::count(entry.names, name) > 0; });
  if (maker == entries_.end()) return;
  seen.insert(maker->names.begin(), maker->names.end());
  for (const std::string& other : maker->reads) collect(other, kept, seen);
  collect(maker->from, kept, seen);
  kept.push_back(&*maker);
}

Draft::Finished Draft::finish(bool names_results) const {
  Finished finished{Json::array(), {}};
  std::vector<const Entry*> kept;
  for (const std::string& result : results_) collect(result, kept, finished.reads);

  const auto follows = [&](size_t k) {
    return kept[k]->from == (k == 0 ? "input" : kept[k - 1]->names.front());
  };
  std::set<std::string> named;
  if (names_results) named.insert(results_.begin(), results_.end());
  for (size_t k = 0; k < kept.size(); ++k) {
    if (!follows(k)) named.insert(kept[k]->from);
    named.insert(kept[k]->reads.begin(), kept[k]->reads.end());
  }
  for (size_t k = 0; k < kept.size(); ++k) {
    Json op{{"op", kept[k]->op["op"]}};
    if (!follows(k)) op["from"] = kept[k]->from;
    op.update(kept[k]->op);
    if (op["as"].is_string() && !named.contains(kept[k]->names.front())) op.erase("as");
    finished.ops.push_back(std::move(op));
  }
  return finished;
}

}  // namespace heddle::rewrite
