// The first byte chooses the input's shape and the sizes given; the rest is the pattern.
#include "tests/fuzz/fuzz.hpp"

void heddle::fuzz::try_input(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::string shapes[] = {"[]", "[12]", R"(["n", 12, 1])", "[0, 6, 4, 1099511627776]"};
  const std::string sizes[] = {"{}", R"({"a": 2})", R"({"a": 0, "b": "n"})", R"({"a": 3, "b": 4294967296})"};
  try_spec(R"({"input": {"dtype": "u8", "shape": )" + shapes[bytes[0] & 3] +
           R"(}, "ops": [{"op": "rearrange", "sizes": )" + sizes[bytes[0] >> 2 & 3] + R"(, "pattern": )" +
           as_json_string(bytes.substr(1)) + "}]}");
}
