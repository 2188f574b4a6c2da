// Code may come from several sources, and only the driver can tell whether it will load.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/gpu/function.hpp"

namespace heddle::runtime {

using Log = std::function<void(std::string_view)>;

/// Returns `load(source)` for the first source whose code is not `Unloadable`, and drops those before it.
/// `log`, which may be empty, hears why each was dropped.
template <class CodeSource, class Load>
auto load_first(std::vector<CodeSource>& sources, const Log& log, Load load) {
  std::string refusal;
  while (true) {
    try {
      return load(sources.front());
    } catch (const Unloadable& error) {
      if (sources.size() == 1) throw;
      sources.erase(sources.begin());
      refusal = error.what();
      if (log) log(refusal + "; trying other code");
    } catch (const Error& error) {
      if (refusal.empty() || error.kind() != ErrorKind::no_compiler) throw;
      throw Error(error.kind(), fmt::format("{}; and {}", refusal, error.what()));
    }
  }
}

}  // namespace heddle::runtime
