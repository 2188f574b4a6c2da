# What `cmake --install` and CPack deliver. Every path in it is relative, so the folder can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
include(cmake/EmbedBundle.cmake)  # For a project that adds this one as a subdirectory.

set(installed heddle_shared)
if(HEDDLE_BUILD_TOOLS)
  list(APPEND installed heddle)
endif()
# An fmt from outside the system's folders, such as conda's, must still be found.
set_target_properties(${installed} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${installed} EXPORT heddle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/heddle TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC OPTIONAL)
install(FILES README.md TYPE DOC OPTIONAL)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/heddle)
install(EXPORT heddle NAMESPACE heddle:: FILE heddleTargets.cmake DESTINATION ${config_dir})
write_basic_package_version_file(heddleConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/heddleConfig.cmake cmake/EmbedBundle.cmake ${PROJECT_BINARY_DIR}/heddleConfigVersion.cmake
        DESTINATION ${config_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/heddle.pc.in heddle.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/heddle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
