pkg_check_modules(READLINE REQUIRED IMPORTED_TARGET GLOBAL readline)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(lunarray_repl SHARED ${sources})
target_include_directories(lunarray_repl PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_link_libraries(lunarray_repl PRIVATE lunarray_host PkgConfig::READLINE)

add_executable(lunarray_program main.c)
set_target_properties(lunarray_program PROPERTIES OUTPUT_NAME lunarray)
target_link_libraries(lunarray_program PRIVATE lunarray_repl lunarray_host)
