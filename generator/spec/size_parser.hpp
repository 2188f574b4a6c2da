// Parses sizes such as `(n - 400) // 160 + 1`.
#pragma once

#include <functional>

#include "generator/spec/tokens.hpp"
#include "generator/support/size.hpp"

namespace heddle::spec {

/// `source` is a string of names and integers under `+ - * //`, `min`, `max` and parentheses. `size_named`
/// gives what a name stands for.
Size parse_size(const Node& source, const std::function<Size(std::string_view)>& size_named);

}  // namespace heddle::spec
