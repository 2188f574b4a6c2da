# Writes OUTPUT, which defines FUNCTION of HEADER: from the name of a file in SOURCES to its text.
set(cases "")
foreach(source IN LISTS SOURCES)
  get_filename_component(name ${source} NAME)
  file(READ ${source} text)
  string(APPEND cases "  if (file == \"${name}\") return R\"template(${text})template\";\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"${HEADER}\"

std::string_view ${FUNCTION}(std::string_view file) {
${cases}  return {};
}
")
