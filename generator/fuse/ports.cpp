#include "generator/fuse/ports.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "generator/fuse/routes.hpp"
#include "generator/fuse/strides.hpp"
#include "generator/graph/graph.hpp"

namespace heddle {
namespace {

/// A load of at least this share of the leading one's bytes is a stream of its own.
constexpr double kLeastStreamShare = 0.125;
/// Planning takes time for each. Stores and the loads that lead a segment steer in any number.
constexpr size_t kMostSteering = 12;

/// A digit of the domain.
using Direction = std::pair<size_t, double>;

class PortArranger {
 public:
  explicit PortArranger(FusedKernel& kernel) : kernel_(kernel), order_(kernel.ports.size()) {
    for (size_t segment = 0; segment < kernel.segments.size(); ++segment) {
      const std::vector<Route> routes = routes_of(kernel, kernel.segments[segment]);
      for (Port& port : kernel.ports) {
        if (port.segment == segment) port.route = routes[port.step - kernel.segments[segment].begin];
      }
    }
    for (PortId port = 0; port < order_.size(); ++port) patterns_.push_back(pattern_of(kernel, port));
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater(), [&](PortId port) { return bytes_of_port(port); });
  }

  void arrange() {
    const PortId store =
        *std::ranges::find_if(order_, [&](PortId port) { return kernel_.ports[port].is_store; });
    const PortId load = leading_load(store);
    std::vector<PortId> arranged{load, store};
    std::set<size_t> led{kernel_.ports[load].segment};
    const auto add_if = [&](const std::function<bool(PortId)>& is_next) {
      for (const PortId port : order_) {
        if (std::ranges::count(arranged, port) == 0 && is_next(port)) arranged.push_back(port);
      }
    };
    add_if([&](PortId port) {
      const Port& other = kernel_.ports[port];
      return other.is_store || (kernel_.is_root(other.segment) && led.insert(other.segment).second);
    });
    add_if([&](PortId port) { return arranged.size() < kMostSteering && steers(port, load, store); });
    kernel_.steering = arranged.size();
    add_if([](PortId) { return true; });
    reorder(arranged);
  }

 private:
  [[nodiscard]] double bytes_of_port(PortId port) const {
    return kernel_.distinct_share(port) * kernel_.steps[kernel_.edge_of(port)].elements() *
           bytes_of(kernel_.ports[port].array.dtype);
  }

  /// In which the port's neighbours in memory lie.
  [[nodiscard]] std::optional<Direction> nearest(PortId port) const {
    std::optional<Direction> found;
    double least = kApartBytes;
    for (size_t axis = 0; axis < patterns_[port].size(); ++axis) {
      const Stretches stretches = joined({&patterns_[port][axis], 1});
      double weight = 1;
      for (auto stretch = stretches.rbegin(); stretch != stretches.rend(); ++stretch) {
        const double distance = std::abs(stretch->stride_bytes.typical());
        if (distance != 0 && distance < least)
          std::tie(found, least) = std::pair(Direction(axis, weight), distance);
        weight *= stretch->extent.typical();
      }
    }
    return found;
  }

  /// Whether threads that walk along the other's rows would step across this port's.
  [[nodiscard]] bool crosses(PortId port, PortId other) const {
    const std::optional<Direction> along = nearest(other);
    return along && nearest(port) != along && fastest_stride(patterns_[port][along->first]) != 0;
  }

  /// The largest that comes before the store. In a remap, one that is nearly as large leads instead if it
  /// lies across the store, since the schedule exchanges between the orders of the two leading ports.
  [[nodiscard]] PortId leading_load(PortId store) const {
    const std::vector<StepId> before =
        upstream(kernel_.steps, kernel_.ports[store].step, [](StepId) { return false; });
    std::vector<PortId> loads = order_;
    std::erase_if(loads, [&](PortId port) {
      const Port& load = kernel_.ports[port];
      return load.is_store || !kernel_.is_root(load.segment) || std::ranges::count(before, load.step) == 0;
    });
    const auto across = std::ranges::find_if(loads, [&](PortId port) {
      return 4 * bytes_of_port(port) >= bytes_of_port(loads.front()) && crosses(port, store);
    });
    return kernel_.has_transforms() || kernel_.has_reductions() || across == loads.end() ? loads.front()
                                                                                         : *across;
  }

  [[nodiscard]] bool steers(PortId port, PortId load, PortId store) const {
    const double bytes = bytes_of_port(port);
    // However small it is, a reduction asks a port for each of its terms.
    const bool gives_terms =
        kernel_.has_reductions() && !kernel_.has_transforms() && kernel_.is_root(kernel_.ports[port].segment);
    return bytes > 0 &&
           (gives_terms || bytes > kLargestCachedBytes || bytes >= kLeastStreamShare * bytes_of_port(load) ||
            (crosses(port, load) && crosses(port, store)));
  }

  void reorder(const std::vector<PortId>& arranged) {
    const std::vector<Port> before = std::exchange(kernel_.ports, {});
    for (const PortId old : arranged) {
      const Port& port = before[old];
      const PortId number = kernel_.ports.size();
      const auto suits = [&](size_t segment) {
        kernel_.segments[segment].port = kernel_.segments[segment].port.value_or(number);
      };
      if (port.is_store) {
        suits(port.segment);
        const size_t start = kernel_.predecessor_of(port.segment);
        if (kernel_.segments[start].kind == Segment::Kind::pull) suits(start);
      } else {
        kernel_.steps[port.step].action = Step::Source{number};
        if (kernel_.is_root(port.segment)) suits(port.segment);
      }
      kernel_.ports.push_back(port);
    }
    for (const int axis : kernel_.whole)
      kernel_.domain[axis] = kernel_.extent_at(kernel_.edge_of(kLoad), axis);
  }

  FusedKernel& kernel_;
  std::vector<PortId> order_;  ///< Largest first.
  std::vector<Pattern> patterns_;
};

}  // namespace

void arrange_ports(FusedKernel& kernel) { PortArranger(kernel).arrange(); }

}  // namespace heddle
