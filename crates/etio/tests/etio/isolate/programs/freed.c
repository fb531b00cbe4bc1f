// Adds up a list. A negative number is freed but stays linked.
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *next;
    long number;
};

static void drop_negatives(struct node *list) {
    while (list) {
        struct node *next = list->next;
        if (list->number < 0) free(list); // FAULT
        list = next;
    }
}

int main(int argc, char **argv) {
    struct node *list = NULL;
    for (int i = 1; i < argc; i++) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){list, atol(argv[i])};
        list = node;
    }
    drop_negatives(list);
    long sum = 0;
    for (struct node *node = list; node; node = node->next) sum += node->number;
    printf("%ld\n", sum);
    return 0;
}
