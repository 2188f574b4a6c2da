// The passes of a cascade of transforms: butterflies on the digits that threads hold in registers, with an
// exchange between one pass and the next.
#pragma once

#include "generator/builders/exchange.hpp"
#include "generator/builders/half_spectrum.hpp"
#include "generator/graph/step.hpp"
#include "generator/tile/schedule.hpp"

namespace heddle {

/// How a tile lay in shared memory between two passes of a cascade, by the factors of that.
struct PassLayout {
  const Cascade* cascade = nullptr;
  std::optional<SharedLayout> layout;
  /// Whether a layout may be padded for the sake of later exchanges.
  bool looks_ahead = true;

  /// Empty unless `next` is the same cascade, or its mirror image.
  [[nodiscard]] std::optional<SharedLayout> by_factors_of(const Cascade& next) const;
};

class PassBuilder {
 public:
  /// `steps` are those that the cascade's factors refer to, and `dimensions` is how many the tile has.
  PassBuilder(KernelBuilder& kernel, Exchanger& exchanger, const Cascade& cascade, Steps steps,
              size_t dimensions, TwiddleSource twiddles);

  /// The elements that the first pass needs, by their coordinates in the tile.
  [[nodiscard]] std::vector<Site> input_sites() const;
  /// Those that the last pass leaves.
  [[nodiscard]] std::vector<Site> output_sites() const;

  /// Brings the first pass's elements from anywhere in the team. Each of `held` must be one of them.
  std::vector<Element> fetch_by_digits(std::vector<Item> held, DType dtype);
  /// The converse: any elements at `wanted`, from those that the last pass left in the same block.
  std::vector<Element> hand_over(std::vector<Item> held, std::vector<Site> wanted, DType dtype);

  // Between `begin` and `end`, items have the digits of the cascade's factors as their coordinates.
  /// From the values at `input_sites`.
  std::vector<Item> begin(const std::vector<Element>& values);
  /// To the distribution of a pass after the first. It keeps the `latest` layout if it can, and updates it.
  std::vector<Item> exchange(size_t pass, const std::vector<Item>& items, PassLayout& latest);
  std::vector<Item> butterflies(size_t pass, std::vector<Item> items);
  /// The results, by their coordinates in the tile.
  std::vector<Item> end(std::vector<Item> items);

 private:
  [[nodiscard]] const Step::Transform& transform_of(const Factor& factor) const;
  [[nodiscard]] std::vector<Site> pass_sites(size_t pass) const;
  [[nodiscard]] std::vector<Digit> factors_as_digits(bool at_output) const;
  [[nodiscard]] const Factor* halved_factor(Step::Transform::Kind kind) const;
  [[nodiscard]] FoldedBin bin_of(const Factor& halved, const Coordinates& digits, bool at_output) const;
  [[nodiscard]] ExchangeSpace space_before(size_t pass, DType dtype) const;
  std::vector<Item> butterflies_along(int axis, const std::vector<Item>& items);

  KernelBuilder& kernel_;
  Exchanger& exchanger_;
  const Cascade& cascade_;
  Steps steps_;
  size_t dimensions_;
  TwiddleSource twiddles_;
  DType dtype_;  ///< The complex type of the work.
};

}  // namespace heddle
