# find_package(ksweep) gives the targets ksweep::ksweep and ksweep::static. With COMPONENTS cuda, it
# also gives ksweep::cuda and ksweep::cuda_static, which bring those with them.
include(CMakeFindDependencyMacro)
get_filename_component(_ksweep_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_ksweep_import name kind file)
  if(NOT TARGET ksweep::${name})
    add_library(ksweep::${name} ${kind} IMPORTED)
    set_target_properties(ksweep::${name} PROPERTIES
      IMPORTED_LOCATION "${_ksweep_prefix}/${file}"
      INTERFACE_INCLUDE_DIRECTORIES "${_ksweep_prefix}/include"
      INTERFACE_LINK_LIBRARIES "${ARGN}")
  endif()
endfunction()

_ksweep_import(ksweep SHARED @CPU_LIBRARY@)
_ksweep_import(static STATIC lib/libksweep.a -fopenmp m)
if(WIN32)
  set_target_properties(ksweep::ksweep PROPERTIES IMPORTED_IMPLIB "${_ksweep_prefix}/lib/libksweep.dll.a")
endif()

foreach(_ksweep_component IN LISTS ksweep_FIND_COMPONENTS)
  if(_ksweep_component STREQUAL cuda AND EXISTS "${_ksweep_prefix}/lib/libksweep-cuda.a")
    find_dependency(CUDAToolkit)
    _ksweep_import(cuda SHARED lib/libksweep-cuda.so.@ABI@ ksweep::ksweep CUDA::cudart)
    _ksweep_import(cuda_static STATIC lib/libksweep-cuda.a ksweep::static CUDA::cudart stdc++)
    set(ksweep_cuda_FOUND TRUE)
  elseif(ksweep_FIND_REQUIRED_${_ksweep_component})
    set(ksweep_FOUND FALSE)
    set(ksweep_NOT_FOUND_MESSAGE "this copy of ksweep has no component ${_ksweep_component}")
  endif()
endforeach()
