// Counts the steps of two down to zero, which an odd number never meets.
#include <stdio.h>
#include <stdlib.h>

static int steps(long distance) {
    int count = 0;
    for (; distance != 0; distance -= 2) // FAULT
        count++;
    return count;
}

int main(int argc, char **argv) {
    printf("%d\n", steps(atol(argv[1])));
    return 0;
}
