cmake_minimum_required(VERSION 3.13)
project(client C)

find_package(kernscope 0.1 REQUIRED COMPONENTS roctracer roctx)
add_executable(client client.c)
target_link_libraries(client kernscope::roctracer kernscope::roctx)

add_executable(everything client.c)
target_link_libraries(everything
  kernscope::roctracer kernscope::roctx kernscope::roctx-sdk kernscope::rocprofiler kernscope::dump)
