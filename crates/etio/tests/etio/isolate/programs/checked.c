// Sums the numbers up to the first argument, and checks the sum. A second asks for an error exit.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static int total(int last) {
    int sum = 0;
    for (int i = 1; i <= last && i < 8; i++) // FAULT
        sum += i;
    return sum;
}

int main(int argc, char **argv) {
    int last = atoi(argv[1]);
    int sum = total(last);
    if (argc > 2 && sum != last * (last + 1) / 2) return 1;
    assert(sum == last * (last + 1) / 2); // CHECK
    printf("%d\n", sum);
    return 0;
}
