#include "generator/emit/rader.hpp"

#include <algorithm>

#include "generator/builders/array.hpp"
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
  const int table = tables.add(host_fft(roots), step.dtype);
  return dense_array("rader_kernel", {transform.length - 1}, step.dtype,
                     {BufferArgument::Role::table, table});
}

}  // namespace

RaderBuilder::RaderBuilder(KernelBuilder& kernel, const Step& step, const Cascade& forward)
    : kernel_(kernel),
      step_(step),
      transform_(*step.as<Step::Transform>()),
      dimension_(std::ranges::max(forward.factors, {}, &Factor::pass).dimension),
      output_order_(generator_order(transform_.length, true)) {}

Site RaderBuilder::origin_of(Site site) const {
  site.live = site.live && Condition::less(site.at[dimension_], 1);
  site.at[dimension_] = 0;
  return site;
}

std::vector<Site> RaderBuilder::input_sites(const PassBuilder& forward) const {
  const Order order = generator_order(transform_.length, false);
  std::vector<Site> wanted = forward.input_sites();
  for (Site& site : wanted) site.at[dimension_] = lookup(order, site.at[dimension_]);
  for (const Site& bin : forward.output_sites()) {
    if (const Site origin = origin_of(bin); !origin.live.is_never()) wanted.push_back(origin);
  }
  return wanted;
}

std::vector<Element> RaderBuilder::begin(const PassBuilder& forward, std::vector<Element> values) {
  const size_t convolved = forward.input_sites().size();
  first_inputs_.assign(values.begin() + convolved, values.end());
  values.resize(convolved);
  return values;
}

std::vector<Item> RaderBuilder::convolve(std::vector<Item> bins) {
  std::vector<Site> kernel_sites;
  for (const Item& bin : bins) kernel_sites.push_back({{bin.site.at[dimension_]}, bin.site.live});
  const std::vector<Element> factors =
      load_array(kernel_, convolution_kernel(kernel_.tables(), step_, output_order_), kernel_sites);
  const Element scale{factors.front().re.like(static_cast<double>(transform_.scale))};
  for (size_t i = 0; i < bins.size(); ++i) {
    const Element sum = bins[i].value;
    bins[i].value = sum * factors[i];
    const Site origin = origin_of(bins[i].site);
    if (origin.live.is_never()) continue;
    // Added to bin 0, element 0 reaches every output. Threads that hold other bins fetched nothing.
    const Element first = zero_outside(kernel_, origin.live, first_inputs_[totals_.size()]);
    totals_.push_back({origin, (sum + first) * scale, {}});
    bins[i].value = bins[i].value + first * scale;
  }
  return bins;
}

std::vector<Item> RaderBuilder::end(std::vector<Item> results) {
  for (Item& item : results) item.site.at[dimension_] = lookup(output_order_, item.site.at[dimension_]);
  results.insert(results.end(), totals_.begin(), totals_.end());
  return results;
}

}  // namespace heddle
