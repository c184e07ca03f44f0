# Each library for hosts: shared and static, with its CMake and pkg-config names.
include(CMakePackageConfigHelpers)

# Sorts what a library links into object files, and linker flags that name no path.
function(flatten_links items)
  foreach(item ${items})
    set(type "")
    if(TARGET ${item})
      get_target_property(type ${item} TYPE)
    endif()
    if(type STREQUAL "OBJECT_LIBRARY")
      list(APPEND objects $<TARGET_OBJECTS:${item}>)
    elseif(item STREQUAL "Threads::Threads")
      list(APPEND flags -pthread)
    elseif(item MATCHES "^PkgConfig::(.*)")
      list(APPEND flags ${${CMAKE_MATCH_1}_LDFLAGS})
    elseif(item MATCHES "/lib([^/]*)\\.so$")
      list(APPEND flags -l${CMAKE_MATCH_1})
    elseif(NOT type AND item MATCHES "^[a-z0-9_]+$")
      list(APPEND flags -l${item})
    endif()
  endforeach()
  set(objects ${objects} PARENT_SCOPE)
  set(flags ${flags} PARENT_SCOPE)
endfunction()

# Gives a shared library the name lunarray::NAME, and the file PACKAGE.pc, which finds the prefix
# from its own place. `private` is what a static link needs as well.
function(publish_shared target name package requires private)
  # Until version 1, each minor version may change the interface.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  add_library(lunarray::${name} ALIAS ${target})
  install_binary(${library_folder} ${target} EXPORT lunarray)

  get_target_property(library ${target} OUTPUT_NAME)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}
       ${CMAKE_INSTALL_FULL_INCLUDEDIR}/lunarray)
  list(JOIN private " " private)
  configure_file(lunarray.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION ${library_folder}/pkgconfig)
endfunction()

# Makes SHARED_static, named lunarray::NAME_static, from a shared library's objects. It sets `flags`
# to the system libraries that they need.
function(publish_static shared name)
  get_target_property(links ${shared} LINK_LIBRARIES)
  get_target_property(file ${shared} OUTPUT_NAME)
  get_target_property(includes ${shared} INTERFACE_INCLUDE_DIRECTORIES)
  set(objects $<TARGET_OBJECTS:${shared}>)
  set(flags "")
  flatten_links("${links}")
  set(static ${shared}_static)
  add_library(${static} STATIC ${objects})
  add_library(lunarray::${name}_static ALIAS ${static})
  target_include_directories(${static} INTERFACE ${includes})
  target_link_libraries(${static} INTERFACE ${flags})
  set_target_properties(${static} PROPERTIES EXPORT_NAME ${name}_static OUTPUT_NAME ${file}
                        LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  install_binary(${library_folder} ${static} EXPORT lunarray)
  set(flags ${flags} PARENT_SCOPE)
endfunction()

# In a static link, modules are found by the run path, and must call the host's copy of the core.
set_target_properties(lunarray PROPERTIES OUTPUT_NAME lunarray)
publish_static(lunarray core)
set(export_core -Wl,--export-dynamic-symbol=lna_*)
target_link_options(lunarray_static INTERFACE ${export_core}
                    LINKER:-rpath,$<TARGET_FILE_DIR:lunarray::core>)
add_dependencies(lunarray_static ${modules})
publish_shared(lunarray core lunarray-core "" "${flags};${export_core};-Wl,-rpath,\${libdir}")

publish_static(lunarray_bridge lunarray)
target_link_libraries(lunarray_bridge_static INTERFACE lunarray_static)
publish_shared(lunarray_bridge lunarray lunarray lunarray-core "${flags}")

if(LUNARRAY_REPL)
  publish_shared(lunarray_repl repl lunarray-repl lunarray "")
endif()

set(cmake_folder ${library_folder}/cmake/lunarray)
install(EXPORT lunarray NAMESPACE lunarray:: FILE lunarrayConfig.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(lunarrayConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lunarrayConfigVersion.cmake DESTINATION ${cmake_folder})
