// The specs in examples/.
#include <map>

#include "tests/support/end_to_end.hpp"
#include "tests/support/files.hpp"

namespace heddle::test {
namespace {

/// The kernels that each takes on sm_90.
const std::map<std::string, size_t> kExampleKernels{
    {"iq_channeliser", 1},      {"lattice_even_odd", 1},    {"long_convolution", 1},
    {"mri_reconstruction", 1},  {"optical_propagation", 1}, {"poisson_solve", 1},
    {"pulse_compression", 1},   {"shifted_windows", 1},     {"speech_stft", 1},
    {"cross_correlation", 1},   {"gated_convolution", 1},   {"magnitude_and_phase", 1},
    {"neumann_poisson", 1},     {"welch_spectrum", 1},      {"polyphase_channeliser", 2},
    {"stokes_spectrometer", 1}, {"coil_combination", 1},    {"radar_detection", 3},
    {"pme_reciprocal", 1},
};

std::string example(const std::string& name) { return read_repository_file("examples/" + name + ".json"); }

}  // namespace

END_TO_END_TEST("the examples give right results") {
  std::vector<Trial> trials;
  trials.reserve(kExampleKernels.size());
  for (const auto& entry : kExampleKernels) trials.push_back({example(entry.first)});
  check_all(trials, backend);
}

TEST_CASE("the examples take the kernels that they should (slow)" * doctest::test_suite("end_to_end")) {
  for (const auto& entry : kExampleKernels) {
    INFO(entry.first);
    CHECK(program_of(example(entry.first)).recipe.launches.size() == entry.second);
  }
}

}  // namespace heddle::test
