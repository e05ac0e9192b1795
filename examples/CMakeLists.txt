# cmake -S examples -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(ringfold_examples CXX Fortran)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED)
find_package(ringfold 0.1 REQUIRED)

add_executable(time_slices time_slices.cpp)
target_compile_features(time_slices PRIVATE cxx_std_17)
# ringfold::ringfold is the shared library.
target_link_libraries(time_slices PRIVATE ringfold::static MPI::MPI_CXX)

add_executable(norm norm.f90)
target_link_libraries(norm PRIVATE ringfold::fortran MPI::MPI_Fortran)
