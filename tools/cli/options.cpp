#include "tools/cli/options.hpp"

#include <fmt/core.h>

#include "runtime/gpu/device.hpp"

namespace heddle::cli {

Option spec_option(std::string& path) {
  return {"SPEC", "", "A spec file, or - for standard input", &path, true};
}

Option set_option(std::vector<std::string>& assignments) {
  return {"--set", "NAME=VALUE", "Gives a size or a scalar", &assignments};
}

Option arch_option(std::string& arch) {
  return {"--arch", "sm_XX", "The target; by default the GPU present, or else sm_90", &arch};
}

Target choose_target(const std::string& arch) {
  if (!arch.empty()) return Target::parse(arch);
  return runtime::has_gpu() ? runtime::Device::current()->target() : Target::for_arch(kDefaultArch);
}

ContextOptions context_options(const Console& console) {
  return {.log = [&console](std::string_view notice) { console.message(notice); }};
}

SizeValues launch_sizes(const spec::Spec& spec, const SizeValues& known) {
  SizeValues sizes;
  const auto* pipeline = std::get_if<spec::Pipeline>(&spec.body);
  if (pipeline == nullptr) return sizes;
  for (const std::string& name : pipeline->launch_sizes) {
    if (!known.contains(name))
      refuse(fmt::format("size '{0}' is missing: give it with --set {0}=VALUE", name));
    sizes.insert(*known.find(name));
  }
  return sizes;
}

}  // namespace heddle::cli
