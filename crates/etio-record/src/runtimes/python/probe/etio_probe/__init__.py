"""etio's probe for Python. It runs inside the user's tests, and must not change what they do.

So it imports only what the interpreter has loaded anyway: a test may check `sys.modules`, and a
project may shadow a module of the standard library. And it binds system calls at its start, since
a test may mock `os` or fake the file system.
"""
