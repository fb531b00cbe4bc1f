// Divides by the rate of each item, up to a negative one. One rate is zero.
#include <stdio.h>
#include <stdlib.h>

static const int rates[] = {1, 2, 3, 0, 5, 6};

int main(int argc, char **argv) {
    int sum = 0, is_last = 0;
    for (int i = 1; !is_last; i++) {
        int item = atoi(argv[i]);
        if (item < 0) is_last = 1; // END
        sum += 60 / (is_last ? 1 : rates[item]);
    }
    printf("%d\n", sum);
    return 0;
}
