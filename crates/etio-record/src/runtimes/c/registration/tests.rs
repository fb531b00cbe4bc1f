use super::*;

/// Backports the test `new` in `tests/new.c`. Whitespace is collapsed, except for the tab of a
/// recipe.
fn registered(path: &str, older: &str, working_tree: &str) -> Option<String> {
    let registration = Registration {
        path,
        working_tree,
        older,
        tests: &["new"],
        test_files: &["tests/new.c"],
        is_test_code: &|path| path.starts_with("tests/"),
    };
    let text = registration.apply()?.replace("\n\t", " TAB ");
    Some(Vec::from_iter(text.split_whitespace()).join(" "))
}

#[test]
fn cmake_gains_the_test_and_nothing_of_the_product() {
    for (older, working_tree, expected) in [
        (
            "add_library(l a.c)",
            "add_compile_options(-DFAST)\nadd_library(l a.c b.c)\nenable_testing()\n\
             find_package(ZLIB)\nfind_package(GTest)\n\
             if(TESTS)\nadd_executable(t # (\n tests/new.c)\nadd_executable(u tests/other.c)\n\
             target_link_libraries(t l GTest::gtest)\ntarget_compile_options(l PUBLIC -O3)\n\
             add_test(NAME \"a b\" COMMAND t)\nendif()",
            "add_library(l a.c) enable_testing() find_package(GTest) \
             if(TESTS) add_executable(t # ( tests/new.c) target_link_libraries(t l GTest::gtest) \
             add_test(NAME \"a b\" COMMAND t) endif()",
        ),
        (
            "add_executable(t a.c tests/old.c)",
            "add_executable(t b.c tests/old.c ${CMAKE_SOURCE_DIR}/tests/new.c)",
            "add_executable(t a.c tests/old.c ${CMAKE_SOURCE_DIR}/tests/new.c)",
        ),
        (
            "set(MODULES a)\nforeach(n old)\nadd_test(${n} ${n})\nendforeach()",
            "set(MODULES a new)\nforeach(n old new other)\nadd_test(${n} ${n})\nendforeach()",
            "set(MODULES a) foreach(n old new) add_test(${n} ${n}) endforeach()",
        ),
        ("my_test(old)", "my_test(old)\nmy_test(new)\nmy_test(other)", "my_test(old) my_test(new)"),
        ("", "add_subdirectory(src)\nadd_subdirectory(tests)", "add_subdirectory(tests)"),
    ] {
        assert_eq!(registered("CMakeLists.txt", older, working_tree).as_deref(), Some(expected));
    }
}

#[test]
fn meson_gains_the_test_and_nothing_of_the_product() {
    for (older, working_tree, expected) in [
        (
            "l = library('l', 'a.c')",
            "l = library('l', 'b.c', c_args: '-DFAST')\nm = dependency('cmocka')\n\
             t = executable('t', 'tests/new.c',\n link_with: l, dependencies: m)\ntest('x', t)",
            "l = library('l', 'a.c') m = dependency('cmocka') \
             t = executable('t', 'tests/new.c', link_with: l, dependencies: m) test('x', t)",
        ),
        (
            "test('all', executable('t', 'tests/old.c', link_with: l))",
            "test('all', executable('t', 'b.c', 'tests/old.c', 'tests/new.c', link_with: l))",
            "test('all', executable('t','tests/new.c', 'tests/old.c', link_with: l))",
        ),
        ("tests = ['old']", "tests = ['old', 'new']", "tests = ['new', 'old']"),
    ] {
        assert_eq!(registered("meson.build", older, working_tree).as_deref(), Some(expected));
    }
}

#[test]
fn make_gains_the_test_and_nothing_of_the_product() {
    for (older, working_tree, expected) in [
        (
            "CFLAGS = -O1\nz: a.c\ntest: z\n\t./z\n",
            "CFLAGS = -O3\ntest: z t u\n\t./z\n\t./t\n\t./u\nt: tests/new.o a.o\n\tcc $^ -o $@\n",
            "CFLAGS = -O1 z: a.c test: z t TAB ./z TAB ./t t: tests/new.o a.o TAB cc $^ -o $@",
        ),
        (
            "OBJECTS = a.o\nTESTS = \\\n tests/old # all\n",
            "OBJECTS = a.o new.o\nTESTS = tests/old tests/new\n",
            "OBJECTS = a.o TESTS = \\ tests/old tests/new # all",
        ),
        (
            "check_PROGRAMS = z\n",
            "check_PROGRAMS = z t\nt_SOURCES = tests/new.c\nt_LDADD = l.a\nl_a_CFLAGS = -O3\n",
            "check_PROGRAMS = z t t_SOURCES = tests/new.c t_LDADD = l.a",
        ),
    ] {
        assert_eq!(registered("Makefile", older, working_tree).as_deref(), Some(expected));
    }
}

#[test]
fn a_program_that_compiles_the_product_in_a_new_way_stays_out() {
    for (path, working_tree) in [
        (
            "CMakeLists.txt",
            "add_executable(t tests/new.c a.c)\ntarget_compile_definitions(t PRIVATE X)",
        ),
        (
            "CMakeLists.txt",
            "set(S a.c)\nadd_executable(t tests/new.c ${S})\ntarget_compile_options(t PRIVATE -O3)",
        ),
        ("meson.build", "test('new', executable('t', 'tests/new.c', 'a.c', c_args: own))"),
        ("Makefile", "t: tests/new.c a.c\n\tcc -DX $^ -o $@\n"),
        ("CMakeLists.txt", "add_executable(t tests/new.c faster.c)"),
    ] {
        assert_eq!(registered(path, "known(a.c)", working_tree), None, "{working_tree}");
    }
}

#[test]
fn a_test_is_not_added_without_what_judges_it() {
    for working_tree in [
        "add_test(old a)\nadd_test(new a)\nset_tests_properties(old new PROPERTIES WILL_FAIL ON)",
        "add_test(old a)\nset(SUM 6)\nadd_test(new a)\n\
         set_tests_properties(new PROPERTIES PASS_REGULAR_EXPRESSION ${SUM})",
    ] {
        assert_eq!(
            registered("CMakeLists.txt", "add_test(old a)", working_tree),
            None,
            "{working_tree}"
        );
    }
}
