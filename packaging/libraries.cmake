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

# Writes a file for pkg-config, which finds the prefix from the file's own place.
function(describe package library requires private)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}
       ${CMAKE_INSTALL_FULL_INCLUDEDIR}/lunarray)
  list(JOIN private " " private)
  configure_file(lunarray.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION ${library_folder}/pkgconfig)
endfunction()

# publish(SHARED NAME PACKAGE [BELOW]): makes lunarray::NAME, lunarray::NAME_static and PACKAGE.pc.
# BELOW is the library that it needs, already published.
function(publish shared name package)
  get_target_property(links ${shared} LINK_LIBRARIES)
  get_target_property(file ${shared} OUTPUT_NAME)
  get_target_property(includes ${shared} INTERFACE_INCLUDE_DIRECTORIES)
  set(objects $<TARGET_OBJECTS:${shared}>)
  set(flags "")
  flatten_links("${links}")
  set(static ${shared}_static)
  add_library(${static} STATIC ${objects})
  target_include_directories(${static} INTERFACE ${includes})
  if(ARGN)
    get_target_property(requires ${ARGN} package)
    target_link_libraries(${static} INTERFACE ${ARGN}_static ${flags})
  else()
    # Modules are found by the run path, and must call the host's copy of the core.
    list(APPEND flags -Wl,--export-dynamic-symbol=lna_*)
    target_link_libraries(${static} INTERFACE ${flags})
    target_link_options(${static} INTERFACE LINKER:-rpath,$<TARGET_FILE_DIR:lunarray::core>)
    list(APPEND flags "-Wl,-rpath,\${libdir}")
    add_dependencies(${static} ${modules})
  endif()
  # Until version 1, each minor version may change the interface.
  set_target_properties(${shared} PROPERTIES EXPORT_NAME ${name} package ${package}
                        VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set_target_properties(${static} PROPERTIES EXPORT_NAME ${name}_static OUTPUT_NAME ${file}
                        LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_library(lunarray::${name} ALIAS ${shared})
  add_library(lunarray::${name}_static ALIAS ${static})
  install_binary(${library_folder} ${shared} ${static} EXPORT lunarray)
  describe(${package} ${file} "${requires}" "${flags}")
endfunction()

set_target_properties(lunarray PROPERTIES OUTPUT_NAME lunarray)
publish(lunarray core lunarray-core)
publish(lunarray_bridge lunarray lunarray lunarray)
if(LUNARRAY_REPL)
  publish(lunarray_repl repl lunarray-repl lunarray_bridge)
endif()

set(cmake_folder ${library_folder}/cmake/lunarray)
install(EXPORT lunarray NAMESPACE lunarray:: FILE lunarrayConfig.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(lunarrayConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lunarrayConfigVersion.cmake DESTINATION ${cmake_folder})
