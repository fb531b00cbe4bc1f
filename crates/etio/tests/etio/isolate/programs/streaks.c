#include <stdlib.h>

int main(int count, char **words)
{
    int balance = 0;
    for (const char *at = words[count - 1]; *at; at++) {
        if (*at == 'a')
            balance++;
        else
            balance--;
    }
    if (balance * balance > 100)
        abort();
    return 0;
}
