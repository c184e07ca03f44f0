# Lets C code call a Lua whose functions have C++ names. The C++ compiler is asked for each name,
# and a header then gives the C declarations those names.
find_file(lua_header lua.h HINTS ${lua_headers} NO_CACHE REQUIRED)
get_filename_component(folder ${lua_header} DIRECTORY)
set(declarations "")
foreach(header lua.h lauxlib.h lualib.h)
  file(READ ${folder}/${header} text)
  string(APPEND declarations "${text}")
endforeach()
string(REGEX MATCHALL "_API [^;(#]*\\(?lua[A-Za-z0-9_]+\\)? *\\(" names "${declarations}")
list(TRANSFORM names REPLACE ".*[ (*](lua[A-Za-z0-9_]+)\\)? *\\($" "\\1")
list(JOIN names ", (void *)" addresses)

set(probe ${CMAKE_CURRENT_BINARY_DIR}/lua_names.cc)
file(WRITE ${probe} "#include <lauxlib.h>\n#include <lualib.h>\n"
     "void *functions[] = {(void *)${addresses}};\n")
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
