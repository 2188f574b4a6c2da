#include "generator/device/block_fft.hpp"

#include <fmt/core.h>

#include "generator/device/fft_helpers.hpp"
#include "generator/device/fft_plan.hpp"
#include "generator/emit/tile_kernel.hpp"
#include "generator/spec/block_fft.hpp"
#include "generator/tile/held.hpp"

namespace heddle::device {
namespace {

/// A cascade that follows another along its dimension is the second half of a convolution.
std::vector<int64_t> listed_radices(const TransformSchedule& schedule) {
  std::vector<int64_t> radices;
  std::set<int> dimensions;
  for (const Cascade& cascade : schedule.cascades) {
    if (!dimensions.insert(cascade.factors.front().dimension).second) continue;
    for (const Factor& factor : cascade.factors) {
      if (factor.pass != Factor::kNoPass) radices.push_back(factor.radix);
    }
  }
  return radices;
}

class BlockFftBuilder {
 public:
  BlockFftBuilder(const std::string& name, const spec::BlockFft& fft, const Target& target)
      : name_(name),
        fft_(fft),
        plan_(plan_block_fft(fft, target)),
        input_(describe(plan_.input)),
        output_(describe(plan_.output)),
        threads_(plan_.input.holders) {}

  Header build() {
    const int64_t budget = plan_.shared_budget;
    Header header{.routines = {transform_routine(), fft_helper(name_, kLoad, input_, budget, plan_.tables),
                               fft_helper(name_, kStore, output_, budget, plan_.tables)},
                  .block_threads = held_team(plan_.input).threads,
                  .items = static_cast<int>(fft_.length / threads_),
                  .radices = listed_radices(plan_.schedule)};
    header.tables = plan_.tables.release();
    header.shared_bytes = shared_bytes_of(header.routines);
    header.constants = {{name_ + "_threads", threads_}, {name_ + "_items", header.items}};
    if (spec::is_real(fft_)) {
      const FftArray& bins = fft_.inverse ? input_ : output_;
      header.constants.push_back({bins.items, held_slots(bins.held)});
    }
    header.constants.push_back({name_ + "_shared_bytes", header.shared_bytes});
    header.contract = {
        spec::is_real(fft_) ? real_contract() : complex_contract(),
        "Callers: all threads of the block, together and with the same pointers, strides and count.",
        fmt::format("Block: any shape of {0} threads, numbered by their linear index. Give the kernel "
                    "__launch_bounds__({0}).",
                    header.block_threads),
        shared_memory_contract(name_, header.shared_bytes)};
    return header;
  }

 private:
  [[nodiscard]] FftArray describe(const Array& held) const {
    if (spec::is_real(fft_) && is_complex(held.dtype)) return {held, "bins", name_ + "_bin_items", "bin"};
    return {held, "v", name_ + "_items", spec::is_real(fft_) ? "sample" : "point"};
  }

  [[nodiscard]] std::string complex_contract() const {
    return fmt::format(
        "{0} computes {1} FFTs of length {2}, {3} to a block, in place and unnormalised. Each takes "
        "{0}_threads = {4} consecutive threads, of which thread t holds point t + k * {4} in v[k], before "
        "and after.",
        name_, fft_.inverse ? "inverse" : "forward", fft_.length, fft_.ffts_per_block, threads_);
  }

  [[nodiscard]] std::string real_contract() const {
    const int64_t bins = spec::bins_of(fft_).length;
    std::string text = fmt::format(
        "{0} computes {1} real FFTs of length {2}, {3} to a block and unnormalised, from {5}. Each takes "
        "{0}_threads = {4} consecutive threads, of which thread t holds sample t + k * {4} in v[k], and bin "
        "t + k * {4} in bins[k]. The last bin is number {6}.",
        name_, fft_.inverse ? "inverse" : "forward", fft_.length, fft_.ffts_per_block, threads_,
        fft_.inverse ? "bins to v" : "v to bins", bins - 1);
    if (bins % threads_ != 0)
      text += fft_.inverse ? " Slots beyond it are ignored." : " Slots beyond it become 0.";
    if (!fft_.inverse) return text;
    return text + (fft_.length % 2 == 0 ? " The imaginary parts of the first and the last bin are ignored."
                                        : " The imaginary part of the first bin is ignored.");
  }

  Routine transform_routine() {
    std::vector<RoutineBuilder::OwnArray> arrays{output_.own()};
    std::vector<std::string> parameters{output_.parameter(true), "void* shared"};
    if (spec::is_real(fft_)) {
      arrays.insert(arrays.begin(), input_.own());
      parameters.insert(parameters.begin(), input_.parameter(false));
    }
    RoutineBuilder routine(held_team(plan_.input).threads, std::move(arrays), plan_.tables);
    std::vector<Element> values = routine.read(held_sites(plan_.input));
    if (fft_.length > 1) {
      values = emit_held_tile(routine.kernel(), elaborate(plan_.kernel, plan_.schedule), std::move(values));
    } else if (!values.front().im) {
      values.front().im = values.front().re.like(0);
    }
    routine.write(held_sites(plan_.output), values);
    return routine.finish(name_, std::move(parameters));
  }

  const std::string& name_;
  const spec::BlockFft& fft_;
  FftPlan plan_;
  FftArray input_;
  FftArray output_;
  int threads_;  ///< Of one transform.
};

}  // namespace

Header block_fft_header(const std::string& name, const spec::BlockFft& fft, const Target& target) {
  return BlockFftBuilder(name, fft, target).build();
}

}  // namespace heddle::device
