// The files of this folder, embedded at build time.
//
// A .cuh file holds device primitives. It includes nothing, needs no other, and is pasted whole into source
// that uses it. A .in file is the skeleton of an emitted file, with holes written `@name@`.
#pragma once

#include <string_view>

namespace heddle::templates {

/// Empty if there is no such file.
std::string_view text(std::string_view file);

}  // namespace heddle::templates
