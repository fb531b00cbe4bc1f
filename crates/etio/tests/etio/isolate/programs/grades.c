// Counts the marks on standard input that pass, which 50 should. An argument names a file for that.
#include <stdio.h>

__attribute__((noinline)) static int count_passes(const int *marks, int count) {
    int passes = 0;
    for (int i = 0; i < count; i++) {
        if (marks[i] > 50) // FAULT
            passes++;
    }
    return passes;
}

int main(int argc, char **argv) {
    int marks[100], count = 0;
    while (count < 100 && scanf("%d", &marks[count]) == 1) count++;
    FILE *out = argc > 1 ? fopen(argv[1], "w") : stdout;
    fprintf(out, "%d marks\n", count);
    fprintf(out, "%d pass\n", count_passes(marks, count));
    return fclose(out);
}
