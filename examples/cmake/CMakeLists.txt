# cmake -S examples/cmake -B build -DCUDAToolkit_ROOT=<toolkit> && cmake --build build
# With -DVENDORED=<output of `compatgen generate`>, the build needs no Python.
cmake_minimum_required(VERSION 3.18)
project(products CXX)

if(VENDORED)
  include("${VENDORED}/compatgen.cmake")
else()
  find_package(compatgen REQUIRED)
  compatgen_generate()
endif()

add_executable(products products.cpp)
target_compile_features(products PRIVATE cxx_std_14)
target_link_libraries(products PRIVATE compatgen::cusparse)
