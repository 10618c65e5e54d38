# SPDX-License-Identifier: GPL-2.0
cmake_minimum_required(VERSION 3.25)

function(shout line)
  string(REGEX REPLACE "[aeiou]+" ";" parts "${line}")
  list(SORT parts)
  foreach(part IN LISTS parts)
    string(TOUPPER "${part}" upper)
  endforeach()
endfunction()

file(STRINGS words lines LIMIT_COUNT 700)
foreach(line IN LISTS lines)
  shout("${line}")
endforeach()
