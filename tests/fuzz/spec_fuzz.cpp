#include "tests/fuzz/fuzz.hpp"

void heddle::fuzz::try_input(std::string_view bytes) { try_spec(bytes); }
