// What the libFuzzer targets demand of a parser: it accepts its input, or refuses it with the right kind of
// error. Any other exception escapes, which libFuzzer reports as a crash.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "generator/spec/parse.hpp"

namespace heddle::fuzz {

/// Each target defines it.
void try_input(std::string_view bytes);

template <class Parse>
auto unless_refused(ErrorKind refusal, Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error& error) {
    if (error.kind() != refusal) throw;
    return std::nullopt;
  }
}

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

/// A spec that is accepted must mean the same in its canonical form.
inline void try_spec(std::string_view text) {
  const auto spec = unless_refused(ErrorKind::invalid_spec, [&] {
    return spec::parse(text, {{"fixed", 6}});
  });
  if (!spec) return;
  const spec::Spec again = spec::parse(spec->canonical);
  require(again.canonical == spec->canonical, "the canonical form is a fixed point");
  if (const auto* pipeline = std::get_if<spec::Pipeline>(&spec->body)) {
    const auto same = [](const spec::Output& a, const spec::Output& b) {
      return a.name == b.name && a.value == b.value && a.overwrites == b.overwrites && a.shape == b.shape &&
             a.dtype == b.dtype && a.strides == b.strides;
    };
    require(std::ranges::equal(std::get<spec::Pipeline>(again.body).outputs, pipeline->outputs, same),
            "the canonical form has the same outputs");
  }
}

/// `bytes` as a JSON string, less the characters that would need an escape.
inline std::string as_json_string(std::string_view bytes) {
  std::string text(bytes);
  std::erase_if(text, [](unsigned char c) { return c < ' ' || c == '"' || c == '\\'; });
  return '"' + text + '"';
}

}  // namespace heddle::fuzz
