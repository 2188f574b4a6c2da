// A transform of prime length p by Rader's algorithm (1968). With its inputs in the order g^q of a
// generator's powers and its outputs in the order g^-q, it is a cyclic convolution of length p - 1: two
// cascades with a product between them. Element 0 stays outside, in the thread that holds the convolution's
// bin 0.
#pragma once

#include "generator/emit/passes.hpp"

namespace heddle {

/// What is done around the two cascades, in the order of its functions. All coordinates are the tile's.
class RaderBuilder {
 public:
  RaderBuilder(KernelBuilder& kernel, const Step& step, const Cascade& forward);

  [[nodiscard]] std::vector<Site> input_sites(const PassBuilder& forward) const;
  /// From the values there, those that the forward cascade takes.
  std::vector<Element> begin(const PassBuilder& forward, std::vector<Element> values);
  /// From the forward cascade's results, what the inverse one takes.
  std::vector<Item> convolve(std::vector<Item> bins);
  /// From the inverse cascade's results.
  std::vector<Item> end(std::vector<Item> results);

 private:
  using Order = std::shared_ptr<const std::vector<int32_t>>;

  [[nodiscard]] Site origin_of(Site site) const;

  KernelBuilder& kernel_;
  const Step& step_;
  const Step::Transform& transform_;
  int dimension_;
  Order output_order_;
  std::vector<Element> first_inputs_;
  std::vector<Item> totals_;
};

}  // namespace heddle
