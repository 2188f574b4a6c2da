# Script: writes to OUTPUT a C++ function that returns a hash of the files in SOURCES.
set(hashes "")
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
file(WRITE ${OUTPUT} "namespace heddle::runtime {\nconst char* generator_hash() { return \"${hash}\"; }\n}\n")
