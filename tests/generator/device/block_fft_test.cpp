#include <doctest/doctest.h>

#include "generator/device/header.hpp"
#include "runtime/reference/compare.hpp"
#include "runtime/reference/random.hpp"
#include "runtime/simulator/call.hpp"
#include "tests/support/device_specs.hpp"
#include "tests/support/scratch.hpp"
#include "tools/cli/run/wrapper.hpp"

namespace heddle::test {
namespace {

device::Header header_for_hopper(const spec::Spec& spec) {
  return device::generate_header(spec, Target::for_arch(90));
}

/// Simulates a full block, and one with a single transform.
void check_block_fft(const spec::Spec& spec) {
  INFO(spec.canonical);
  const auto& fft = std::get<spec::BlockFft>(spec.body);
  const device::Header header = header_for_hopper(spec);
  CHECK(header.block_threads * header.items == fft.length * fft.ffts_per_block);
  CHECK(header.shared_bytes <= Target::for_arch(90).block_shared_bytes);
  if (fft.items > 0) CHECK(header.items == fft.items);
  const reference::HostArray input =
      reference::random_array(fft.dtype, {fft.ffts_per_block + 1, fft.length}, 1);
  const reference::Comparison comparison =
      compare(reference::expect(fft, input), cli::simulate_wrapper(spec, header, input));
  CHECK_MESSAGE(comparison.passed(), comparison.summary());
  CHECK(comparison.error <= reference::accuracy_bound(fft.length, component_of(fft.dtype)));
}

/// Loads `count` transforms of a block into `v`, and stores them again elsewhere. Returns the lesser
/// efficiency.
double check_transfer(const spec::Spec& spec, int64_t stride, int64_t batch_stride, int count) {
  INFO(spec.canonical, ", strides ", stride, " and ", batch_stride, ", count ", count);
  const auto& fft = std::get<spec::BlockFft>(spec.body);
  const device::Header header = header_for_hopper(spec);
  const int threads = header.block_threads / fft.ffts_per_block;
  const int64_t origin = stride < 0 ? -stride * fft.length : 0;
  const int64_t room = std::abs(stride) * (fft.length + 1) + batch_stride * fft.ffts_per_block;
  const reference::HostArray source = reference::random_array(fft.dtype, {room}, 2);
  reference::HostArray destination = reference::HostArray::zeros(fft.dtype, {room});
  reference::HostArray held =
      reference::HostArray::zeros(fft.dtype, {fft.ffts_per_block, header.items * threads});
  for (int transform = 0; transform < std::min(count, fft.ffts_per_block); ++transform) {
    for (int point = 0; point < fft.length; ++point) {
      const int64_t place = origin + transform * batch_stride + point * stride;
      held.set_bits((transform * threads + point % threads) * header.items + point / threads,
                    source.bits(place));
      destination.set_bits(place, source.bits(place));
    }
  }

  std::vector<std::byte> arrays(held.bytes.size(), std::byte{1});
  const auto call = [&](device::RoutineRole role, sim::Allocation& memory) {
    return sim::call(header, header.routines[role], arrays,
                     {sim::KernelArgument::pointer(memory, memory.data() + origin * bytes_of(fft.dtype)),
                      {static_cast<uint64_t>(stride)},
                      {static_cast<uint64_t>(batch_stride)},
                      {static_cast<uint64_t>(count)}});
  };
  sim::Allocation from("the source", sim::Allocation::Use::input, std::ssize(source.bytes));
  sim::Allocation to("the destination", sim::Allocation::Use::scratch, from.bytes());
  std::ranges::copy(source.bytes, from.data());
  const double loading = call(device::kLoadRoutine, from).loads.efficiency();
  CHECK(arrays == held.bytes);
  const double storing = call(device::kStoreRoutine, to).stores.efficiency();
  CHECK(std::ranges::equal(destination.bytes, std::span(to.data(), to.bytes())));
  return std::min(loading, storing);
}

}  // namespace

TEST_SUITE("device functions") {
  TEST_CASE("block FFTs of every length to 130 are right (slow)") {
    for (int length = 1; length <= 130; ++length)
      check_block_fft(block_fft_spec(length % 3 == 1 ? DType::complex128 : DType::complex64, length,
                                     1 + length % 7, 0, length % 4 == 1));
  }

  TEST_CASE("block FFTs are right with every count of items that fits (slow)") {
    for (const int length : {64, 360, 512, 2 * 3 * 67}) {
      for (const int64_t items : divisors(length)) {
        if (items <= 16)
          check_block_fft(
              block_fft_spec(DType::complex64, length, 2, static_cast<int>(items), items % 4 == 0));
      }
    }
  }

  TEST_CASE("long block FFTs are right, primes included (slow)") {
    for (const int length :
         {961, 1000, 1001, 1021, 1024, 2048, 2187, 4096, 4 * 1009, 8 * 509, 8192, 15625, 16384, 20480})
      check_block_fft(block_fft_spec(DType::complex64, length));
    for (const int length : {1021, 4096, 8192})
      check_block_fft(block_fft_spec(DType::complex128, length, 1, 0, true));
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
      CHECK(sim::call(header, routine, arrays).bank_conflicts() == 0);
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

  TEST_CASE("a block FFT that does not fit says what does") {
    const auto generate = [](int64_t length, int ffts, int items) {
      return header_for_hopper(block_fft_spec(DType::complex64, length, ffts, items));
    };
    CHECK_REFUSED(invalid_spec, generate(4096, 1, 2), "These values of items fit: 4, 8, 16, 32, 64");
    CHECK_REFUSED(invalid_spec, generate(4096, 16, 0), "It fits with ffts_per_block 4");
    CHECK_REFUSED(invalid_spec, generate(2003, 1, 0), "The nearest lengths that fit are 2002 and 2004");
    CHECK_REFUSED(invalid_spec, generate(2147483647, 1, 0), "The longest that fits is 20480");
  }
}

}  // namespace heddle::test
