# Lets C code call a Lua whose functions have C++ names. The C++ compiler is asked for each name,
# and a header then gives the C declarations those names.
find_file(lua_header lua.h HINTS ${lua_headers} NO_CACHE REQUIRED)
get_filename_component(folder ${lua_header} DIRECTORY)
file(READ ${folder}/lua.h core)
file(READ ${folder}/lauxlib.h auxiliary)
string(REGEX MATCHALL "_API [^;(#]*\\(?luaL?_[A-Za-z_]+\\)? ?\\(" names "${core}${auxiliary}")
list(TRANSFORM names REPLACE ".*[ (*](luaL?_[A-Za-z_]+)\\)? ?\\($" "\\1")
list(JOIN names ", (void *)" addresses)

set(probe ${CMAKE_CURRENT_BINARY_DIR}/lua_names.cc)
file(WRITE ${probe} "#include <lauxlib.h>\nvoid *functions[] = {(void *)${addresses}};\n")
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -I ${folder} -S -o - ${probe}
                OUTPUT_VARIABLE assembly COMMAND_ERROR_IS_FATAL ANY)
set(renames "")
foreach(name ${names})
  string(LENGTH ${name} length)
  if(assembly MATCHES "_Z${length}${name}[A-Za-z0-9_]+")
    string(APPEND renames "#pragma redefine_extname ${name} ${CMAKE_MATCH_0}\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT lua_names.h CONTENT "${renames}")
target_compile_options(lunarray_lua_api INTERFACE
                       "SHELL:-include \"${CMAKE_CURRENT_BINARY_DIR}/lua_names.h\"")
