# heddle_embed_bundle(TARGET SPECS FILE... ARCH sm_XX... [SET NAME=VALUE,...]... [OPTIONS ARGUMENT...]
#                     [DEPENDS FILE...])
#
# Runs `heddle precompile` at build time and links the bundle into TARGET, an executable or a shared library,
# where every heddle::Context finds it. OPTIONS go to the command as they are; DEPENDS lists files they name.
function(heddle_embed_bundle target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SPECS;ARCH;SET;OPTIONS;DEPENDS")
  if(NOT arg_ARCH OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: heddle_embed_bundle(TARGET SPECS FILE... ARCH sm_XX... [SET NAME=VALUES]...)")
  endif()
  if(NOT TARGET heddle::tool)
    message(FATAL_ERROR "heddle_embed_bundle needs the heddle command: build Heddle with HEDDLE_BUILD_TOOLS=ON")
  endif()
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    message(FATAL_ERROR "A linker would drop the bundle of the static library ${target}; embed it in the program")
  endif()

  set(inputs ${arg_DEPENDS})
  foreach(spec IN LISTS arg_SPECS)
    get_filename_component(spec ${spec} ABSOLUTE)
    if(IS_DIRECTORY ${spec})
      file(GLOB spec CONFIGURE_DEPENDS ${spec}/*.json)
    endif()
    list(APPEND inputs ${spec})
  endforeach()
  list(JOIN arg_ARCH , archs)
  list(TRANSFORM arg_SET PREPEND --set=)
  string(MD5 call "${ARGV}")
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/heddle_bundle_${call})
  add_custom_command(
    OUTPUT ${stem}.cpp ${stem}.bundle
    COMMAND heddle::tool precompile ${arg_SPECS} --arch ${archs} ${arg_SET} ${arg_OPTIONS} -o ${stem}.bundle
            --embed ${stem}.cpp
    DEPENDS heddle::tool ${inputs}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Precompiling Heddle's kernels for ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE ${stem}.cpp)
endfunction()
