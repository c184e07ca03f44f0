cmake_minimum_required(VERSION 3.18)
project(lunarray VERSION 0.1.0 LANGUAGES C)

option(LUNARRAY_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LUNARRAY_TESTS "Build the tests" ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE)
# Without contraction, a result has the same bits however it is fused or vectorised.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror -ffp-contract=off
                    -fno-semantic-interposition)
# Unloading a library would pull its code from under the worker threads.
string(APPEND CMAKE_SHARED_LINKER_FLAGS " -Wl,-z,nodelete")
string(APPEND CMAKE_MODULE_LINKER_FLAGS " -Wl,-z,nodelete")
if(LUNARRAY_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

foreach(part src cuda lua repl)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part} parts/${part})
  endif()
endforeach()
if(LUNARRAY_TESTS AND EXISTS ${PROJECT_SOURCE_DIR}/tests/CMakeLists.txt)
  enable_testing()
  add_subdirectory(tests)
endif()
