# With CMAKE_UNITY_BUILD, makes one translation unit of each folder such as generator/ir, its subfolders included:
# most of the time to compile or lint a file goes on the headers that it shares with its neighbours. File-local
# names must therefore be unique within such a folder.

# Users build once and from scratch, so it is their default.
if(NOT DEFINED CMAKE_UNITY_BUILD AND (CMAKE_BUILD_TYPE STREQUAL Release OR NOT PROJECT_IS_TOP_LEVEL))
  set(CMAKE_UNITY_BUILD ON)
endif()

function(heddle_group_sources_by_folder directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "^/.*\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(REGEX MATCH "^[^/]+(/[^/]+)?" folder ${folder})
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} DIRECTORY ${directory} PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    heddle_group_sources_by_folder(${child})
  endforeach()
endfunction()

if(CMAKE_UNITY_BUILD)
  cmake_language(DEFER CALL heddle_group_sources_by_folder ${PROJECT_SOURCE_DIR})
endif()
