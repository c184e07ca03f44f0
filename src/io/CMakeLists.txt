# The libraries behind the file formats.
find_library(CSV_LIBRARY csv REQUIRED)
find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
target_link_libraries(lunarray PRIVATE ${CSV_LIBRARY})
target_include_directories(lunarray SYSTEM PRIVATE ${CSV_INCLUDE_DIR})
