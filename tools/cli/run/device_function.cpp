// Runs an exchange or a block FFT, wrapped in a kernel.
#include "generator/spec/block_fft.hpp"
#include "runtime/compile/user_kernel.hpp"
#include "tools/cli/run/job.hpp"
#include "tools/cli/run/wrapper.hpp"

namespace heddle::cli {
namespace {

using reference::HostArray;

HostArray input_of(const Job& job, const spec::Spec& spec) {
  // Random data fills more than a block, and leaves the last one short.
  const auto rows = [&](int64_t per_block) {
    const auto given = job.inputs.find("input");
    const bool known = given != job.inputs.end() && !given->second.array.shape.empty();
    return known ? given->second.array.shape[0] : 2 * per_block + 1;
  };
  if (const auto* fft = std::get_if<spec::BlockFft>(&spec.body))
    return job.data("input", spec::input_of(*fft).dtype,
                    {rows(fft->ffts_per_block), spec::input_of(*fft).length});
  const auto& exchange = std::get<spec::Exchange>(spec.body);
  return job.data("input", exchange.dtype,
                  {rows(ceil_div(32, exchange.threads)), exchange.threads, exchange.items});
}

reference::Expected expected_of(const spec::Spec& spec, const HostArray& input) {
  if (const auto* fft = std::get_if<spec::BlockFft>(&spec.body)) return reference::expect(*fft, input);
  return reference::expect(std::get<spec::Exchange>(spec.body), input);
}

HostArray output_of(const Job& job, const spec::Spec& spec, const device::Header& header,
                    const HostArray& input) {
  const Progress progress(job.console, "running");
  if (job.backend == Backend::reference) return expected_of(spec, input).to_array();
  if (job.backend == Backend::gpu)
    return run_wrapper_on_gpu(Context(context_options(job.console)), spec, header, input);
  if (job.compile) {
    runtime::Compiler compiler(context_options(job.console));
    runtime::compile_user_kernel(compiler, wrapper_kernel(spec), job.target);
  }
  return simulate_wrapper(spec, header, input);
}

}  // namespace

Outcome run_device_function(const Job& job, const spec::Spec& spec) {
  const device::Header header = device::generate_header(spec, job.target);
  const HostArray input = input_of(job, spec);
  Result result{"output", output_of(job, spec, header, input)};
  job.announce(1);
  if (job.verify) result.comparison = compare(expected_of(spec, input), result.array);
  return {{std::move(result)}};
}

}  // namespace heddle::cli
