if(NOT TARGET lunarray_cuda)
  return()
endif()
find_package(CUDAToolkit REQUIRED)

add_library(cuda_programs OBJECT programs.c)
target_link_libraries(cuda_programs PUBLIC lunarray_cuda_parts lunarray_tables)

# A test that sees inside the module.
function(add_inner_test_program name)
  add_executable(cuda_${name}_test ${name}_test.c)
  target_link_libraries(cuda_${name}_test PRIVATE cuda_programs lunarray_cuda_parts lunarray_tables m)
endfunction()

add_inner_test_program(compile)
foreach(architecture 75 90)
  add_test(NAME cuda_compile_sm_${architecture} COMMAND cuda_compile_test ${architecture})
endforeach()

find_program(STAND_IN_COMPILER NAMES g++)
if(NOT STAND_IN_COMPILER)
  message(STATUS "No g++: the tests under the CUDA stand-in are disabled")
  add_test(NAME cuda_stand_in COMMAND false)
  set_tests_properties(cuda_stand_in PROPERTIES DISABLED ON)
  return()
endif()
set(stand_in_folder ${PROJECT_BINARY_DIR}/stand_in)
add_subdirectory(stand_in)

function(add_stand_in_test name)
  add_test(NAME cuda_stand_in_${name} COMMAND ${ARGN})
  set_tests_properties(cuda_stand_in_${name} PROPERTIES
                       ENVIRONMENT LD_LIBRARY_PATH=${stand_in_folder})
endfunction()

add_inner_test_program(backend)
add_stand_in_test(backend cuda_backend_test)

add_executable(cuda_compare_test compare_test.c compare.c)
target_link_libraries(cuda_compare_test PRIVATE lunarray m)
add_dependencies(cuda_compare_test lunarray_cuda)
foreach(group ops layouts reductions indexing library)
  add_stand_in_test(${group} cuda_compare_test ${group})
endforeach()
