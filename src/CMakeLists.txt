# Tables that back-end modules need as well, since they do not link the core.
add_library(lunarray_tables OBJECT core/dtype.c core/report.c expr/ops.c)
target_include_directories(lunarray_tables PUBLIC .)

file(GLOB sources CONFIGURE_DEPENDS core/*.c expr/*.c functions/*.c cpu/*.c io/*.c)
list(FILTER sources EXCLUDE REGEX "/(core/dtype|core/report|expr/ops)\\.c$")
add_library(lunarray SHARED ${sources})
target_link_libraries(lunarray PRIVATE lunarray_tables Threads::Threads ${CMAKE_DL_LIBS} m)
target_include_directories(lunarray PUBLIC .)
target_link_options(lunarray PRIVATE -Wl,-Bsymbolic-functions)
add_subdirectory(io)
