#include <doctest/doctest.h>

#include <bit>
#include <numeric>
#include <set>
#include <sstream>

#include "generator/device/fft_shape.hpp"
#include "generator/device/header.hpp"
#include "generator/spec/block_fft.hpp"
#include "runtime/reference/compare.hpp"
#include "runtime/reference/random.hpp"
#include "runtime/simulator/call.hpp"
#include "tests/support/device_specs.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scratch.hpp"
#include "tools/cli/run/wrapper.hpp"

namespace heddle::test {
namespace {

device::Header header_for_hopper(const spec::Spec& spec) {
  return device::generate_header(spec, Target::for_arch(90));
}

enum class Algorithm { butterflies, rader, rader_in_a_digit, bluestein };

Algorithm algorithm_of(const device::Header& header, int64_t length) {
  const int64_t points =
      std::reduce(header.radices.begin(), header.radices.end(), int64_t{1}, std::multiplies());
  if (points >= length) return points == length ? Algorithm::butterflies : Algorithm::bluestein;
  return points == length - 1 ? Algorithm::rader : Algorithm::rader_in_a_digit;
}

/// Simulates a full block, and one with a single transform.
Algorithm check_block_fft(const spec::Spec& spec) {
  INFO(spec.canonical);
  const auto& fft = std::get<spec::BlockFft>(spec.body);
  const device::Header header = header_for_hopper(spec);
  CHECK(header.block_threads * header.items == fft.length * fft.ffts_per_block);
  CHECK(header.shared_bytes <= Target::for_arch(90).block_shared_bytes);
  if (fft.items > 0) CHECK(header.items == fft.items);
  const reference::HostArray input = reference::random_array(
      spec::input_of(fft).dtype, {fft.ffts_per_block + 1, spec::input_of(fft).length}, 1);
  const reference::Comparison comparison =
      compare(reference::expect(fft, input), cli::simulate_wrapper(spec, header, input));
  CHECK_MESSAGE(comparison.passed(), comparison.summary());
  CHECK(comparison.error <= reference::accuracy_bound(fft.length, component_of(fft.dtype)));
  return algorithm_of(header, fft.length);
}

/// Returns the place of an element among all threads' arrays, as the header's contract gives it.
int64_t promised_place(int64_t transform, int64_t element, int threads, int slots) {
  return (transform * threads + element % threads) * slots + element / threads;
}

/// Calls the transform alone, on values laid out by hand. Slots that hold no bin start as garbage.
void check_layout(const spec::Spec& spec) {
  INFO(spec.canonical);
  const auto& fft = std::get<spec::BlockFft>(spec.body);
  const device::Header header = header_for_hopper(spec);
  const device::Routine& routine = header.routines[device::kMainRoutine];
  const int threads = header.block_threads / fft.ffts_per_block;
  const spec::FftRow from = spec::input_of(fft);
  const spec::FftRow to = spec::output_of(fft);
  const reference::HostArray input =
      reference::random_array(from.dtype, {fft.ffts_per_block, from.length}, 1);
  reference::HostArray given =
      reference::random_array(from.dtype, {header.block_threads, routine.array_items.front()}, 2);
  reference::HostArray taken =
      reference::random_array(to.dtype, {header.block_threads, routine.array_items.back()}, 3);
  for (int64_t k = 0; k < input.count(); ++k)
    given.set_bits(promised_place(k / from.length, k % from.length, threads, routine.array_items.front()),
                   input.bits(k));
  if (spec::is_real(fft)) {
    sim::call(header, routine, {given.bytes, taken.bytes});
  } else {
    sim::call(header, routine, {given.bytes});
    taken = given;
  }
  reference::HostArray output = reference::HostArray::zeros(to.dtype, {fft.ffts_per_block, to.length});
  for (int64_t k = 0; k < output.count(); ++k) {
    const int64_t place = promised_place(k / to.length, k % to.length, threads, routine.array_items.back());
    output.set_bits(k, taken.bits(place));
    taken.set_bits(place, {});
  }
  const reference::Comparison comparison = compare(reference::expect(fft, input), output);
  CHECK_MESSAGE(comparison.passed(), comparison.summary());
  CHECK(std::ranges::count(taken.bytes, std::byte{0}) == std::ssize(taken.bytes));
}

struct ReleasedShape {
  spec::Spec spec;
  Target target;
  int items;  ///< 0 if the spec does not fit.
  int shared_bytes;
};

std::vector<ReleasedShape> released_shapes() {
  std::istringstream lines(read_repository_file("tests/data/block_fft_shapes_v1.txt"));
  std::vector<ReleasedShape> shapes;
  for (std::string line; std::getline(lines, line);) {
    std::string dtype;
    int arch = 0;
    int length = 0;
    int transforms = 0;
    int items = 0;
    int shared_bytes = 0;
    if (!(std::istringstream(line) >> arch >> dtype >> length >> transforms >> items >> shared_bytes))
      continue;
    shapes.push_back(
        {block_fft_spec(dtype == "complex64" ? DType::complex64 : DType::complex128, length, transforms),
         Target::for_arch(arch), items, shared_bytes});
  }
  return shapes;
}

/// Loads `count` transforms of a block into an array, or stores them from it. Returns the efficiency.
double check_helper(const spec::BlockFft& fft, const device::Header& header, device::RoutineRole role,
                    int64_t stride, int64_t batch_stride, int count) {
  const bool loads = role == device::kLoadRoutine;
  const spec::FftRow row = loads ? spec::input_of(fft) : spec::output_of(fft);
  const int slots = header.routines[role].array_items.front();
  const int64_t origin = stride < 0 ? -stride * row.length : 0;
  const int64_t room = std::abs(stride) * (row.length + 1) + batch_stride * fft.ffts_per_block;
  std::array memory{reference::random_array(row.dtype, {room}, 2),
                    reference::HostArray::zeros(row.dtype, {room})};
  std::array held{reference::random_array(row.dtype, {header.block_threads, slots}, 3),
                  reference::HostArray::zeros(row.dtype, {header.block_threads, slots})};
  // The second of each pair becomes what a copy from the first of the other should leave.
  for (int transform = 0; transform < std::min(count, fft.ffts_per_block); ++transform) {
    for (int element = 0; element < row.length; ++element) {
      const int64_t address = origin + transform * batch_stride + element * stride;
      const int64_t place =
          promised_place(transform, element, header.block_threads / fft.ffts_per_block, slots);
      held[1].set_bits(place, memory[0].bits(address));
      memory[1].set_bits(address, held[0].bits(place));
    }
  }
  sim::Allocation p("p", loads ? sim::Allocation::Use::input : sim::Allocation::Use::scratch,
                    std::ssize(memory[0].bytes));
  if (loads) std::ranges::copy(memory[0].bytes, p.data());
  const sim::Counters counters =
      sim::call(header, header.routines[role], {held[0].bytes},
                {sim::KernelArgument::pointer(p, p.data() + origin * bytes_of(row.dtype)),
                 {static_cast<uint64_t>(stride)},
                 {static_cast<uint64_t>(batch_stride)},
                 {static_cast<uint64_t>(count)}});
  if (loads) {
    CHECK(held[0].bytes == held[1].bytes);
  } else {
    CHECK(std::ranges::equal(memory[1].bytes, std::span(p.data(), p.bytes())));
  }
  return (loads ? counters.loads : counters.stores).efficiency();
}

/// Returns the lesser efficiency of the two helpers.
double check_transfer(const spec::Spec& spec, int64_t stride, int64_t batch_stride, int count) {
  INFO(spec.canonical, ", strides ", stride, " and ", batch_stride, ", count ", count);
  const auto& fft = std::get<spec::BlockFft>(spec.body);
  const device::Header header = header_for_hopper(spec);
  return std::min(check_helper(fft, header, device::kLoadRoutine, stride, batch_stride, count),
                  check_helper(fft, header, device::kStoreRoutine, stride, batch_stride, count));
}

}  // namespace

TEST_SUITE("device functions") {
  TEST_CASE("block FFTs of every length to 130 are right (slow)") {
    std::set<Algorithm> reached;
    for (int length = 1; length <= 130; ++length)
      reached.insert(check_block_fft(block_fft_spec(length % 3 == 1 ? DType::complex128 : DType::complex64,
                                                    length, 1 + length % 7, 0, length % 4 == 1)));
    CHECK(reached.size() == 4);
  }

  TEST_CASE("real block FFTs of odd and even lengths are right, by every algorithm (slow)") {
    std::vector<int> lengths(40);
    std::iota(lengths.begin(), lengths.end(), 1);
    lengths.insert(lengths.end(),
                   {64, 67, 83, 100, 134, 167, 201, 243, 257, 334, 360, 512, 1000, 1021, 4096});
    for (const bool inverse : {false, true}) {
      std::set<Algorithm> reached;
      for (const int length : lengths) {
        const DType dtype = (length % 3 == 1) == inverse ? DType::float64 : DType::float32;
        reached.insert(
            check_block_fft(block_fft_spec(dtype, length, length < 200 ? 1 + length % 5 : 1, 0, inverse)));
      }
      CHECK(reached.size() == 4);
    }
  }

  TEST_CASE("a block FFT's values lie where its header says") {
    for (const bool inverse : {false, true}) {
      check_layout(block_fft_spec(DType::complex64, 96, 3, 0, inverse));
      check_layout(block_fft_spec(DType::float32, 64, 4, 8, inverse));
      check_layout(block_fft_spec(DType::float64, 45, 2, 3, inverse));
      check_layout(block_fft_spec(DType::float32, 67, 2, 1, inverse));
    }
  }

  TEST_CASE("block FFTs keep the items of the release, and fit where they did") {
    const std::vector<ReleasedShape> shapes = released_shapes();
    REQUIRE(shapes.size() > 300);
    for (const ReleasedShape& released : shapes) {
      INFO(released.spec.canonical, " on sm_", released.target.arch);
      const auto& fft = std::get<spec::BlockFft>(released.spec.body);
      if (released.items == 0) {
        CHECK_REFUSED(invalid_spec, device::fft_shapes(fft, released.target), "does not fit");
      } else {
        CHECK(device::fft_shapes(fft, released.target).front().items == released.items);
      }
    }
  }

  TEST_CASE("long block FFTs of a power of two need no more shared memory than in the release (slow)") {
    for (const ReleasedShape& released : released_shapes()) {
      const auto length = static_cast<uint64_t>(std::get<spec::BlockFft>(released.spec.body).length);
      if (released.items == 0 || length < 128 || !std::has_single_bit(length)) continue;
      INFO(released.spec.canonical, " on sm_", released.target.arch);
      CHECK(device::generate_header(released.spec, released.target).shared_bytes <= released.shared_bytes);
    }
  }

  TEST_CASE("block FFTs are right with every count of items that fits (slow)") {
    for (const int length : {64, 360, 512, 2 * 3 * 67}) {
      for (const int64_t items : divisors(length)) {
        if (items > 16) continue;
        for (const DType dtype : {DType::complex64, DType::float32})
          check_block_fft(block_fft_spec(dtype, length, 2, static_cast<int>(items), items % 4 == 0));
      }
    }
  }

  TEST_CASE("long block FFTs are right, primes included (slow)") {
    for (const int length :
         {961, 1000, 1001, 1021, 1024, 2048, 2187, 4096, 4 * 1009, 8 * 509, 8192, 15625, 16384, 20480})
      check_block_fft(block_fft_spec(DType::complex64, length));
    for (const int length : {1021, 4096, 8192})
      check_block_fft(block_fft_spec(DType::complex128, length, 1, 0, true));
    check_block_fft(block_fft_spec(DType::float32, 16384));
    check_block_fft(block_fft_spec(DType::float32, 20480, 1, 0, true));
    check_block_fft(block_fft_spec(DType::complex64, 16, 1024));
    check_block_fft(block_fft_spec(DType::complex64, 37, 64));
  }

  TEST_CASE("a block FFT of a power of two exchanges only between its passes, with no bank conflict") {
    for (int length = 2; length <= 4096; length *= 2) {
      INFO(length);
      const device::Header header =
          header_for_hopper(block_fft_spec(DType::complex64, length, std::clamp(2048 / length, 1, 128)));
      const device::Routine& routine = header.routines[device::kMainRoutine];
      CHECK(std::ranges::count(routine.stages, Stage::Kind::shared_memory, &Stage::kind) <
            std::ssize(header.radices));
      std::vector<std::byte> arrays(header.block_threads * header.items * 8);
      CHECK(sim::call(header, routine, {arrays}).bank_conflicts() == 0);
    }
  }

  TEST_CASE(
      "the load and store helpers take any strides and count, and coalesce whichever stride is 1 (slow)") {
    for (const spec::Spec& spec :
         {block_fft_spec(DType::complex64, 512, 4), block_fft_spec(DType::complex64, 8, 32, 8),
          block_fft_spec(DType::complex128, 64, 8, 16), block_fft_spec(DType::complex64, 60, 16, 6)}) {
      const auto& fft = std::get<spec::BlockFft>(spec.body);
      const double least = fft.length == 60 ? 0.8 : 1;  // Some of its warps start within a sector.
      CHECK(check_transfer(spec, 1, fft.length, fft.ffts_per_block) >= least);
      CHECK(check_transfer(spec, 64, 1, fft.ffts_per_block) >= least);
      CHECK(check_transfer(spec, 4, 4 * fft.length, 1000) < 0.6);
      for (const int count : {-1, 0, 1, fft.ffts_per_block - 1}) {
        check_transfer(spec, -1, fft.length + 3, count);
        check_transfer(spec, 67, 2, count);
      }
    }
  }

  TEST_CASE("a real block FFT's helpers move its samples and its bins (slow)") {
    for (const spec::Spec& spec :
         {block_fft_spec(DType::float32, 128, 8, 8), block_fft_spec(DType::float64, 45, 4, 15, true)}) {
      const auto& fft = std::get<spec::BlockFft>(spec.body);
      CHECK(check_transfer(spec, 1, fft.length, fft.ffts_per_block) > 0.7);
      CHECK(check_transfer(spec, 64, 1, fft.ffts_per_block) == 1);
      for (const int count : {0, fft.ffts_per_block - 1}) {
        check_transfer(spec, -1, fft.length + 3, count);
        check_transfer(spec, 67, 2, count);
      }
    }
  }

  TEST_CASE("a block FFT that does not fit says what does") {
    const auto generate = [](int64_t length, int ffts, int items) {
      return header_for_hopper(block_fft_spec(DType::complex64, length, ffts, items));
    };
    CHECK_REFUSED(invalid_spec, generate(4096, 1, 2), "These values of items fit: 4, 8, 16, 32, 64");
    CHECK_REFUSED(invalid_spec, generate(4096, 16, 0), "It fits with ffts_per_block 4");
    CHECK_REFUSED(invalid_spec, generate(2003, 1, 0), "The nearest lengths that fit are 2002 and 2004");
    CHECK_REFUSED(invalid_spec, generate(2147483647, 1, 0), "The longest that fits is 20480");
    CHECK_REFUSED(invalid_spec, header_for_hopper(block_fft_spec(DType::float32, 2003)),
                  "a float32 block FFT of length 2003");
  }
}

}  // namespace heddle::test
