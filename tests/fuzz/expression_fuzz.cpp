#include "tests/fuzz/fuzz.hpp"

void heddle::fuzz::try_input(std::string_view bytes) {
  try_spec(R"({"input": {"shape": ["b", 1], "dtype": "int16"}, "scalars": {"g": "f32"},
               "operands": {"c": {"shape": [2, 1, 4], "dtype": "c64"}, "r": {"shape": ["m"], "dtype": "f16"}},
               "ops": [{"op": "map", "expr": )" +
           as_json_string(bytes) + "}]}");
}
