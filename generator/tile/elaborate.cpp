// Each segment is placed where its result is needed, unless a port of its own is staged. Whatever it then
// recalls from another placement takes an exchange.
#include <algorithm>

#include "generator/tile/program.hpp"

namespace heddle {
namespace {

using tile::Exchange;

constexpr size_t kTermsAtOnce = 16;

class Elaborator {
 public:
  explicit Elaborator(TileProgram program)
      : program_(std::move(program)),
        kernel_(program_.kernel),
        schedule_(program_.schedule),
        placed_(kernel_.segments.size()),
        is_reduced_(placed_.size()),
        has_copies_(placed_.size()) {}

  TileProgram elaborate() {
    if (!kernel_.looped.empty()) add(tile::Loop{});
    add_segments(false);
    if (!kernel_.looped.empty()) {
      add(tile::EndLoop{});
      for (const tile::Combine& combine : after_loop_) add(combine);
      add_segments(true);
    }
    if (starts_across_cluster())
      program_.instructions.insert(program_.instructions.begin(), tile::Announce{});
    return std::move(program_);
  }

 private:
  void add(const tile::Instruction& instruction) { program_.instructions.push_back(instruction); }

  [[nodiscard]] bool is_staged(PortId port) const {
    return port < kernel_.steering && schedule_.staged[port];
  }
  [[nodiscard]] Placement placement_of(StepId step) const { return placed_[kernel_.segment_of(step)]; }

  [[nodiscard]] const Cascade* first_cascade(size_t segment) const {
    return &*std::ranges::find(program_.transforms->cascades, kernel_.segments[segment].edge(),
                               &Cascade::input);
  }

  void add_segments(bool after_loop) {
    for (size_t segment = 0; segment < kernel_.segments.size(); ++segment) {
      if (kernel_.segments[segment].follows_loop != after_loop) continue;
      switch (kernel_.segments[segment].kind) {
        case Segment::Kind::pull: add_pull(segment); break;
        case Segment::Kind::push: add_push(segment); break;
        case Segment::Kind::transform: add_transforms(segment); break;
        case Segment::Kind::reduce: add_reduction(segment); break;
      }
    }
    // In a remap, a thread that loads and stores in one placement keeps to its own elements.
    const auto may_race = [&](const tile::Store& store) {
      return std::ranges::any_of(
          racing_, [&](const Placement& loaded) { return !program_.patches || loaded != store.at; });
    };
    if (std::ranges::any_of(last_stores_, may_race)) add(tile::Meet{});
    for (const tile::Store& store : std::exchange(last_stores_, {})) add(store);
  }

  [[nodiscard]] std::optional<Crossing> crossing_at(size_t reduction, const Placement& at) const {
    return find_crossing(at, schedule_.terms.at(reduction).dimensions, schedule_.team.threads);
  }

  /// Terms lie as the next transform takes its input if they can, since that is often made from them.
  [[nodiscard]] Placement placement_for_terms(size_t reduction) const {
    const Placement own{&schedule_.terms.at(reduction).distribution};
    const auto next = std::ranges::find(kernel_.segments.begin() + reduction, kernel_.segments.end(),
                                        Segment::Kind::transform, &Segment::kind);
    if (next == kernel_.segments.end() || !is_complex(kernel_.steps[next->spine.back()].dtype)) return own;
    const Placement taken = Placement::at_end(*first_cascade(next - kernel_.segments.begin()), kLoad);
    const auto is_alike = [&](int axis) {
      return kernel_.extent_at(next->edge(), axis) ==
             kernel_.extent_at(kernel_.segments[reduction].edge(), axis);
    };
    return std::ranges::all_of(kernel_.whole, is_alike) && crossing_at(reduction, taken) ? taken : own;
  }

  void add_reduction(size_t segment) {
    const size_t before = kernel_.predecessor_of(segment);
    Placement at = placed_[before];
    if (has_copies_[before] || !crossing_at(segment, at)) at = {&schedule_.terms.at(segment).distribution};
    bring_spine(segment, at);
    const tile::Combine combine{segment, crossing_at(segment, at).value()};
    const bool is_outer_product = program_.reductions && program_.reductions->halo > kLoad;
    add(tile::Accumulate{segment, at, combine.crossing.results, is_outer_product ? 1 : kTermsAtOnce});
    kernel_.accumulates(segment) ? after_loop_.push_back(combine) : add(combine);
    placed_[segment] = at;
    is_reduced_[segment] = true;
    has_copies_[segment] = !combine.crossing.lane_masks.empty() || !combine.crossing.others.empty();
  }

  void add_pull(size_t segment) {
    const std::optional<size_t> next = kernel_.successor_of(segment);
    const std::optional<PortId> port = kernel_.segments[segment].port;
    const bool feeds_pass =
        next && kernel_.segments[*next].kind == Segment::Kind::transform && !(port && is_staged(*port));
    const bool gives_terms = next && kernel_.segments[*next].kind == Segment::Kind::reduce;
    compute(segment, gives_terms  ? placement_for_terms(*next)
                     : feeds_pass ? Placement::at_end(*first_cascade(*next), kLoad)
                                  : Placement::of_port(schedule_, *port));
    add_prefetches(segment);
    // A thread of one tile of a pair may store where a thread of the other has loaded.
    if (kernel_.swaps && is_staged(kStore)) {
      add(tile::Meet{});
      racing_.clear();
    }
  }

  /// A root asks for a later tile of its own ports, as it gets this one. The ports of other segments are not
  /// needed for a while, so the first root asks for this very tile of those.
  void add_prefetches(size_t segment) {
    for (const PortId port : schedule_.prefetched) {
      const size_t own = kernel_.ports[port].segment;
      if (kernel_.is_root(own) ? own == segment : segment == 0)
        add(tile::Prefetch{port, own == segment ? schedule_.prefetch_distance : 0});
    }
  }

  [[nodiscard]] bool lies_like_lead(PortId port) const {
    return is_staged(kStore) && schedule_.distributions[port] == schedule_.distributions[kStore] &&
           kernel_.segments[kernel_.ports[port].segment].axes ==
               kernel_.segments[kernel_.ports[kStore].segment].axes;
  }

  void add_push(size_t segment) {
    const Segment& own = kernel_.segments[segment];
    const bool stores = kernel_.ends_in_store(segment);
    const StepId start = kernel_.steps[own.edge()].inputs.front();
    Placement at = placement_of(start);
    if (stores && is_staged(*own.port))
      at = Placement::of_port(schedule_, lies_like_lead(*own.port) ? PortId{kStore} : *own.port);
    // Stores that start from one value in one placement share its exchange.
    const auto shared = std::ranges::find_if(staged_, [&](StepId recall) {
      return kernel_.steps[recall].inputs.front() == start && placement_of(recall) == at;
    });
    if (shared != staged_.end()) {
      add(Exchange{Exchange::Use::spine, segment, *shared, at, at, Exchange::Way::renaming});
    } else if (at != placement_of(start)) {
      bring_spine(segment, at);
      staged_.push_back(own.edge());
    }
    compute(segment, at);
    is_reduced_[segment] = is_reduced_[kernel_.segment_of(start)];
    has_copies_[segment] = has_copies_[kernel_.segment_of(start)];
    if (!stores) return;
    const tile::Store store{*own.port, at};
    kernel_.ports[store.port].array.aliased ? last_stores_.push_back(store) : add(store);
  }

  void add_transforms(size_t segment) {
    const Cascade* cascade = first_cascade(segment);
    bring_spine(segment, Placement::at_end(*cascade, kLoad));
    add_passes(segment, *cascade);
    if (cascade->role == Cascade::Role::rader_forward) {
      add(tile::Convolve{cascade, cascade + 1});
      add_passes(segment, *++cascade);
    }
    placed_[segment] = Placement::at_end(*cascade, kStore);
  }

  void add_passes(size_t segment, const Cascade& cascade) {
    double waiting_words = 0;
    for (const StepId step : kernel_.waiting_during(segment)) {
      if (!is_reduced_[kernel_.segment_of(step)])
        waiting_words += placement_of(step).slots(schedule_.team.threads) *
                         std::max(bytes_of(kernel_.steps[step].dtype) / 4, 1);
    }
    for (size_t pass = 0; pass < cascade.passes.size(); ++pass) {
      if (pass > 0) {
        const bool crosses = cascade.passes[pass - 1].rank_digits() != cascade.passes[pass].rank_digits();
        add(Exchange{Exchange::Use::pass, segment, cascade.result,
                     Placement::of_pass(cascade, pass - 1, kLoad), Placement::of_pass(cascade, pass, kLoad),
                     crosses ? Exchange::Way::cluster_memory : Exchange::Way::shared_memory});
      }
      add(tile::Pass{&cascade, pass, waiting_words});
    }
  }

  void bring_spine(size_t segment, const Placement& to) {
    const Step& recall = kernel_.steps[kernel_.segments[segment].edge()];
    const Placement from = placement_of(recall.inputs.front());
    if (from != to)
      add(Exchange{Exchange::Use::spine, segment, recall.inputs.front(), from, to,
                   way_for(recall, from, to)});
  }

  /// With the loads and exchanges that it needs.
  void compute(size_t segment, const Placement& at) {
    const Segment& own = kernel_.segments[segment];
    std::vector<Exchange> exchanges;
    for (StepId id = own.begin; id < own.end; ++id) {
      const Step& step = kernel_.steps[id];
      if (const auto* source = step.as<Step::Source>()) {
        const PortId port = source->array;
        const Placement loaded = is_staged(port) ? Placement::of_port(schedule_, port) : at;
        add(tile::Load{port, loaded, loaded != at, program_.reductions && program_.reductions->halo == port});
        if (kernel_.ports[port].races) racing_.push_back(loaded);
        if (loaded != at) exchanges.push_back({Exchange::Use::port, segment, id, loaded, at});
      } else if (step.as<Step::Recall>() && (own.kind == Segment::Kind::pull || id != own.edge())) {
        const Placement from = placement_of(step.inputs.front());
        const Exchange wanted{Exchange::Use::recalls, segment, step.inputs.front(), from, at,
                              way_for(step, from, at)};
        const auto known = std::ranges::find(exchanges, wanted.step, &Exchange::step);
        if (known == exchanges.end()) {
          exchanges.push_back(wanted);
        } else {
          known->way = std::max(known->way, wanted.way);
          ++known->reads;
        }
      }
    }
    for (const Exchange& exchange : exchanges) add(exchange);
    add(tile::Compute{segment, at});
    placed_[segment] = at;
  }

  /// With the halved digit of a real transform as long as it is at that end, and without digits of one value.
  [[nodiscard]] Distribution true_digits(const Placement& placement) const {
    Distribution along = placement.along_dimensions();
    if (const Cascade* cascade = placement.cascade) {
      along.run /= butterfly_points(*cascade, placement.distribution - cascade->passes.data());
      const bool is_real =
          !is_complex(kernel_.steps[placement.end == kLoad ? cascade->input : cascade->result].dtype);
      for (size_t i = 0; i < along.digits.size(); ++i) {
        const Factor& factor = cascade->factors[placement.distribution->digits[i].axis];
        if (factor.halved) along.digits[i].extent = is_real ? factor.radix : factor.radix / 2 + 1;
      }
    }
    return along;
  }

  [[nodiscard]] Exchange::Way way_for(const Step& recall, const Placement& from, const Placement& to) const {
    if (program_.patches && program_.patches->by_shuffles) return Exchange::Way::shuffles;
    // Each thread has the results that its own terms went into, which is where a broadcast wants them.
    const bool is_result = is_reduced_[kernel_.segment_of(recall.inputs.front())];
    const bool stays = is_result || !recall.as<Step::Recall>()->moves;
    if (from.cascade == nullptr || to.cascade == nullptr) {
      const bool is_alike =
          kernel_.has_reductions() && from.cascade == to.cascade && *from.distribution == *to.distribution;
      return is_alike && stays ? Exchange::Way::renaming : Exchange::Way::shared_memory;
    }
    std::array both{true_digits(from), true_digits(to)};
    if (both[0].rank_digits() != both[1].rank_digits()) return Exchange::Way::cluster_memory;
    for (Distribution& one : both)
      std::erase_if(one.digits, [](const Digit& digit) { return digit.extent == 1; });
    const bool is_in_place = stays && from.cascade->role == to.cascade->role &&
                             both[0].digits == both[1].digits && both[0].run == both[1].run;
    return is_in_place ? Exchange::Way::renaming : Exchange::Way::shared_memory;
  }

  /// Whether the first exchange is between blocks, and has only to wait until they have all started. They
  /// then arrive before their loads, or the compiler may delay the arrival until those have finished.
  [[nodiscard]] bool starts_across_cluster() const {
    if (std::ranges::any_of(kernel_.ports, &Port::races)) return false;
    const auto first = std::ranges::find_if(program_.instructions, [](const tile::Instruction& instruction) {
      return std::holds_alternative<Exchange>(instruction);
    });
    return first != program_.instructions.end() &&
           std::get<Exchange>(*first).way == Exchange::Way::cluster_memory &&
           std::get<Exchange>(*first).use == Exchange::Use::pass &&
           std::get<Exchange>(*first).from.cascade == program_.transforms->cascades.data();
  }

  TileProgram program_;
  const FusedKernel& kernel_;
  const TileSchedule& schedule_;
  std::vector<Placement> placed_;  ///< Each segment's result.
  /// Whether that is a reduction's, or is pushed from one...
  std::vector<bool> is_reduced_;
  std::vector<bool> has_copies_;  ///< ...whose terms lay in several threads, which all hold it.
  std::vector<tile::Combine> after_loop_;
  /// In place, the stores wait until all loads have been made.
  std::vector<tile::Store> last_stores_;
  std::vector<Placement> racing_;
  std::vector<StepId> staged_;  ///< The recalls that were exchanged for a store.
};

}  // namespace

bool can_stage(const FusedKernel& kernel, PortId port) {
  const Port& own = kernel.ports[port];
  const auto regroups_at = [&](StepId id) { return regroups(kernel.steps[id]); };
  return own.is_store || kernel.segments[own.segment].port == port ||
         (!kernel.is_indexed(port) && !kernel.index_steps().contains(own.step) &&
          std::ranges::none_of(own.route.pushed, regroups_at) &&
          std::ranges::none_of(own.route.pulled, regroups_at));
}

TileProgram elaborate(const FusedKernel& kernel, const PatchSchedule& schedule) {
  return Elaborator({.kernel = kernel, .schedule = schedule, .patches = &schedule}).elaborate();
}

TileProgram elaborate(const FusedKernel& kernel, const RowSchedule& schedule) {
  return {.kernel = kernel,
          .schedule = schedule,
          .rows = &schedule,
          .instructions = {tile::LoadRows{}, tile::GatherRows{}}};
}

TileProgram elaborate(const FusedKernel& kernel, const ElasticSchedule& schedule) {
  return {
      .kernel = kernel, .schedule = schedule, .elastic = &schedule, .instructions = {tile::MoveElastic{}}};
}

TileProgram elaborate(const FusedKernel& kernel, const TransformSchedule& schedule) {
  return Elaborator({.kernel = kernel, .schedule = schedule, .transforms = &schedule}).elaborate();
}

TileProgram elaborate(const FusedKernel& kernel, const ReductionSchedule& schedule) {
  return Elaborator({.kernel = kernel, .schedule = schedule, .reductions = &schedule}).elaborate();
}

TileProgram elaborate(const FusedKernel& kernel, const Schedule& schedule) {
  return std::visit([&](const auto& kind) { return elaborate(kernel, kind); }, schedule);
}

}  // namespace heddle
