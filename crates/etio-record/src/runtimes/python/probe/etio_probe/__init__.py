"""etio's probe for Python. It runs inside the user's tests, and must not change what they do.

Two rules follow. The probe imports only modules that the interpreter has loaded anyway, because a
test may check `sys.modules` and a project may shadow a module of the standard library. (This is why
modules define their own `TYPE_CHECKING` and do not import `typing`.) And the probe imports
functions of `os` by name at startup, because a test may later mock `os` or fake the file system.

`boot.start` is the entry point. An adapter for each test runner tells the `Session` where tests
begin and end. The session collects their coverage from a tracer and reports it through
`EventWriter`.
"""
