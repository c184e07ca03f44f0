# What spec/repl_spec.lua needs: a Lua module for pseudo-terminals, and a host with a REPL.
add_library(test_terminal MODULE terminal.c)
set_target_properties(test_terminal PROPERTIES PREFIX "")
target_link_libraries(test_terminal PRIVATE lunarray_lua_api util)

add_executable(test_repl_host host.c)
target_link_libraries(test_repl_host PRIVATE lunarray_repl lunarray_host)
