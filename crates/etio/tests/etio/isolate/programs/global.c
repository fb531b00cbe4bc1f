// Shouts a word. A long one runs into the pointer behind its buffer.
#include <ctype.h>
#include <stdio.h>

static char word[16];
static const char *ending;

static void shout(const char *text) {
    for (int i = 0; text[i]; i++) word[i] = toupper(text[i]); // FAULT
}

int main(int argc, char **argv) {
    ending = "!";
    shout(argv[1]);
    printf("%.16s%c\n", word, ending[0]);
    return 0;
}
