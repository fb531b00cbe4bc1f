// Prints each word's share of vowels. One word has no letters to divide by.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

static int percent(int part, int whole) {
    return 100 * part / whole; // FAULT
}

static void describe(const char *word) {
    int letters = 0, vowels = 0;
    for (; *word; word++) {
        if (!isalpha(*word)) continue;
        letters++;
        if (strchr("aeiou", *word)) vowels++;
    }
    printf("%d%%\n", percent(vowels, letters));
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) describe(argv[i]);
    return 0;
}
