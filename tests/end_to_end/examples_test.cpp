// The specs in examples/.
#include <algorithm>

#include "tests/support/end_to_end.hpp"
#include "tests/support/files.hpp"

namespace heddle::test {
namespace {

struct Example {
  const char* name;
  size_t kernels;  ///< That a launch runs on sm_90.
  SizeValues sizes = {};
};

const std::vector<Example> kExamples{
    {"coil_combination", 1},
    {"cross_correlation", 1},
    {"gated_convolution", 1},
    {"inverse_stft", 2, {{"frames", 20}}},
    {"iq_channeliser", 1},
    {"lattice_even_odd", 1},
    {"log_mel", 5, {{"n", 2000}}},
    {"long_convolution", 1},
    {"magnitude_and_phase", 1},
    {"mri_reconstruction", 1},
    {"neumann_poisson", 1},
    {"optical_propagation", 1},
    {"overlap_save", 2, {{"n", 5000}}},
    {"pme_reciprocal", 1},
    {"poisson_solve", 1},
    {"polyphase_channeliser", 2},
    {"ptychography", 2},
    {"pulse_compression", 1},
    {"radar_detection", 3},
    {"shifted_windows", 1},
    {"speech_stft", 1},
    {"stokes_spectrometer", 1},
    {"welch_spectrum", 1},
};

std::string example(const std::string& name) { return read_repository_file("examples/" + name + ".json"); }

}  // namespace

END_TO_END_TEST("the examples give right results (slow)") {
  std::vector<Trial> trials;
  for (const Example& one : kExamples) trials.push_back({example(one.name), one.sizes});
  check_all(trials, backend);
}

TEST_CASE("the examples take the kernels that they should (slow)" * doctest::test_suite("end_to_end")) {
  for (const Example& one : kExamples) {
    INFO(std::string(one.name));
    const auto runs = [&](const KernelLaunch& launch) { return launch.blocks.evaluate(one.sizes) > 0; };
    CHECK(std::ranges::count_if(program_of(example(one.name)).recipe.launches, runs) == one.kernels);
  }
}

}  // namespace heddle::test
