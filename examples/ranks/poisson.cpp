// Solves Poisson's equation on a grid that is cut into slabs, one for each GPU. Heddle runs each rank's
// tasks, and NCCL exchanges their blocks. One thread drives all GPUs; with a process for each, only the
// set-up differs.
//
//     heddle split poisson.json --set n=256 --ranks 2 --axis 0 -o tasks.json
//     heddle-poisson tasks.json
#include <cuda_runtime.h>
#include <nccl.h>

#include <cmath>
#include <complex>
#include <cstdio>
#include <fstream>
#include <heddle/heddle.hpp>
#include <nlohmann/json.hpp>
#include <numbers>

namespace {

using Json = nlohmann::json;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void check(ncclResult_t status) {
  if (status != ncclSuccess) throw std::runtime_error(ncclGetErrorString(status));
}

size_t count_of(const Json& shape) {
  size_t count = 1;
  for (const Json& extent : shape) count *= extent.get<size_t>();
  return count;
}

/// The tasks form a chain, so two buffers serve them all. They last until the program ends.
struct Rank {
  int number = 0;
  ncclComm_t communicator = nullptr;
  cudaStream_t stream = nullptr;
  char* from = nullptr;
  char* to = nullptr;
};

std::vector<Rank> start_ranks(int count, size_t buffer_bytes) {
  std::vector<ncclComm_t> communicators(count);
  check(ncclCommInitAll(communicators.data(), count, nullptr));
  std::vector<Rank> ranks;
  for (int number = 0; number < count; ++number) {
    Rank& rank = ranks.emplace_back(Rank{number, communicators[number]});
    check(cudaSetDevice(number));
    check(cudaStreamCreate(&rank.stream));
    check(cudaMalloc(&rank.from, buffer_bytes));
    check(cudaMalloc(&rank.to, buffer_bytes));
  }
  return ranks;
}

void run_spec(const heddle::Context& context, const Json& spec, const std::vector<Rank>& ranks) {
  for (const Rank& rank : ranks) {
    check(cudaSetDevice(rank.number));
    heddle::Arguments arguments;
    arguments.input(rank.from).output(rank.to);
    if (spec.contains("scalars")) arguments.scalar("rank", int64_t{rank.number});
    context.plan(heddle::Spec::from_text(spec.dump())).launch(arguments, rank.stream);
  }
}

void run_all_to_all(size_t bytes, const std::vector<Rank>& ranks) {
  const size_t block = bytes / ranks.size();
  check(ncclGroupStart());
  for (const Rank& rank : ranks) {
    for (const Rank& peer : ranks) {
      const size_t offset = peer.number * block;
      check(ncclSend(rank.from + offset, block, ncclChar, peer.number, rank.communicator, rank.stream));
      check(ncclRecv(rank.to + offset, block, ncclChar, peer.number, rank.communicator, rank.stream));
    }
  }
  check(ncclGroupEnd());
}

/// A wave whose Laplacian is this many times itself.
constexpr float kEigenvalue = -(1 + 4 + 9);

float wave_at(size_t position, size_t n) {
  const size_t steps = position / (n * n) + 2 * (position / n % n) + 3 * (position % n);
  return static_cast<float>(
      std::sin(2 * std::numbers::pi * static_cast<double>(steps) / static_cast<double>(n)));
}

/// Returns the largest error.
float solve(const Json& split) {
  const Json& grid = split.at("arrays").at("input");
  if (grid.at("axes") != Json{0}) throw std::runtime_error("this program takes slabs along axis 0");
  const auto n = grid.at("shape").at(0).get<size_t>();
  // The exchanges all move half spectra of one size, which is a little more than that of a slab.
  const size_t bytes = count_of(split.at("tasks").at(1).at("shape")) * sizeof(std::complex<float>);
  std::vector<Rank> ranks = start_ranks(split.at("mesh").at(0).get<int>(), bytes);

  std::vector<float> slab(count_of(grid.at("share")));
  for (const Rank& rank : ranks) {
    for (size_t k = 0; k < slab.size(); ++k)
      slab[k] = kEigenvalue * wave_at(rank.number * slab.size() + k, n);
    check(cudaSetDevice(rank.number));
    check(cudaMemcpy(rank.from, slab.data(), slab.size() * sizeof(float), cudaMemcpyDefault));
  }

  const heddle::Context context;
  for (const Json& task : split.at("tasks")) {
    task.contains("spec") ? run_spec(context, task.at("spec"), ranks) : run_all_to_all(bytes, ranks);
    for (Rank& rank : ranks) std::swap(rank.from, rank.to);
  }

  float error = 0;
  for (const Rank& rank : ranks) {
    check(cudaStreamSynchronize(rank.stream));
    check(cudaMemcpy(slab.data(), rank.from, slab.size() * sizeof(float), cudaMemcpyDefault));
    // The last slabs may end in padding.
    for (size_t k = 0, position = rank.number * slab.size(); k < slab.size() && position < n * n * n;
         ++k, ++position) {
      const float difference = std::abs(slab[k] - wave_at(position, n));
      error = std::isnan(difference) ? difference : std::max(error, difference);
    }
  }
  for (const Rank& rank : ranks) check(ncclCommDestroy(rank.communicator));
  return error;
}

}  // namespace

int main(int count, char** arguments) try {
  std::ifstream file(count == 2 ? arguments[1] : "");
  if (!file) throw std::runtime_error("give the path of the file that heddle split wrote");
  const float error = solve(Json::parse(file));
  std::printf("The largest error is %.1e.\n", error);
  return error < 1e-4 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
