#include "generator/emit/rader.hpp"

#include <algorithm>

#include "generator/builders/dead_slots.hpp"

namespace heddle {
namespace {

using Order = std::shared_ptr<const std::vector<int32_t>>;

/// g^q, or g^-q.
Order generator_order(int64_t prime, bool descending) {
  const std::vector<int64_t> powers = generator_powers(prime);
  std::vector<int32_t> order(powers.begin(), powers.end());
  if (descending) std::reverse(order.begin() + 1, order.end());
  return std::make_shared<const std::vector<int32_t>>(std::move(order));
}

/// The spectrum of the roots in output order, with every scale folded in.
Array convolution_kernel(TablePool& tables, const Step& step, const Order& outputs) {
  const Step::Transform& transform = *step.as<Step::Transform>();
  std::vector<Precise> roots;
  for (const int32_t k : *outputs) {
    roots.push_back(root_of_unity(transform.inverse ? k : -k, transform.length) *
                    (transform.scale / (transform.length - 1)));
  }
  const int table = tables.add(host_fft(roots), step.to_dtype);
  return dense_array("rader_kernel", {transform.length - 1}, step.to_dtype,
                     {BufferArgument::Role::table, table});
}

}  // namespace

std::vector<Item> rader_transform(KernelBuilder& kernel, const Step& step, int dimension,
                                  PassBuilder& forward, PassBuilder& inverse, const Fetch& fetch) {
  const Step::Transform& transform = *step.as<Step::Transform>();
  const Order input_order = generator_order(transform.length, false);
  const Order output_order = generator_order(transform.length, true);

  std::vector<Site> wanted = forward.input_sites();
  const size_t convolved = wanted.size();
  for (Site& site : wanted) site.at[dimension] = lookup(input_order, site.at[dimension]);
  const auto origin_of = [&](Site site) {
    site.live = site.live && Condition::less(site.at[dimension], 1);
    site.at[dimension] = 0;
    return site;
  };
  for (const Site& bin : forward.output_sites()) {
    if (const Site origin = origin_of(bin); !origin.live.is_never()) wanted.push_back(origin);
  }
  std::vector<Element> values = fetch(wanted);
  auto first_input = values.begin() + convolved;

  std::vector<Item> bins = forward.transform({values.begin(), first_input});
  std::vector<Site> kernel_sites;
  for (const Item& bin : bins) kernel_sites.push_back({{bin.site.at[dimension]}, bin.site.live});
  const std::vector<Element> factors =
      load_array(kernel, convolution_kernel(kernel.tables(), step, output_order), kernel_sites);
  const Element scale{factors.front().re.like(static_cast<double>(transform.scale))};
  std::vector<Item> totals;
  for (size_t i = 0; i < bins.size(); ++i) {
    const Element sum = bins[i].value;
    bins[i].value = sum * factors[i];
    const Site origin = origin_of(bins[i].site);
    if (origin.live.is_never()) continue;
    // Added to bin 0, element 0 reaches every output. Threads that hold other bins fetched nothing.
    const Element first = zero_outside(kernel, origin.live, *first_input++);
    totals.push_back({origin, (sum + first) * scale, {}});
    bins[i].value = bins[i].value + first * scale;
  }

  const std::vector<Element> product = inverse.fetch_by_digits(bins, step.to_dtype);
  std::vector<Item> results = inverse.transform(product);
  for (Item& item : results) item.site.at[dimension] = lookup(output_order, item.site.at[dimension]);
  results.insert(results.end(), totals.begin(), totals.end());
  return results;
}

}  // namespace heddle
