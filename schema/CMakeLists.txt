include(GNUInstallDirs)
install(FILES heddle.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/heddle)
