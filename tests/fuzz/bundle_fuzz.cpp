#include "cache/sha256.hpp"
#include "runtime/bundle/bundle.hpp"
#include "tests/fuzz/fuzz.hpp"

void heddle::fuzz::try_input(std::string_view bytes) {
  // The checksum is made right, or no mutation would get past it.
  std::string file(bytes);
  if (file.size() >= sizeof(cache::Digest)) {
    file.resize(file.size() - sizeof(cache::Digest));
    file += cache::view_of(cache::sha256(file));
  }
  const auto bundle =
      unless_refused(ErrorKind::invalid_argument, [&] { return runtime::read_bundle(file, "input"); });
  if (!bundle) return;
  const std::string written = runtime::write_bundle(*bundle);
  require(runtime::write_bundle(runtime::read_bundle(written, "copy")) == written,
          "a bundle survives a round trip");
}
