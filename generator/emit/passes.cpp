// A transform of length R1 * R2 * ... takes its most significant digit first. A pass multiplies input r of
// each butterfly by w^(r * k), where k is the part of the frequency that earlier passes have settled, and
// leaves the digit where it is with its weight reversed. The last digit thus ends as the most significant,
// just where an inverse transform with the radices in reverse wants it: the two then meet with no exchange.
#include "generator/emit/passes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "generator/builders/items.hpp"
#include "generator/layout/division.hpp"
#include "generator/tile/placement.hpp"

namespace heddle {
namespace {

using TransformKind = Step::Transform::Kind;

/// Items that differ only along `axis`, in order of appearance.
std::vector<std::vector<const Item*>> lines_along(int axis, const std::vector<Item>& items) {
  std::vector<std::vector<const Item*>> lines;
  std::unordered_map<uint64_t, size_t> numbers;
  for (const Item& item : items) {
    uint64_t key = 0;
    for (int other = 0; other < std::ssize(item.site.at); ++other) {
      if (other != axis) key = mix_hash(key, item.site.at[other].hash());
    }
    const size_t number = numbers.emplace(key, lines.size()).first->second;
    if (number == lines.size()) lines.emplace_back();
    lines[number].push_back(&item);
  }
  return lines;
}

}  // namespace

std::optional<SharedLayout> PassLayout::by_factors_of(const Cascade& next) const {
  if (!layout || cascade == &next) return layout;
  const std::optional<std::vector<int>> mirrors = mirror_factors(*cascade, next);
  if (!mirrors) return std::nullopt;
  SharedLayout renamed = *layout;
  for (Digit& digit : renamed.digits) digit.axis = (*mirrors)[digit.axis];
  return renamed;
}

PassBuilder::PassBuilder(KernelBuilder& kernel, Exchanger& exchanger, const Cascade& cascade, Steps steps,
                         size_t dimensions, TwiddleSource twiddles)
    : kernel_(kernel),
      exchanger_(exchanger),
      cascade_(cascade),
      steps_(steps),
      dimensions_(dimensions),
      twiddles_(twiddles),
      dtype_(complex_of(component_of(steps[cascade.result].dtype))) {}

const Step::Transform& PassBuilder::transform_of(const Factor& factor) const {
  return *steps_[factor.step].as<Step::Transform>();
}

std::vector<Site> PassBuilder::pass_sites(size_t pass) const {
  return cascade_.passes[pass].sites(kernel_.team(), cascade_.factors.size());
}

std::vector<Digit> PassBuilder::factors_as_digits(bool at_output) const {
  std::vector<Digit> digits;
  for (const Factor& factor : cascade_.factors) {
    digits.push_back(
        {factor.dimension, factor.radix, at_output ? factor.output_weight : factor.input_weight});
  }
  return digits;
}

const Factor* PassBuilder::halved_factor(TransformKind kind) const {
  const auto halved = std::ranges::find_if(cascade_.factors, &Factor::halved);
  return halved != cascade_.factors.end() && transform_of(*halved).kind == kind ? &*halved : nullptr;
}

FoldedBin PassBuilder::bin_of(const Factor& halved, const Coordinates& digits, bool at_output) const {
  Index k2;
  for (size_t f = 0; f < digits.size(); ++f) {
    const Factor& factor = cascade_.factors[f];
    if (factor.dimension != halved.dimension || factor.halved) continue;
    k2 = k2 + digits[f] * ((at_output ? factor.output_weight : factor.input_weight) / halved.radix);
  }
  return {digits[&halved - cascade_.factors.data()], recombine(k2), halved.radix,
          transform_of(halved).length};
}

std::vector<Site> PassBuilder::input_sites() const {
  std::vector<Site> sites = pass_sites(0);
  const std::vector<Digit> digits = factors_as_digits(false);
  const Factor* halved = halved_factor(TransformKind::to_real);
  for (Site& site : sites) {
    Coordinates at = join_digits(digits, site.at, dimensions_);
    if (halved) at[halved->dimension] = bin_of(*halved, site.at, false).position();
    site.at = std::move(at);
  }
  return sites;
}

std::vector<Site> PassBuilder::output_sites() const {
  std::vector<Site> sites = pass_sites(cascade_.passes.size() - 1);
  for (Site& site : sites) site.at = join_digits(factors_as_digits(true), site.at, dimensions_);
  return sites;
}

ExchangeSpace PassBuilder::space_before(size_t pass, DType dtype) const {
  const Distribution& reader = cascade_.passes[pass];
  // The reader's digits, in the order in which some pass spreads them over its threads or its registers.
  const auto ordered_as = [&](size_t model, bool registers_first) {
    const Distribution& other = cascade_.passes[model];
    std::vector<Digit> digits = reader.thread_digits();
    std::ranges::stable_sort(digits, {}, [&](const Digit& digit) {
      const auto place =
          std::ranges::find(other.order, digit.axis, [&](int d) { return other.digits[d].axis; });
      const bool in_registers = cascade_.factors[digit.axis].pass == static_cast<int>(model);
      return std::pair(in_registers != registers_first, place);
    });
    return digits;
  };
  const size_t writer = pass == 0 ? 0 : pass - 1;
  ExchangeSpace space{dtype, {ordered_as(writer, false)}, reader.rank_digits()};
  // Between blocks, only long contiguous writes are fast.
  if (space.rank_digits != cascade_.passes[writer].rank_digits()) return space;
  for (auto order : {ordered_as(pass, false), ordered_as(pass, true), ordered_as(writer, true)}) {
    if (std::ranges::find(space.orders, order) == space.orders.end())
      space.orders.push_back(std::move(order));
  }
  return space;
}

std::vector<Element> PassBuilder::fetch_by_digits(std::vector<Item> held, DType dtype) {
  const std::vector<Digit> digits = factors_as_digits(false);
  for (Item& item : held) item.site.at = split_digits(digits, item.site.at);
  return exchanger_.exchange(space_before(0, dtype), held, pass_sites(0));
}

std::vector<Element> PassBuilder::hand_over(std::vector<Item> held, std::vector<Site> wanted, DType dtype) {
  const std::vector<Digit> digits = factors_as_digits(true);
  for (Item& item : held) item.site.at = split_digits(digits, item.site.at);
  for (Site& site : wanted) site.at = split_digits(digits, site.at);
  const Distribution& last = cascade_.passes.back();
  ExchangeSpace space{dtype, {last.thread_digits()}, last.rank_digits()};
  std::ranges::stable_sort(space.orders.front(), {}, [&](const Digit& digit) {
    return cascade_.factors[digit.axis].pass != Factor::kNoPass;
  });
  return exchanger_.exchange(space, held, wanted);
}

std::vector<Item> PassBuilder::butterflies_along(int axis, const std::vector<Item>& items) {
  const Factor& factor = cascade_.factors[axis];
  const Step::Transform& transform = transform_of(factor);
  const bool inverse = cascade_.role == Cascade::Role::plain ? transform.inverse
                                                             : cascade_.role == Cascade::Role::rader_inverse;
  const long double scale =
      factor.input_weight == 1 && cascade_.role == Cascade::Role::plain ? transform.scale : 1;
  const bool to_real = factor.halved && transform.kind == TransformKind::to_real;
  TwiddledButterfly butterfly(kernel_, {factor.radix, twiddles_, to_real}, factor.output_weight, dtype_,
                              inverse, scale);

  std::vector<Item> results;
  for (const std::vector<const Item*>& line : lines_along(axis, items)) {
    std::vector<Element> values(line.size());
    for (const Item* item : line) values[item->site.at[axis].constant()] = item->value;
    Site site = line.front()->site;
    Index settled;
    for (size_t f = 0; f < cascade_.factors.size(); ++f) {
      const Factor& earlier = cascade_.factors[f];
      if (earlier.dimension == factor.dimension && earlier.pass < factor.pass)
        settled = settled + site.at[f] * earlier.output_weight;
    }
    values = butterfly(std::move(values), recombine(settled), site.live);
    if (factor.halved && !to_real) values.resize(factor.radix / 2 + 1);
    for (int64_t k = 0; k < std::ssize(values); ++k) {
      site.at[axis] = k;
      results.push_back({site, values[k], {}});
    }
  }
  return results;
}

std::vector<Item> PassBuilder::begin(const std::vector<Element>& values) {
  std::vector<Item> items = make_items(pass_sites(0), values);
  if (const Factor* halved = halved_factor(TransformKind::to_real)) {
    for (Item& item : items)
      item.value = unfold_bin(kernel_, bin_of(*halved, item.site.at, false), item.value);
  }
  return items;
}

std::vector<Item> PassBuilder::exchange(size_t pass, const std::vector<Item>& items, PassLayout& latest) {
  kernel_.ir().comment("Exchange.");
  ExchangeSpace space = space_before(pass, dtype_);
  space.previous = latest.by_factors_of(cascade_);
  for (size_t later = pass + 1; latest.looks_ahead && later < cascade_.passes.size() &&
                                cascade_.passes[later].rank_digits() == space.rank_digits;
       ++later)
    space.later.push_back(pass_sites(later));
  const std::vector<Site> sites = pass_sites(pass);
  const std::vector<Element> values = exchanger_.exchange(space, items, sites);
  latest.cascade = &cascade_;
  latest.layout = exchanger_.last_layout();
  return make_items(sites, values);
}

std::vector<Item> PassBuilder::butterflies(size_t pass, std::vector<Item> items) {
  if (pass + 1 < cascade_.passes.size() &&
      cascade_.passes[pass].rank_digits() != cascade_.passes[pass + 1].rank_digits())
    exchanger_.release_to_cluster();
  for (int f = 0; f < std::ssize(cascade_.factors); ++f) {
    const Factor& factor = cascade_.factors[f];
    if (factor.pass != static_cast<int>(pass)) continue;
    kernel_.ir().comment(fmt::format("Pass {} of {}: radix {} of the length {}.", pass + 1,
                                     cascade_.passes.size(), factor.radix, transform_of(factor).length));
    items = butterflies_along(f, items);
  }
  kernel_.forget_tables();
  return items;
}

std::vector<Item> PassBuilder::end(std::vector<Item> items) {
  const std::vector<Digit> digits = factors_as_digits(true);
  const Factor* halved = halved_factor(TransformKind::from_real);
  for (Item& item : items) {
    Coordinates at = join_digits(digits, item.site.at, dimensions_);
    if (halved) {
      const FoldedBin bin = bin_of(*halved, item.site.at, true);
      at[halved->dimension] = bin.position();
      item.value = fold_bin(kernel_, bin, item.value);
      item.unique = bin.unique();
    }
    item.site.at = std::move(at);
  }
  return items;
}

}  // namespace heddle
