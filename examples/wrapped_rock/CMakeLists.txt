# It names no compiler and no targets, since cudacompat gives those.
cmake_minimum_required(VERSION 3.20)
project(scale CUDA)
add_library(scale SHARED scale.cu)
install(TARGETS scale DESTINATION ${LIBDIR})
