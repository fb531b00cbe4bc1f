// Prices orders one by one. A large one gets no tariff, and the loop crashes on it.
#include <stdio.h>
#include <stdlib.h>

static const int tariffs[2] = {5, 3};

static const int *tariff(int size) {
    const int *found = &tariffs[size > 9];
    if (size > 99) found = NULL; // FAULT
    return found;
}

int main(int argc, char **argv) {
    int total = 0;
    for (int i = 1; i < argc; i++) { // LOOP
        int size = atoi(argv[i]);
        if (size == 0) break; // LOOP
        int price = size * *tariff(size);
        printf("%d\n", price);
        total += price;
    }
    printf("%d in all\n", total);
    return 0;
}
