# find_package(Subzero) gives the targets Subzero::shared and Subzero::static.
if(NOT TARGET Subzero::shared)
  get_filename_component(_subzero_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(Subzero::shared SHARED IMPORTED)
  set_target_properties(Subzero::shared PROPERTIES
    IMPORTED_LOCATION "${_subzero_prefix}/lib/libsubzero.so.0"
    IMPORTED_SONAME libsubzero.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_subzero_prefix}/include")
  add_library(Subzero::static STATIC IMPORTED)
  set_target_properties(Subzero::static PROPERTIES
    IMPORTED_LOCATION "${_subzero_prefix}/lib/libsubzero.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_subzero_prefix}/include"
    INTERFACE_LINK_LIBRARIES "gcc_s;pthread;m;dl")
  unset(_subzero_prefix)
endif()
