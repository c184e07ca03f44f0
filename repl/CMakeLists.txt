pkg_check_modules(READLINE REQUIRED IMPORTED_TARGET readline)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(lunarray_program ${sources})
set_target_properties(lunarray_program PROPERTIES OUTPUT_NAME lunarray)
target_link_libraries(lunarray_program PRIVATE lunarray_host PkgConfig::READLINE)
