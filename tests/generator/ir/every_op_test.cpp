// The simulator never sees the printer or templates/. These tests tie the two together: kernels that use
// every op, on every pair of edge values, must compile cleanly everywhere and give the simulator's bits on a
// GPU.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cfloat>
#include <cmath>
#include <cstring>

#include "generator/ir/print.hpp"
#include "runtime/compile/compiler.hpp"
#include "runtime/gpu/function.hpp"
#include "runtime/reference/random.hpp"
#include "runtime/simulator/launch.hpp"
#include "tests/support/raw_ir.hpp"

namespace heddle::ir {
namespace {

using std::uint64_t;

constexpr int kEdges = 64;
constexpr int kProbeThreads = 128;
constexpr int kProbeBlocks = kEdges * kEdges / kProbeThreads;
constexpr int kSamples = kEdges * kEdges;

/// In 8 bytes each, and filled up with random values.
std::vector<uint64_t> edge_values(Type type) {
  const std::vector<double> reals = {0,
                                     -0.0,
                                     1,
                                     -1,
                                     0.5,
                                     1.5,
                                     2.5,
                                     -2.5,
                                     0.1,
                                     3,
                                     -7,
                                     M_PI,
                                     M_PI / 2,
                                     100,
                                     65504,
                                     65520,
                                     99999,
                                     100001,
                                     0x1p-24,
                                     0x1p-25,
                                     0x1.01p0,
                                     0x1.0100000001p0,
                                     0x1.0020000001p0,
                                     0x1p31,
                                     -0x1p31,
                                     0x1p32,
                                     0x1p63,
                                     -0x1p63,
                                     0x1p64,
                                     1e9 + 1,
                                     -1e22,
                                     0x1.6ac5b262ca1ffp849,
                                     FLT_MAX,
                                     FLT_MIN,
                                     FLT_TRUE_MIN,
                                     DBL_MAX,
                                     DBL_TRUE_MIN,
                                     HUGE_VAL,
                                     -HUGE_VAL,
                                     NAN};
  const std::vector<int64_t> integers = {0,
                                         1,
                                         -1,
                                         2,
                                         -2,
                                         7,
                                         -7,
                                         31,
                                         0x80,
                                         0x7c00,
                                         0x7e00,
                                         0x8001,
                                         0xffff,
                                         0x1000001,
                                         INT32_MAX,
                                         INT32_MIN,
                                         UINT32_MAX,
                                         int64_t{1} << 32,
                                         (int64_t{1} << 53) + 1,
                                         INT64_MAX,
                                         INT64_MIN};
  std::vector<uint64_t> bits(kEdges);
  for (std::size_t k = 0; k < bits.size(); ++k) {
    const auto random = static_cast<int64_t>(reference::random_word(1, k));
    const double real =
        k < reals.size() ? reals[k] : std::ldexp(static_cast<double>(random), static_cast<int>(k % 24) - 66);
    bits[k] = k < integers.size() ? integers[k] : random >> k % 48;
    if (type == Type::f64) bits[k] = std::bit_cast<uint64_t>(real);
    if (type == Type::f32) bits[k] = std::bit_cast<std::uint32_t>(static_cast<float>(real));
  }
  return bits;
}

/// A kernel whose threads each take a pair of edge values, and store a row of results for each thing tried.
class Probe : public test::RawKernel {
 public:
  struct Row {
    Op op;
    Type type;
    int ulps;  ///< 0 asks for the same bits, or two NaNs.
  };

  explicit Probe(Type input_type, int cluster_blocks = 1)
      : RawKernel(kProbeThreads, 16 * kProbeThreads, cluster_blocks), type(input_type) {}

  void keep(Id value, int ulps = 0) {
    rows.push_back({function.body[value].op, function.body[value].type, ulps});
    if (rows.back().type == Type::boolean) value = add(Op::convert, Type::i32, {value});
    store(out, {value},
          {.offset = (std::ssize(rows) - 1) * kSamples, .bytes = bytes_of(function.body[value].type)});
  }
  Id edge(Id index) {
    return load(at(in, with(Op::remainder, index, kEdges)), type, {.bytes = bytes_of(type)})[0];
  }

  Type type;
  Id in = parameter({.name = "in", .unit_bytes = 8});
  Id sample = global_thread();
  Id out = at(parameter({.name = "out", .unit_bytes = 8, .written = true}), sample);
  Id a = edge(sample);
  Id b = edge(with(Op::quotient, sample, kEdges));
  std::vector<Row> rows;
};

void try_integer_ops(Probe& k) {
  const Type type = k.type;
  for (const Op op : {Op::multiply_high, Op::bit_and, Op::bit_or, Op::bit_xor})
    k.keep(k.add(op, type, {k.a, k.b}));
  const Id small = k.add(Op::bit_and, type, {k.a, k.integer(1023, type)});
  for (const Op op : {Op::quotient, Op::remainder}) {
    for (const int divisor : {7, 16}) {
      for (const Id dividend : {k.a, small}) k.keep(k.add(op, type, {dividend, k.integer(divisor, type)}));
    }
  }
  for (const Op op : {Op::shift_left, Op::shift_right, Op::shift_right_signed}) {
    k.keep(k.add(op, type, {k.a, k.with(Op::quotient, k.sample, kSamples / 8 / bytes_of(type))}));
  }
  for (const int64_t constant :
       {int64_t{0}, int64_t{-3}, int64_t{8}, type == Type::i32 ? INT32_MIN : INT64_MIN}) {
    for (const Op op : {Op::add, Op::multiply, Op::max})
      k.keep(k.add(op, type, {k.a, k.integer(constant, type)}));
    k.keep(k.add(Op::less, Type::boolean, {k.integer(constant, type), k.a}));
  }
  if (type == Type::i64) return;
  for (const int selector : {0x5140, 0x9f80}) k.keep(k.add(Op::permute_bytes, type, {k.a, k.b}, selector));
  k.keep(k.add(Op::from_float16, Type::f32, {k.a}));
  // The samples' numbers run through every 8-bit float, under other bits.
  const Id float8 = k.add(Op::from_float8_e4m3, Type::f32, {k.sample});
  k.keep(float8);
  // These are the numbers of either format, all the ties between them, and their nearest neighbours.
  const Id tie = k.add(Op::from_float16, Type::f32, {k.with(Op::shift_left, k.sample, 4)});
  for (const Type real : {Type::f32, Type::f64}) {
    const double step = real == Type::f32 ? FLT_EPSILON : DBL_EPSILON;
    for (const double factor : {1 - step, 1.0, 1 + step}) {
      const Id value = k.add(Op::multiply, real, {k.add(Op::convert, real, {tie}), k.real(factor, real)});
      for (const Op op : {Op::to_float8_e4m3, Op::to_float8_e5m2}) k.keep(k.add(op, type, {value}));
    }
  }
  for (const Type wide : {Type::i64, Type::f64}) k.keep(k.add(Op::join_words, wide, {k.a, k.b}));
}

void try_float_ops(Probe& k) {
  const Type type = k.type;
  const Id product = k.add(Op::multiply, type, {k.a, k.b});
  k.keep(k.add(Op::fma, type, {k.a, k.b, k.add(Op::negate, type, {product})}));
  k.keep(k.add(Op::add, type, {k.add(Op::multiply, type, {k.a, k.a}), k.b}));
  k.keep(k.add(Op::divide, type, {k.a, k.b}));
  for (const Op op : {Op::sqrt, Op::floor, Op::ceil, Op::round}) k.keep(k.add(op, type, {k.a}));
  for (const Op op : {Op::expm1, Op::log2, Op::log1p, Op::tanh, Op::erf}) k.keep(k.add(op, type, {k.a}), 4);
  k.keep(k.add(Op::erfc, type, {k.a}), 6);
  for (const Op op : {Op::exp, Op::log, Op::log10, Op::sin, Op::cos}) k.keep(k.add(op, type, {k.a}), 4);
  k.keep(k.add(Op::sin, type, {product}), 4);
  for (const Op op : {Op::cos, Op::sin}) k.keep(k.add(op, Type::f32, {product}), 4);
  k.keep(k.add(Op::confine, type, {k.a, k.integer(1, Type::boolean)}));
  for (const Op op : {Op::pow, Op::atan2, Op::hypot}) k.keep(k.add(op, type, {k.a, k.b}), 6);
  for (const double constant : {0.0, -0.0, 1.0 / 3, 1e-40, -1e30, HUGE_VAL}) {
    for (const Op op : {Op::add, Op::divide}) k.keep(k.add(op, type, {k.a, k.real(constant, type)}));
  }
  // NaNs may differ in their bits.
  const Id number =
      k.add(Op::select, type, {k.add(Op::equal, Type::boolean, {k.a, k.a}), k.a, k.real(0, type)});
  for (const Op op : {Op::to_float16, Op::to_bfloat16}) k.keep(k.add(op, Type::i32, {number}));
  for (const Op op : {Op::to_float8_e4m3, Op::to_float8_e5m2}) k.keep(k.add(op, Type::i32, {k.a}));
  k.keep(k.add(Op::copy_sign, type, {k.b, number}));
  k.keep(k.add(Op::from_float16, Type::f32, {k.add(Op::to_float16, Type::i32, {k.a})}));
  k.keep(
      k.add(Op::bitcast, Type::f32, {k.with(Op::shift_left, k.add(Op::to_bfloat16, Type::i32, {k.a}), 16)}));
}

Probe arithmetic_probe(Type type) {
  Probe k(type);
  for (const Op op : {Op::add, Op::subtract, Op::multiply, Op::min, Op::max})
    k.keep(k.add(op, type, {k.a, k.b}));
  for (const Op op : {Op::negate, Op::abs}) k.keep(k.add(op, type, {k.a}));
  for (const Op op : {Op::less, Op::less_equal, Op::equal, Op::not_equal})
    k.keep(k.add(op, Type::boolean, {k.a, k.b}));
  const Id less = k.add(Op::less, Type::boolean, {k.a, k.b});
  const Id nonzero = k.add(Op::convert, Type::boolean, {k.a});
  for (const Op op : {Op::bit_and, Op::bit_or, Op::bit_xor})
    k.keep(k.add(op, Type::boolean, {less, nonzero}));
  k.keep(k.add(Op::select, type, {less, k.a, k.add(Op::convert, type, {nonzero})}));
  for (const Type to : {Type::i32, Type::i64, Type::f32, Type::f64}) {
    for (const Op op : {Op::convert, Op::convert_unsigned}) k.keep(k.add(op, to, {k.a}));
    if (bytes_of(to) == bytes_of(type)) k.keep(k.add(Op::bitcast, to, {k.a}));
  }
  for (const Op op : {Op::floor_divide, Op::floor_modulo}) {
    if (type != Type::i32) k.keep(k.add(op, type, {k.a, k.b}));
  }
  for (const Op op : {Op::low_word, Op::high_word}) {
    if (bytes_of(type) == 8) k.keep(k.add(op, Type::i32, {k.a}));
  }
  if (bytes_of(type) == 4) k.keep(k.add(Op::shuffle, type, {k.a, k.with(Op::multiply, k.sample, 7)}));
  is_float(type) ? try_float_ops(k) : try_integer_ops(k);
  return k;
}

void try_accesses(Probe& k, Type lane, int bytes) {
  const Id source = k.at(k.in, k.with(Op::bit_and, k.sample, kEdges - 4));
  const Id guard = k.add(Op::less, Type::boolean, {k.a, k.b});
  std::vector<Id> lanes;
  for (const CacheHint hint : {CacheHint::normal, CacheHint::read_only, CacheHint::streaming}) {
    lanes = k.load(source, lane, {.offset = 2, .bytes = bytes, .guard = guard, .hint = hint, .zeroed = true});
    k.keep(lanes.back());
  }
  k.store(k.at(k.shared(16), k.thread()), lanes, {.bytes = bytes});
  k.add(Op::block_barrier);
  k.keep(k.load(k.at(k.shared(16), k.with(Op::bit_xor, k.thread(), 33)), lane, {.bytes = bytes})[0]);
  k.add(Op::block_barrier);
  // A pair of samples is 16 aligned bytes.
  k.store(k.out, lanes,
          {.offset = std::ssize(k.rows) * kSamples,
           .bytes = bytes,
           .guard = k.with(Op::equal, k.with(Op::bit_and, k.sample, 1), 0),
           .hint = CacheHint::streaming});
  k.rows.push_back({Op::store, Type::i64, 0});
}

Probe memory_probe(int cluster_blocks) {
  Probe k(Type::i32, cluster_blocks);
  for (const int64_t kind : {int64_t{0}, kOneLine})
    k.add(Op::prefetch, Type::none, {k.in, k.with(Op::equal, k.thread(), 0), k.integer(256)}, kind);
  for (const int bytes : {1, 2, 4, 8, 16}) {
    for (const Type lane : {Type::i32, Type::i64, Type::f32, Type::f64}) {
      if (lane == Type::i32 || bytes >= bytes_of(lane)) try_accesses(k, lane, bytes);
    }
  }
  const Id own = k.at(k.shared(), k.thread());
  k.add(Op::begin_if, Type::none, {k.add(Op::less, Type::boolean, {k.a, k.b})});
  const Id loaded = k.edge(k.a);
  k.add(Op::end_if);
  k.store(own, k.add(Op::phi, Type::i32, {loaded, k.b}));
  k.add(Op::warp_barrier);
  k.keep(k.load(k.at(k.shared(), k.with(Op::bit_xor, k.thread(), 1))));
  if (cluster_blocks == 1) return k;
  k.cluster_barrier();
  const Id other = k.add(Op::remote, Type::pointer,
                         {own, k.with(Op::remainder, k.with(Op::add, k.block(), 1), cluster_blocks)});
  k.keep(k.load(other));
  k.store(other, {k.sample}, {.offset = kProbeThreads});
  k.cluster_barrier();
  k.keep(k.load(own, Type::i32, {.offset = kProbeThreads})[0]);
  return k;
}

std::vector<Probe> probes_for(int arch) {
  return {arithmetic_probe(Type::i32), arithmetic_probe(Type::i64), arithmetic_probe(Type::f32),
          arithmetic_probe(Type::f64), memory_probe(std::min(Target::for_arch(arch).cluster_blocks, 4))};
}

std::vector<uint64_t> simulate(const Probe& probe) {
  using sim::Allocation;
  std::vector<uint64_t> results(probe.rows.size() * kSamples);
  const std::vector<uint64_t> edges = edge_values(probe.type);
  Allocation in("in", Allocation::Use::input, edges.data(), 8 * std::ssize(edges));
  Allocation out("out", Allocation::Use::scratch, results.data(), 8 * std::ssize(results));
  sim::launch(probe.function, kProbeBlocks,
              {sim::KernelArgument::pointer(in), sim::KernelArgument::pointer(out)});
  return results;
}

std::shared_ptr<const runtime::Binary> compile_probe(const Probe& probe, int arch, Notation notation) {
  return runtime::Compiler({.memory_only = true})
      .compile({print_kernel(probe.function, "{}", notation)}, arch);
}

std::vector<uint64_t> run_on_gpu(const Probe& probe, Notation notation) {
  const auto device = runtime::Device::current();
  const runtime::Function kernel(*compile_probe(probe, device->arch(), notation), probe.function.name,
                                 device);
  std::vector<uint64_t> results(probe.rows.size() * kSamples);
  const runtime::DeviceBuffer in(8 * kEdges);
  const runtime::DeviceBuffer out(8 * results.size());
  in.upload(edge_values(probe.type).data(), in.size());
  out.fill(0);
  std::byte* pointers[] = {in.data(), out.data()};
  void* arguments[] = {&pointers[0], &pointers[1]};
  const runtime::DeviceStream stream;
  REQUIRE(runtime::driver().cuLaunchKernel(kernel.get(), kProbeBlocks, 1, 1, kProbeThreads, 1, 1,
                                           probe.function.shared_bytes, stream.get(), arguments,
                                           nullptr) == CUDA_SUCCESS);
  stream.synchronize();
  out.download(results.data(), out.size());
  return results;
}

template <class Float>
bool floats_agree(uint64_t a_bits, uint64_t b_bits, int ulps) {
  Float a = 0;
  Float b = 0;
  std::memcpy(&a, &a_bits, sizeof a);
  std::memcpy(&b, &b_bits, sizeof b);
  using Limits = std::numeric_limits<Float>;
  // Overflow is one more step of rounding.
  a = std::clamp(a, Limits::lowest(), Limits::max());
  b = std::clamp(b, Limits::lowest(), Limits::max());
  const Float ulp = std::min(std::abs(a), std::abs(b)) * Limits::epsilon() + Limits::denorm_min();
  return (std::isnan(a) && std::isnan(b)) ||
         (ulps > 0 && std::isfinite(ulp) && std::abs(a - b) <= ulps * ulp);
}

bool agree(const Probe::Row& row, uint64_t a, uint64_t b) {
  if (a == b || !is_float(row.type)) return a == b;
  return row.type == Type::f32 ? floats_agree<float>(a, b, row.ulps) : floats_agree<double>(a, b, row.ulps);
}

}  // namespace

TEST_CASE("every op simulates, and compiles with no warning and no local memory (slow)" *
          doctest::test_suite("printer")) {
  for (const int arch : {75, 90, 120}) {
    for (const Probe& probe : probes_for(arch)) {
      INFO("sm_", arch, ", type ", static_cast<int>(probe.type));
      CHECK_NOTHROW(simulate(probe));
      for (const Notation notation : {Notation::cpp, Notation::ptx}) {
        const auto binary = compile_probe(probe, arch, notation);
        CHECK(binary->warnings == "");
        CHECK(binary->resources.local_bytes == 0);
      }
    }
  }
}

TEST_CASE("every op gives the simulator's bits" * doctest::test_suite("gpu") *
          doctest::skip(!runtime::has_gpu())) {
  Notation notation = Notation::cpp;
  SUBCASE("in C++") {}
  SUBCASE("in PTX") { notation = Notation::ptx; }
  for (const Probe& probe : probes_for(runtime::Device::current()->arch())) {
    const std::vector<uint64_t> simulated = simulate(probe);
    const std::vector<uint64_t> measured = run_on_gpu(probe, notation);
    const std::vector<uint64_t> edges = edge_values(probe.type);
    for (std::size_t row = 0; row < probe.rows.size(); ++row) {
      std::size_t k = row * kSamples;
      while (k + 1 < (row + 1) * kSamples && agree(probe.rows[row], simulated[k], measured[k])) ++k;
      CHECK_MESSAGE(agree(probe.rows[row], simulated[k], measured[k]),
                    fmt::format("type {}, row {}, op {} of {:#x} and {:#x}: simulator {:#x}, GPU {:#x}",
                                static_cast<int>(probe.type), row, static_cast<int>(probe.rows[row].op),
                                edges[k % kEdges], edges[k / kEdges % kEdges], simulated[k], measured[k]));
    }
  }
}

}  // namespace heddle::ir
