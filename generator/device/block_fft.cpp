// A block's transforms are a tile of two dimensions, run through the same passes as a kernel's. Twiddles are
// computed, so that most headers need no table. A length with a large prime factor becomes a convolution, by
// Bluestein's algorithm (1970).
#include "generator/device/block_fft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "generator/builders/array.hpp"
#include "generator/builders/dead_slots.hpp"
#include "generator/builders/index_code.hpp"
#include "generator/builders/items.hpp"
#include "generator/device/fft_shape.hpp"
#include "generator/device/routine_builder.hpp"
#include "generator/emit/passes.hpp"
#include "generator/emit/pointwise.hpp"
#include "generator/layout/division.hpp"

namespace heddle::device {
namespace {

enum TileAxis { kTransform, kPoint, kTileAxes };

/// Where digits allow, the transform's number comes right after those that number its own threads, so that
/// threads stay with their transform.
Distribution pass_distribution(const std::vector<Factor>& factors, int own, int threads, bool by_output) {
  std::vector<int> others;
  for (int f = 1; f < std::ssize(factors); ++f) {
    if (f != own) others.push_back(f);
  }
  std::ranges::sort(others, {},
                    [&](int f) { return by_output ? factors[f].output_weight : factors[f].input_weight; });

  std::vector<Digit> digits{{own, factors[own].radix, 1}};
  std::vector<Digit> later;
  int64_t remaining = threads;
  for (const int f : others) {
    const int64_t radix = factors[f].radix;
    const int64_t low = radix % remaining == 0 ? remaining : radix;
    if (remaining % low == 0) remaining /= low;
    if (low > 1) digits.push_back({f, low, 1});
    if (low < radix) later.push_back({f, radix / low, low});
  }
  digits.push_back({0, factors[0].radix, 1});
  digits.insert(digits.end(), later.begin(), later.end());
  std::vector<int> order(digits.size());
  std::iota(order.begin(), order.end(), 0);
  return {.digits = digits, .order = order, .run = factors[own].radix};
}

class BlockFftBuilder {
 public:
  BlockFftBuilder(const std::string& name, const spec::BlockFft& fft, const Target& target)
      : name_(name),
        fft_(fft),
        shape_(choose_fft_shape(fft, target)),
        team_{shape_.threads * fft.ffts_per_block} {
    // Up to 48 KiB need no opt-in. Real and imaginary parts take turns to stay within that.
    constexpr int kPortableBytes = 48 * 1024;
    const int64_t part_bytes = shape_.length * fft.ffts_per_block * bytes_of(fft.dtype) / 2;
    shared_budget_ =
        part_bytes + part_bytes / 8 <= kPortableBytes ? kPortableBytes : target.block_shared_bytes;
  }

  Header build() {
    Header header{.routines = {transform_routine(), transfer_routine(kLoad), transfer_routine(kStore)},
                  .block_threads = team_.threads,
                  .items = shape_.items,
                  .radices = shape_.radices};
    header.tables = tables_.release();
    header.shared_bytes = shared_bytes_of(header.routines);
    header.constants = {{name_ + "_threads", shape_.threads},
                        {name_ + "_items", shape_.items},
                        {name_ + "_shared_bytes", header.shared_bytes}};
    header.contract = {
        fmt::format(
            "{0} computes {1} FFTs of length {2}, {3} to a block, in place and unnormalised. Each takes "
            "{0}_threads = {4} consecutive threads, of which thread t holds point t + k * {4} in v[k], "
            "before "
            "and after.",
            name_, fft_.inverse ? "inverse" : "forward", fft_.length, fft_.ffts_per_block, shape_.threads),
        "Callers: all threads of the block, together and with the same pointers, strides and count.",
        fmt::format("Block: any shape of {0} threads, numbered by their linear index. Give the kernel "
                    "__launch_bounds__({0}).",
                    team_.threads),
        shared_memory_contract(name_, header.shared_bytes)};
    return header;
  }

 private:
  [[nodiscard]] std::string array_parameter() const {
    return fmt::format("{} (&v)[{}_items]", cpp_type(fft_.dtype), name_);
  }

  /// Where the caller's values lie.
  [[nodiscard]] std::vector<Site> own_sites() const {
    const auto [transform, thread] = divide(team_.thread(), shape_.threads);
    std::vector<Site> sites;
    for (int k = 0; k < shape_.items; ++k) sites.push_back({{transform, thread + k * shape_.threads}});
    return sites;
  }

  /// Consecutive threads take neighbours along an axis.
  [[nodiscard]] std::vector<Site> coalesced_sites(TileAxis along) const {
    if (along == kPoint && shape_.threads * bytes_of(fft_.dtype) % kSectorBytes == 0) return own_sites();
    return Distribution{.digits = digits(along, fft_.length), .order = {0, 1}}.sites(team_, kTileAxes);
  }

  [[nodiscard]] std::vector<Digit> digits(TileAxis fastest, int64_t length) const {
    std::vector<Digit> both{{kTransform, fft_.ffts_per_block, 1}, {kPoint, length, 1}};
    if (fastest == kPoint) std::ranges::reverse(both);
    return both;
  }

  std::vector<Element> move(Exchanger& exchanger, const std::vector<Item>& held,
                            const std::vector<Site>& wanted, int64_t length) const {
    return exchanger.exchange({fft_.dtype, {digits(kPoint, length), digits(kTransform, length)}}, held,
                              wanted);
  }

  [[nodiscard]] Step step(Step::Action action) const {
    const Shape shape{fft_.ffts_per_block, shape_.length};
    return {std::move(action), {}, shape, fft_.dtype};
  }

  /// Elements beyond `length` are 0.
  std::vector<Item> transform(KernelBuilder& kernel, Exchanger& exchanger, const std::vector<Item>& held,
                              int64_t length, const std::vector<int64_t>& radices, bool inverse) const {
    Run run{.factors = {{kTransform, fft_.ffts_per_block}}};
    int64_t settled = 1;
    for (int pass = 0; pass < std::ssize(radices); settled *= radices[pass++])
      run.factors.push_back({kPoint, radices[pass], shape_.length / settled / radices[pass], settled, pass});
    for (int own = 1; own < std::ssize(run.factors); ++own)
      run.passes.push_back(pass_distribution(run.factors, own, shape_.threads, own == std::ssize(radices)));

    const std::array steps{step(Step::Transform{kPoint, shape_.length, inverse})};
    PassBuilder passes(kernel, exchanger, run, steps, kTileAxes, TwiddleSource::computed);
    std::vector<Site> sites = passes.input_sites();
    for (Site& site : sites) site.live = site.live && Condition::less(site.at[kPoint], length);
    std::vector<Element> values = move(exchanger, held, sites, length);
    for (size_t i = 0; i < sites.size(); ++i)
      values[i] = zero_outside(kernel, Condition::less(sites[i].at[kPoint], length), values[i]);
    return passes.transform(values);
  }

  /// The spectrum of the chirp that Bluestein's algorithm convolves with, and the inverse transform's scale.
  Array chirp_spectrum() {
    std::vector<Precise> chirp(shape_.length);
    for (int64_t m = 0; m < fft_.length; ++m) {
      chirp[m] = chirp[(shape_.length - m) % shape_.length] =
          root_of_unity(fft_.inverse ? -m * m : m * m, 2 * fft_.length) /
          static_cast<long double>(shape_.length);
    }
    return dense_array("chirp_spectrum", {shape_.length}, fft_.dtype,
                       {BufferArgument::Role::table, tables_.add(host_fft(chirp), fft_.dtype)});
  }

  std::vector<Element> by_convolution(KernelBuilder& kernel, Exchanger& exchanger,
                                      std::vector<Element> values) {
    const std::vector<Site> sites = own_sites();
    const Step chirp = step(Step::Chirp{kPoint, fft_.length, fft_.inverse});
    kernel.ir().comment(
        fmt::format("Between two chirps, the transform is a convolution of length {}.", shape_.length));
    values = apply_pointwise(kernel, chirp, sites, {{values, fft_.dtype}});
    std::vector<Item> items =
        transform(kernel, exchanger, make_items(sites, values), fft_.length, shape_.radices, false);

    std::vector<Site> bins;
    for (const Item& item : items) bins.push_back({{item.site.at[kPoint]}, item.site.live});
    const std::vector<Element> factors = load_array(kernel, chirp_spectrum(), bins);
    for (size_t i = 0; i < items.size(); ++i) items[i].value = items[i].value * factors[i];

    items = transform(kernel, exchanger, items, shape_.length,
                      {shape_.radices.rbegin(), shape_.radices.rend()}, true);
    for (Item& item : items)
      item.site.live = item.site.live && Condition::less(item.site.at[kPoint], fft_.length);
    values = move(exchanger, items, sites, fft_.length);
    values = apply_pointwise(kernel, chirp, sites, {{values, fft_.dtype}});
    return values;
  }

  Routine transform_routine() {
    RoutineBuilder routine(team_.threads, fft_.dtype, tables_);
    KernelBuilder& kernel = routine.kernel();
    Exchanger exchanger(kernel, shared_budget_);
    const std::vector<Site> sites = own_sites();
    std::vector<Element> values = routine.read(sites);
    if (shape_.length > fft_.length) {
      values = by_convolution(kernel, exchanger, values);
    } else if (fft_.length > 1) {
      const std::vector<Item> bins =
          transform(kernel, exchanger, make_items(sites, values), fft_.length, shape_.radices, fft_.inverse);
      values = move(exchanger, bins, sites, fft_.length);
    }
    routine.write(sites, values);
    return routine.finish(name_, {array_parameter(), "void* shared"});
  }

  /// The caller's memory, and how many of the block's transforms lie in it.
  struct Batch {
    Array array;
    Size count;
  };

  /// Declares the parameters that follow `v`, in their order.
  Batch declare_batch(KernelBuilder& kernel, Side side) const {
    const Size stride = Size::named("stride");
    const Size batch_stride = Size::named("batch_stride");
    Batch batch{{{"parts", {fft_.ffts_per_block, fft_.length}, fft_.dtype, {batch_stride, stride}},
                 {},
                 bytes_of(fft_.dtype),
                 true},
                Size::named("count", {0, std::numeric_limits<int32_t>::max()})};
    buffer_of(kernel, batch.array, 0, side == kStore, ir::CacheHint::normal);
    kernel.size(stride, ir::Type::i64, "stride");
    kernel.size(batch_stride, ir::Type::i64, "batch_stride");
    kernel.size(batch.count, ir::Type::i32, "count");
    return batch;
  }

  /// Loads or stores with neighbouring threads along one axis. A load returns its values' parts in turn.
  ir::Values transfer(KernelBuilder& kernel, const Batch& batch, TileAxis along,
                      const std::vector<Element>& stored) const {
    kernel.ir().comment(along == kPoint ? "Neighbouring threads take neighbouring points."
                                        : "Neighbouring threads take neighbouring transforms.");
    Exchanger exchanger(kernel, shared_budget_);
    const std::vector<Site> sites = coalesced_sites(along);
    std::vector<Site> present = sites;
    for (Site& site : present) site.live = Condition::less(site.at[kTransform], batch.count);
    const bool loads = stored.empty();
    const std::vector<Site> from = loads ? sites : own_sites();
    const std::vector<Site> to = loads ? own_sites() : sites;
    kernel.record({.kind = Stage::Kind::load, .taken = from});
    std::vector<Element> values =
        loads ? load_array(kernel, batch.array, present, ir::CacheHint::normal) : stored;
    for (size_t i = 0; loads && i < values.size(); ++i)
      values[i] = zero_outside(kernel, present[i].live, values[i]);
    values = move(exchanger, make_items(from, values), to, fft_.length);
    kernel.record({.kind = Stage::Kind::store, .given = to});
    if (!loads) {
      store_array(kernel, batch.array, make_items(present, values));
      return {};
    }
    ir::Values parts;
    for (const Element& value : values) parts.insert(parts.end(), {value.re, value.im});
    return parts;
  }

  ir::Value points_are_nearer(KernelBuilder& kernel, const Batch& batch) const {
    if (fft_.ffts_per_block == 1) return kernel.ir().boolean(true);
    const auto distance = [&](TileAxis axis) {
      return apply(ir::Op::abs, emit(kernel, batch.array.strides[axis], ir::Type::i64));
    };
    const ir::Value between_points = distance(kPoint);
    return compare(ir::Op::less_equal, between_points,
                   apply(ir::Op::max, distance(kTransform), between_points.like(1)));
  }

  Routine transfer_routine(Side side) {
    RoutineBuilder builder(team_.threads, fft_.dtype, tables_);
    KernelBuilder& kernel = builder.kernel();
    const Batch batch = declare_batch(kernel, side);
    std::vector<Element> values = side == kStore ? builder.read(own_sites()) : std::vector<Element>();
    const ir::Values parts = kernel.ir().branch(
        points_are_nearer(kernel, batch), [&] { return transfer(kernel, batch, kPoint, values); },
        [&] { return transfer(kernel, batch, kTransform, values); });
    if (side == kLoad) {
      for (size_t k = 0; k < parts.size(); k += 2) values.push_back({parts[k], parts[k + 1]});
      builder.write(own_sites(), values);
    }

    const std::string read_only = side == kLoad ? "const " : "";
    Routine routine =
        builder.finish(name_ + (side == kLoad ? "_load" : "_store"),
                       {(side == kStore ? "const " : "") + array_parameter(),
                        fmt::format("{}{}* p", read_only, cpp_type(fft_.dtype)), "long long stride",
                        "long long batch_stride", "int count", "void* shared"});
    // Each branch has recorded its own access to `v`.
    routine.stages.erase(side == kLoad ? routine.stages.end() - 1 : routine.stages.begin());
    routine.initialisers[1] = fmt::format("({}{}*)p", read_only, cpp_type(component_of(fft_.dtype)));
    routine.function.description = {
        fmt::format("Point j of the block's transform f is p[f * batch_stride + j * stride]. Transforms from "
                    "`count` on are {}.",
                    side == kLoad ? "not read, and are 0" : "not written")};
    return routine;
  }

  const std::string& name_;
  const spec::BlockFft& fft_;
  FftShape shape_;
  Team team_;
  int64_t shared_budget_;
  TablePool tables_;
};

}  // namespace

Header block_fft_header(const std::string& name, const spec::BlockFft& fft, const Target& target) {
  return BlockFftBuilder(name, fft, target).build();
}

}  // namespace heddle::device
