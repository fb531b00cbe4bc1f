// Prints a table of cubes. The allocator's check fails long after the overwrite.
#include <stdio.h>
#include <stdlib.h>

static long *cubes(int count) {
    long *table = malloc(8 * sizeof *table);
    char *title = malloc(32);
    for (int i = 0; i < count; i++) table[i] = (long)i * i * i; // FAULT
    snprintf(title, 32, "%d cubes", count);
    puts(title);
    free(title);
    return table;
}

int main(int argc, char **argv) {
    long *table = cubes(atoi(argv[1]));
    printf("%ld\n", table[2]);
    free(table);
    return 0;
}
