# CMake includes this file after each call of project(). A project can overwrite CMAKE_C_FLAGS, but
# not these options.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:@FLAGS@>")
add_link_options("SHELL:@FLAGS@")
