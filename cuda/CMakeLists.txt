find_package(CUDAToolkit 12 QUIET)
if(NOT TARGET CUDA::nvrtc OR NOT TARGET CUDA::cublas OR NOT TARGET CUDA::cusolver
   OR NOT TARGET CUDA::cufft)
  message(STATUS "No CUDA Toolkit 12 or later with its libraries: building for the CPU only")
  return()
endif()
message(STATUS "Building the CUDA back end with toolkit ${CUDAToolkit_VERSION}")

# The files that kernels include travel inside the module, as the tables of compile.h.
file(GLOB headers CONFIGURE_DEPENDS kernels/* ${PROJECT_SOURCE_DIR}/src/expr/prelude*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
list(LENGTH headers header_count)
foreach(header ${headers})
  get_filename_component(name ${header} NAME)
  file(READ ${header} bytes HEX)
  string(REGEX REPLACE ".." "0x\\0," bytes ${bytes})
  string(APPEND header_names "\"${name}\",")
  string(APPEND header_texts "(const char[]){${bytes}0},\n")
endforeach()
file(CONFIGURE OUTPUT headers.c CONTENT "const int lna_header_count = ${header_count};
const char *const lna_header_names[] = {${header_names}};
const char *const lna_header_texts[] = {${header_texts}};\n")

# The toolkit gives headers only. Its libraries are loaded on first use.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(lunarray_cuda_parts OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/headers.c)
target_include_directories(lunarray_cuda_parts PUBLIC .)
target_include_directories(lunarray_cuda_parts SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(lunarray_cuda_parts PUBLIC lunarray_tables Threads::Threads ${CMAKE_DL_LIBS})
# A run path, unlike an rpath, comes after LD_LIBRARY_PATH.
target_link_options(lunarray_cuda_parts PUBLIC
                    "LINKER:--enable-new-dtags,-rpath,${CUDAToolkit_LIBRARY_DIR}")

file(CONFIGURE OUTPUT exports.map CONTENT "{ global: lna_cuda_module; local: *; };\n")
add_library(lunarray_cuda MODULE)
set_target_properties(lunarray_cuda PROPERTIES PREFIX "")
target_link_libraries(lunarray_cuda PRIVATE lunarray_cuda_parts lunarray_tables)
target_link_options(lunarray_cuda PRIVATE
                    "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
