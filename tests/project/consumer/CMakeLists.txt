cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(rows REQUIRED)
find_package(pick REQUIRED)

foreach(kind dll static)
  add_executable(with_${kind} main.c)
  target_link_libraries(with_${kind} rows::${kind} pick::${kind})
endforeach()
