# Finds the libraries that this build needs, and names all that are missing at once, by their packages.

set(missing_packages)
macro(heddle_find debian_package)
  find_package(${ARGN} QUIET)
  if(NOT ${ARGV1}_FOUND)
    list(APPEND missing_packages ${debian_package})
  endif()
endmacro()

heddle_find(libfmt-dev fmt)
heddle_find(nlohmann-json3-dev nlohmann_json 3.10)
if(HEDDLE_BUILD_TOOLS OR HEDDLE_BUILD_TESTS OR HEDDLE_BUILD_PYTHON)
  heddle_find(libcli11-dev CLI11)
endif()
if(HEDDLE_BUILD_PYTHON)
  heddle_find(python3-dev Python 3.10 COMPONENTS Interpreter Development.Module)
endif()
if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Heddle needs some packages that are missing. On Debian or Ubuntu:\n"
                      "  sudo apt-get install ${missing_packages}\n")
endif()
find_package(Threads REQUIRED)
