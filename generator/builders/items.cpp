#include "generator/builders/items.hpp"

namespace heddle {

std::vector<Site> sites_of(const std::vector<Item>& items) {
  std::vector<Site> sites;
  for (const Item& item : items) sites.push_back(item.site);
  return sites;
}

std::vector<Element> values_of(const std::vector<Item>& items) {
  std::vector<Element> values;
  for (const Item& item : items) values.push_back(item.value);
  return values;
}

std::vector<Item> make_items(const std::vector<Site>& sites, const std::vector<Element>& values) {
  std::vector<Item> items;
  for (size_t i = 0; i < sites.size(); ++i) items.push_back({sites[i], values[i], {}});
  return items;
}

}  // namespace heddle
