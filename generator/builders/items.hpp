// Lists of items, taken apart and put together.
#pragma once

#include "generator/builders/element.hpp"

namespace heddle {

std::vector<Site> sites_of(const std::vector<Item>& items);
std::vector<Element> values_of(const std::vector<Item>& items);
std::vector<Item> make_items(const std::vector<Site>& sites, const std::vector<Element>& values);

}  // namespace heddle
