#include <stdio.h>
#include <stdlib.h>

static char mebibyte[1 << 20];

int main(int count, char **words)
{
    if (!fopen("log", "a")) {
        perror("log");
        return 1;
    }
    for (int left = atoi(words[count - 1]); left > 0; left--)
        fwrite(mebibyte, sizeof mebibyte, 1, stdout);
    return 0;
}
