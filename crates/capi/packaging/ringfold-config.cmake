# Defines ringfold::ringfold, ringfold::static and, if Fortran is enabled, ringfold::fortran.

# The prefix is wherever this file is now.
get_filename_component(_ringfold_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET ringfold::ringfold)
  add_library(ringfold::ringfold SHARED IMPORTED)
  set_target_properties(ringfold::ringfold PROPERTIES
    IMPORTED_LOCATION "${_ringfold_prefix}/lib/libringfold.so.@VERSION@"
    IMPORTED_SONAME "libringfold.so.@MAJOR@"
    INTERFACE_INCLUDE_DIRECTORIES "${_ringfold_prefix}/include")

  add_library(ringfold::static STATIC IMPORTED)
  set_target_properties(ringfold::static PROPERTIES
    IMPORTED_LOCATION "${_ringfold_prefix}/lib/libringfold.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_ringfold_prefix}/include"
    INTERFACE_LINK_LIBRARIES "pthread;dl;rt;m")
endif()

# A compiled module suits only one compiler, so the project's own compiles it.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET ringfold::fortran)
  set(_ringfold_modules "${CMAKE_CURRENT_BINARY_DIR}/ringfold-modules")
  add_library(ringfold_fortran STATIC EXCLUDE_FROM_ALL "${_ringfold_prefix}/include/ringfold.f90")
  set_target_properties(ringfold_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY "${_ringfold_modules}"
    POSITION_INDEPENDENT_CODE ON)
  target_include_directories(ringfold_fortran INTERFACE "${_ringfold_modules}")
  target_link_libraries(ringfold_fortran PUBLIC ringfold::ringfold)
  add_library(ringfold::fortran ALIAS ringfold_fortran)
  unset(_ringfold_modules)
endif()

unset(_ringfold_prefix)
