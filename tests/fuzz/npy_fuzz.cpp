#include "tests/fuzz/fuzz.hpp"
#include "tools/cli/npy.hpp"

void heddle::fuzz::try_input(std::string_view bytes) {
  const auto array = unless_refused(ErrorKind::invalid_argument, [&] { return cli::parse_npy(bytes); });
  if (array) require(cli::parse_npy(cli::format_npy(*array)) == *array, "an array survives a round trip");
}
