# mstx::mstx          the headers, with inline functions; needs no library at run time
# mstx::ms_tools_ext  the headers with MSTX_NO_IMPL, and libms_tools_ext.so
# mstx_COLLECTOR      the path of libmstx_collector.so, for MSTX_INJECTION_PATH

get_filename_component(_mstx_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(mstx_COLLECTOR "${_mstx_prefix}/lib64/libmstx_collector.so")

if(NOT TARGET mstx::mstx)
  add_library(mstx::mstx INTERFACE IMPORTED)
  set_target_properties(mstx::mstx PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_mstx_prefix}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")

  add_library(mstx::ms_tools_ext SHARED IMPORTED)
  set_target_properties(mstx::ms_tools_ext PROPERTIES
    IMPORTED_LOCATION "${_mstx_prefix}/lib64/libms_tools_ext.so"
    IMPORTED_SONAME libms_tools_ext.so
    INTERFACE_COMPILE_DEFINITIONS MSTX_NO_IMPL
    INTERFACE_LINK_LIBRARIES mstx::mstx)
endif()

unset(_mstx_prefix)
