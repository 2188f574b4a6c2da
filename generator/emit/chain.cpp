#include "generator/emit/chain.hpp"

#include <algorithm>

#include "generator/builders/dead_slots.hpp"
#include "generator/builders/half_spectrum.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/emit/pointwise.hpp"
#include "generator/layout/division.hpp"

namespace heddle {
namespace {

FoldedBin bin_at(const Step::Fold& fold, const Coordinates& at) {
  return {at[fold.axis + 1], at[fold.axis], fold.radix, fold.length};
}

Coordinates folded(const Step::Fold& fold, Coordinates at) {
  at[fold.axis] = bin_at(fold, at).position();
  at.erase(at.begin() + fold.axis + 1);
  return at;
}

/// Where an element of a step's result comes from; for a pair of reals, where the first does.
Site step_back(const Step& step, Site site) {
  if (site.live.is_never()) return {Coordinates(step.from.size()), site.live};
  if (const auto* view = step.as<View>()) {
    Site source = source_of(*view, site.at);
    return {std::move(source.at), site.live && source.live};
  }
  if (const auto* unfold = step.as<Step::Unfold>()) site.at = folded(*unfold, site.at);
  site.at.resize(step.from.size());
  return site;
}

/// Where an element goes; for a complex one that is taken apart, where its real part does.
Site step_forward(const Step& step, Site site) {
  if (site.live.is_never()) return {Coordinates(step.to.size()), site.live};
  if (const auto* view = step.as<View>()) {
    Site destination = destination_of(*view, site.at);
    return {std::move(destination.at), site.live && destination.live};
  }
  if (const auto* fold = step.as<Step::Fold>()) site.at = folded(*fold, site.at);
  site.at.resize(step.to.size());
  return site;
}

const View::Pad* constant_pad(const Step& step) {
  const auto* view = step.as<View>();
  const auto* pad = view ? std::get_if<View::Pad>(&view->action) : nullptr;
  return pad && pad->mode == spec::PadMode::constant ? pad : nullptr;
}

void fill_padding(KernelBuilder& kernel, const Step& step, const std::vector<Site>& sites,
                  std::vector<Element>& values) {
  const Element fill = element_from_bits(kernel.ir(), step.to_dtype, constant_pad(step)->value_bits);
  for (size_t i = 0; i < sites.size(); ++i)
    values[i] = fill_outside(kernel, source_of(*step.as<View>(), sites[i].at).live, values[i], fill);
}

/// Pulls a site once, though it is listed several times in a row.
std::vector<Element> pull_distinct(KernelBuilder& kernel, Steps steps, const std::vector<Site>& sites,
                                   const Fetch& fetch) {
  std::vector<Site> distinct;
  std::vector<size_t> numbers;
  for (const Site& site : sites) {
    // The two parts of an element are asked for one after the other.
    if (distinct.empty() || distinct.back().at != site.at || distinct.back().live != site.live)
      distinct.push_back(site);
    numbers.push_back(distinct.size() - 1);
  }
  const std::vector<Element> pulled = pull(kernel, steps, distinct, fetch);
  std::vector<Element> values;
  for (const size_t number : numbers) values.push_back(pulled[number]);
  return values;
}

}  // namespace

std::vector<Element> pull(KernelBuilder& kernel, Steps steps, const std::vector<Site>& sites,
                          const Fetch& fetch) {
  if (steps.empty()) return fetch(sites);
  const Step& step = steps.back();
  std::vector<Site> sources;
  for (const Site& site : sites) {
    sources.push_back(step_back(step, site));
    if (!step.as<Step::AsComplex>()) continue;
    sources.push_back(sources.back());
    sources.back().at.back() = 1;
  }
  std::vector<Element> values =
      (step.as<Step::AsReal>() ? pull_distinct : pull)(kernel, steps.first(steps.size() - 1), sources, fetch);

  if (is_pointwise(step)) apply_pointwise(kernel, step, sites, values);
  if (constant_pad(step)) fill_padding(kernel, step, sites, values);
  for (size_t i = 0; i < sites.size(); ++i) {
    if (step.as<Step::AsComplex>()) {
      values[i] = {values[2 * i].re, values[2 * i + 1].re};
    } else if (step.as<Step::AsReal>()) {
      values[i] = {select(emit(kernel, Condition::less(sites[i].at.back(), 1)), values[i].re, values[i].im)};
    } else if (const auto* unfold = step.as<Step::Unfold>()) {
      values[i] = bin_at(*unfold, sites[i].at).unfold(kernel, values[i]);
    }
  }
  values.resize(sites.size());
  return values;
}

std::vector<Item> push(KernelBuilder& kernel, Steps steps, std::vector<Item> items) {
  for (const Step& step : steps) {
    std::vector<Element> values = values_of(items);
    if (is_pointwise(step)) apply_pointwise(kernel, step, sites_of(items), values);
    std::vector<Item> moved;
    for (size_t i = 0; i < items.size(); ++i) {
      Item item{step_forward(step, items[i].site), values[i], items[i].unique};
      if (item.site.live != items[i].site.live) item.value = confine(kernel, item.site.live, item.value);
      if (const auto* fold = step.as<Step::Fold>()) {
        const FoldedBin bin = bin_at(*fold, items[i].site.at);
        item.value = bin.fold(kernel, item.value);
        item.unique = item.unique && bin.unique();
      } else if (step.as<Step::AsReal>()) {
        moved.push_back({item.site, {item.value.re}, item.unique});
        item.site.at.back() = 1;
        item.value = {item.value.im};
      }
      moved.push_back(std::move(item));
    }
    items = std::move(moved);
  }
  return items;
}

std::vector<Element> load_through(KernelBuilder& kernel, const KernelPlan& plan,
                                  const std::vector<Site>& sites, ir::CacheHint hint) {
  kernel.record({.kind = Stage::Kind::load, .taken = sites});
  return pull(kernel, plan.load_steps(), sites, [&](const std::vector<Site>& sources) {
    return load_array(kernel, plan.source, sources, hint);
  });
}

void store_through(KernelBuilder& kernel, const KernelPlan& plan, std::vector<Item> items,
                   ir::CacheHint hint) {
  kernel.record({.kind = Stage::Kind::store, .given = sites_of(items)});
  store_array(kernel, plan.destination, push(kernel, plan.store_steps(), std::move(items)), hint);
}

Trace trace(const KernelPlan& plan, Side side, const Coordinates& at) {
  Site site{at, {}};
  Index part;
  if (side == kStore) {
    for (const Step& step : plan.store_steps()) site = step_forward(step, site);
  } else {
    for (size_t i = plan.load_end; i-- > 0;) {
      const Step& step = plan.steps[i];
      const Index chosen = step.as<Step::AsReal>() ? site.at.back() : Index();
      site = step_back(step, site);
      if (step.as<Step::AsComplex>()) site.at.back() = part;
      if (step.as<Step::AsReal>() || step.as<Step::AsComplex>()) part = chosen;
    }
  }
  const Array& array = side == kLoad ? plan.source : plan.destination;
  const int bytes = array.contiguous_bytes();
  const Index offset = array.offset_of(site.at) * bytes + (array.planar ? Index() : part * (bytes / 2));
  return {site, recombine(offset)};
}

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
