# Writes OUTPUT, which defines templates.hpp's function over the text of the files in SOURCES.
set(cases "")
foreach(source IN LISTS SOURCES)
  get_filename_component(name ${source} NAME)
  file(READ ${source} text)
  string(APPEND cases "  if (file == \"${name}\") return R\"template(${text})template\";\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"templates/templates.hpp\"

std::string_view heddle::templates::text(std::string_view file) {
${cases}  return {};
}
")
