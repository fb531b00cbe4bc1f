# CMake reads this after each call of project(). Unlike CMAKE_C_FLAGS, a project cannot overwrite it.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:@FLAGS@>")
add_link_options("SHELL:@FLAGS@")
