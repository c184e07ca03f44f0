pkg_search_module(LUA REQUIRED IMPORTED_TARGET GLOBAL lua5.4 lua-5.4 lua54 lua>=5.4)

# The binding alone. Whoever loads it supplies Lua, since a process must hold only one copy.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(lunarray_lua OBJECT ${sources})
target_include_directories(lunarray_lua PUBLIC .)
target_include_directories(lunarray_lua SYSTEM PUBLIC ${LUA_INCLUDE_DIRS})
target_compile_options(lunarray_lua PRIVATE -fno-plt)
target_link_libraries(lunarray_lua PUBLIC lunarray)

# lunarray.so, for `require "lunarray"`.
add_library(lunarray_module MODULE)
set_target_properties(lunarray_module PROPERTIES OUTPUT_NAME lunarray PREFIX "")
target_link_libraries(lunarray_module PRIVATE lunarray_lua)

# What a C host links: the binding, the core and Lua.
add_library(lunarray_host STATIC)
target_link_libraries(lunarray_host PUBLIC lunarray_lua PkgConfig::LUA)
