// Greets by name. A long name overwrites the return address, inside the C library.
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) static void greet(const char *name) {
    char copy[16] = "stranger";
    strcpy(copy, name); // FAULT
    printf("Hello, %.8s\n", copy);
}

int main(int argc, char **argv) {
    greet(argv[1]);
    puts("Goodbye");
    return 0;
}
