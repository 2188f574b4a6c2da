// What plans promise without being run: kernels, workspace, memory traffic, and source that compiles cleanly.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <bit>

#include "generator/spec/parse.hpp"
#include "runtime/compile/compiler.hpp"
#include "runtime/parallel.hpp"
#include "runtime/simulator/simulator.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/random_trial.hpp"

namespace heddle::test {
namespace {

constexpr std::string_view kInPlace = R"("in_place": true)";
constexpr std::string_view kFft = R"({"op": "fft"})";

int64_t workspace_of(const std::string& spec) { return program_of(spec).recipe.workspace_bytes.evaluate({}); }

void check_kernels(const std::vector<std::string>& groups_or_names, size_t most) {
  for (const measure::Case& entry : benchmark_cases(groups_or_names)) {
    INFO(entry.name);
    const Recipe recipe = program_of(entry.spec).recipe;
    const bool has_relay = recipe.launches.back().entry.ends_with("relay");
    const auto runs_for_one = [&](const KernelLaunch& launch) {
      return has_relay ? launch.entry.find("relay") == std::string::npos
                       : launch.blocks.evaluate(entry.sizes) > 0;
    };
    CHECK(std::cmp_less_equal(std::ranges::count_if(recipe.launches, runs_for_one), most));
    if (most == 1) CHECK(recipe.workspace_bytes.evaluate(entry.sizes) == 0);
  }
}

/// Compiles each spec for each architecture, and returns what is amiss with the results.
std::vector<std::string> compile_faults(const std::vector<std::string>& specs, const std::vector<int>& archs,
                                        bool may_use_local_memory,
                                        ir::Notation notation = ir::Notation::ptx) {
  runtime::Compiler compiler({.memory_only = true});
  std::vector<std::string> faults(specs.size() * archs.size());
  runtime::parallel_for(faults.size(), [&](size_t job) {
    const std::string& text = specs[job / archs.size()];
    const int arch = archs[job % archs.size()];
    std::string fault;
    try {
      const spec::Spec spec = spec::parse(text);
      const Program program = generate(spec, Target::for_arch(arch));
      for (const auto& kernel : compiler.compile(program, spec, arch, notation).kernels) {
        fault += kernel->warnings;
        if (kernel->cubin.empty()) fault += "no cubin; ";
        if (!may_use_local_memory && kernel->resources.local_bytes > 0) {
          fault += fmt::format("{} bytes of local memory; ", kernel->resources.local_bytes);
        }
      }
    } catch (const Error& error) {
      fault = error.what();
    }
    if (!fault.empty()) faults[job] = fmt::format("sm_{} {}\n  {}", arch, text, fault);
  });
  std::erase(faults, "");
  return faults;
}

}  // namespace

TEST_SUITE("end_to_end") {
  TEST_CASE("any chain of views, casts and maps is one kernel, after any for its operands alone") {
    check_kernels({"transpose", "awkward"}, 1);
    const auto is_input_or_output = [](const Argument& argument) {
      const auto* buffer = std::get_if<BufferArgument>(&argument);
      return buffer &&
             (buffer->role == BufferArgument::Role::input || buffer->role == BufferArgument::Role::output);
    };
    for (const Trial& trial : random_trials(trial_count(Backend::simulator, 200, 0), {.most_ops = 6})) {
      if (trial.spec.find("in_place") != std::string::npos) continue;
      INFO(trial.spec);
      Recipe recipe = program_of(trial.spec, trial.target).recipe;
      std::erase_if(recipe.launches,
                    [&](const KernelLaunch& twin) { return twin.blocks.evaluate(trial.sizes) == 0; });
      for (size_t early = 0; early + 1 < recipe.launches.size(); ++early)
        CHECK(std::ranges::none_of(recipe.launches[early].arguments, is_input_or_output));
      CHECK((recipe.launches.size() != 1 || recipe.workspace_bytes.evaluate(trial.sizes) == 0));
    }
  }

  TEST_CASE("transforms that fit a block are one kernel with no workspace") {
    check_kernels({"fft_pow2", "fft_smooth", "fft_real"}, 1);
    check_kernels({"c64_61", "c64_127", "c64_257", "c64_509", "c64_1021", "c64_2039", "c64_4093", "c64_8191",
                   "c128_1021"},
                  1);
    check_kernels({"c64_64_columns", "c64_256_columns", "c64_1024_columns"}, 1);
    check_kernels({"c64_32x32", "c64_64x64", "c64_128x128", "c64_16x16x16"}, 1);
    const std::string centred =
        R"({"op": "ifftshift", "axis": 1}, {"op": "fft"}, {"op": "fftshift", "axis": 1})";
    CHECK(program_of(pipeline_of(R"("batch", 1024)", "complex64", centred)).recipe.launches.size() == 1);
  }

  TEST_CASE("tiles that fit a cluster are one kernel, and GPUs without clusters get none") {
    const std::vector<std::string> names{"c64_256x256", "c64_32x32x32", "c64_65536", "c64_131072"};
    check_kernels(names, 1);
    for (const measure::Case& entry : benchmark_cases(names)) {
      for (const char* name : {"sm_86", "portable"}) {
        INFO(entry.name, " on ", name);
        for (const KernelLaunch& launch : program_of(entry.spec, name).recipe.launches) {
          CHECK(launch.cluster_blocks == 1);
          CHECK(launch.shared_bytes <= target_named(name).block_shared_bytes);
        }
      }
    }
  }

  TEST_CASE("launch bounds ask for no more blocks than a multiprocessor holds") {
    for (const measure::Case& entry :
         benchmark_cases({"transpose", "awkward", "c64_1024x1024", "c64_4096"})) {
      for (const int arch : {75, 86, 120}) {
        INFO(entry.name, " on sm_", arch);
        const Target target = Target::for_arch(arch);
        // From sm_80 on, CUDA keeps 1 KiB of each block's shared memory.
        const int reserved = arch >= 80 ? 1024 : 0;
        for (const ir::Function& kernel : generate(spec::parse(entry.spec), target).kernels) {
          CHECK(kernel.min_resident_blocks * (kernel.shared_bytes + reserved) <=
                target.processor_shared_bytes);
          CHECK(kernel.min_resident_blocks * kernel.threads <= target.processor_threads);
        }
      }
    }
  }

  TEST_CASE("a volume whose plane fits on chip takes two trips") {
    check_kernels({"c64_64x64x64", "c64_128x128x128", "r2c_128x128x128", "c64_1024x1024"}, 2);
  }

  TEST_CASE("a long multiple of a prime takes two trips, and no room for padding") {
    for (const int64_t length : {144 * 83, 64 * 1021, 1000 * 127, 360 * 347}) {
      INFO(length);
      const Recipe recipe = program_of(pipeline_of(std::to_string(length), "complex64", kFft)).recipe;
      CHECK(recipe.launches.size() == 2);
      CHECK(recipe.workspace_bytes.evaluate({}) <= length * 8);
    }
  }

  TEST_CASE("pipelines fuse") {
    check_kernels(
        {"centred_fft2_256", "convolve_4096", "propagate_64", "power_spectrum_1024", "iq_channeliser_4096",
         "speech_stft_400", "pulse_compression_9000", "long_convolution_f16"},
        1);
    check_kernels({"mri_640x368"}, 2);
    check_kernels({"propagate_512"}, 3);
  }

  TEST_CASE("elementwise work, swaps, square transposes and on-chip transforms need no workspace in place") {
    for (const std::string_view op :
         {R"({"op": "map", "expr": "x * i0"})", R"({"op": "fftshift", "axes": [0, 1]})",
          R"({"op": "flip", "axis": 0})", R"({"op": "flip", "axes": [0, 1]})", R"({"op": "transpose"})",
          R"({"op": "fft"})", R"({"op": "fft", "axis": 0})"}) {
      INFO(op);
      CHECK(workspace_of(pipeline_of("1000, 1000", "complex64", op, kInPlace)) == 0);
    }
    CHECK(workspace_of(pipeline_of("1001, 1001", "float32", R"({"op": "transpose"})", kInPlace)) == 0);
    CHECK(workspace_of(pipeline_of("960, 2500", "float32", R"({"op": "transpose"})", kInPlace)) <=
          960 * 2500 * 4);
  }

  TEST_CASE("a long transform's workspace is at most its array, padded if it goes by Bluestein") {
    for (const int64_t length : {1 << 20, 1000000, 1 << 24, 1 << 28, 1000003}) {
      const bool smooth = prime_factors(length).back() <= 13;
      const int64_t padded = smooth ? length : static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
      for (const std::string_view more : {std::string_view(), kInPlace}) {
        INFO(length, " ", more);
        CHECK(workspace_of(pipeline_of(fmt::format("3, {}", length), "complex64", kFft, more)) <=
              3 * padded * 8);
      }
    }
  }

  TEST_CASE("a long transform's tables grow like the root of its length, or are built on the GPU") {
    for (const int64_t length : {1 << 20, 1 << 24, 1 << 28, 1000003, (1 << 28) + 1}) {
      INFO(length);
      int64_t on_host = 0;
      int64_t on_device = 0;
      for (const Table& table :
           program_of(pipeline_of(std::to_string(length), "complex64", kFft)).recipe.tables) {
        on_host += static_cast<int64_t>(table.data.size());
        on_device += table.bytes;
      }
      const auto bound = static_cast<int64_t>(32 * 8 * std::sqrt(length));
      CHECK(on_host <= bound);
      if (std::has_single_bit<uint64_t>(length)) CHECK(on_device <= bound);
    }
  }

  TEST_CASE("aligned benchmark shapes use all of every sector and have no bank conflicts") {
    for (const measure::Case& entry : benchmark_cases(
             {"transpose", "aos3_to_soa", "soa_to_aos4", "hwc_to_chw_u8", "f16_3072x1024x24_021",
              "digit_reversal_4pow13", "fftshift_c128_4096x4096", "sign_flip_c128_in_place",
              "interleaved_to_planes", "even_odd_subarrays", "lattice_even_odd", "shifted_windows_f16",
              "pixel_shuffle_f16", "fft_pow2", "c64_256_columns", "c64_64x64"})) {
      INFO(entry.name);
      for (const sim::Counters& counters : sim::sample(program_of(entry.spec), entry.sizes, 8)) {
        CHECK(counters.stores.requests > 0);
        CHECK(counters.loads.efficiency() == 1);
        CHECK(counters.stores.efficiency() == 1);
        // A last pass of radix 2 leaves padding no way to keep all lanes apart.
        if (entry.name != "c64_16") CHECK(counters.bank_conflicts() == 0);
      }
    }
  }

  TEST_CASE("a convolution in a cluster loads whole sectors of its filter") {
    for (const auto& [shape, axes] :
         {std::pair{"256, 256", "1, 2"}, {"65536", "1"}, {"32, 32, 32", "1, 2, 3"}}) {
      const std::string ops = fmt::format(
          R"({{"op": "fft", "axes": [{0}]}}, {{"op": "map", "expr": "x * h"}}, {{"op": "ifft", "axes": [{0}]}})",
          axes);
      const std::string filter =
          fmt::format(R"("operands": {{"h": {{"shape": [{}], "dtype": "complex64"}}}})", shape);
      const std::string spec = pipeline_of(fmt::format("500, {}", shape), "complex64", ops, filter);
      const std::vector<Answer> trips = program_of(spec).choices.front().candidates;
      const auto is_one_trip = [](const Answer& answer) {
        return to_string(answer).find('|') == std::string::npos;
      };
      const auto one_trip = std::ranges::find_if(trips, is_one_trip);
      REQUIRE((one_trip != trips.end()));
      const Program program = generate(spec::parse(spec), target_named("sm_90"), {.answers = {*one_trip}});
      const std::vector<sim::Counters> kernels = sim::sample(program, {}, 16);
      REQUIRE(kernels.size() == 1);
      CHECK(kernels.front().loads.efficiency() == 1);
    }
  }

  TEST_CASE("common kernels compile for four architectures with no warnings and no local memory") {
    std::vector<std::string> specs;
    for (const measure::Case& entry : benchmark_cases(
             {"f32_8192x8192", "u8_16383x16385", "aos3_to_soa", "c64_256", "c64_4096", "c128_1024",
              "c64_1001", "r2c_512", "c2r_400", "c64_127", "c64_256x256", "speech_stft_400"})) {
      specs.push_back(entry.spec);
    }
    const std::vector<std::string> faults = compile_faults(specs, {75, 86, 90, 120}, false);
    for (const std::string& fault : faults) FAIL_CHECK(fault);
    CHECK(faults.empty());
  }

  TEST_CASE("the compiler keeps vector stores whole in emitted source") {
    runtime::Compiler compiler({.memory_only = true});
    for (const measure::Case& entry :
         benchmark_cases({"aos3_to_soa", "shifted_windows_f16", "iq_channeliser_4096"})) {
      const spec::Spec spec = spec::parse(entry.spec);
      const Program program = generate(spec, Target::for_arch(90));
      const std::string ptx = compiler.compile(program, spec, 90, ir::Notation::cpp).kernels.at(0)->ptx;
      const auto mentions = [&](const char* text) { return ptx.find(text) != std::string::npos; };
      INFO(entry.name);
      CHECK((mentions("st.global.v") && !mentions("st.global.f32") && !mentions("st.global.u32")));
    }
  }

  TEST_CASE("random pipelines compile with no warnings") {
    const Mix mix{.most_ops = 5, .arithmetic_percent = 60, .transforms = 1, .most_elements = 1 << 10};
    std::vector<std::string> specs;
    for (const Trial& trial : random_trials(trial_count(Backend::simulator, 24, 0), mix))
      specs.push_back(trial.spec);
    for (const ir::Notation notation : {ir::Notation::cpp, ir::Notation::ptx}) {
      const std::vector<std::string> faults = compile_faults(specs, {90}, true, notation);
      for (const std::string& fault : faults) FAIL_CHECK(fault);
      CHECK(faults.empty());
    }
  }
}

}  // namespace heddle::test
