# LuaRocks names its own folders in LIBDIR, LUADIR and BINDIR.
if(NOT LIBDIR)
  set(LIBDIR lib/lua/${lua_version})
  set(LUADIR share/lua/${lua_version})
  set(BINDIR bin)
  install(DIRECTORY lua/luarocks DESTINATION ${LUADIR}) # for LuaRocks, the backend is a rock of its own
endif()

install(TARGETS core cudacompat-probe DESTINATION ${LIBDIR}/cudacompat)
install(DIRECTORY lua/cudacompat DESTINATION ${LUADIR})
install(DIRECTORY types DESTINATION ${LUADIR}/cudacompat)

# The command finds the module from its own place, and from the prefix when it is run through a link.
# `cmake --install --prefix` gives the prefix late, so the file is written then.
if(lua_program)
  set(command_prefix "\${CMAKE_INSTALL_PREFIX}")
  if(SCRIPTS_DIR) # where LuaRocks moves the command to
    set(command_prefix "${SCRIPTS_DIR}/..")
  endif()
  install(CODE "
    set(lua_program [==[${lua_program}]==])
    get_filename_component(prefix \"${command_prefix}\" ABSOLUTE)
    configure_file([==[${PROJECT_SOURCE_DIR}/bin/cudacompat.in]==] [==[${PROJECT_BINARY_DIR}/bin/cudacompat]==] @ONLY)")
  install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/cudacompat DESTINATION ${BINDIR})
endif()
