// Finds NVRTC's library and tells which build it is without loading it, since loading takes far longer than
// a plan from the cache.
#pragma once

#include <string>

namespace heddle::runtime {

struct NvrtcFile {
  std::string path;      ///< Empty if none was found.
  std::string identity;  ///< Differs between builds of NVRTC.
  std::string failure;   ///< Why none was found, or why the driver cannot load what this one makes.
};

/// The file named by `$HEDDLE_NVRTC`, or else the first in the usual places whose cubins a driver of this
/// version can load; 0 stands for no driver. Failing that, it is the first of any version, which can still
/// compile for other machines.
NvrtcFile find_nvrtc(int driver_version);

/// The choice for the driver that has been started, if any. It looks only once for each version.
const NvrtcFile& nvrtc_file();

/// One more place to look, for a host such as Python that knows of one. It counts before the first look only.
void add_nvrtc_folder(const std::string& folder);

/// Its size, and its ELF build ID or else its time of change. Empty if the file cannot be read.
std::string identify_library(const std::string& path);

}  // namespace heddle::runtime
