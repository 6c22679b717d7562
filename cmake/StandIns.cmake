# Writes the headers that stand in for standard ones under NVRTC as the table in src/nvrtc/stand_ins.h.
file(GLOB headers CONFIGURE_DEPENDS src/nvrtc/stand_ins/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})

set(table "#include \"nvrtc/stand_ins.h\"\nconst struct stand_in stand_ins[] = {\n")
foreach(header ${headers})
  get_filename_component(name ${header} NAME)
  file(READ ${header} digits HEX)
  string(REGEX REPLACE ".." "0x\\0," bytes "${digits}")
  string(APPEND table "{\"${name}\", (const unsigned char[]){${bytes}0}},\n")
endforeach()

set(stand_ins_source ${PROJECT_BINARY_DIR}/stand_ins.c)
file(GENERATE OUTPUT ${stand_ins_source} CONTENT "${table}{0}};\n")
