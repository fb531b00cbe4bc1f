// Opens an account. A long name changes the balance, within one struct, which no checker minds.
#include <stdio.h>
#include <stdlib.h>

struct account {
    char owner[8];
    int balance;
    char spare[20];
};

static void set_owner(struct account *account, const char *name) {
    for (int i = 0; name[i]; i++) account->owner[i] = name[i]; // FAULT
}

int main(int argc, char **argv) {
    struct account *account = calloc(1, sizeof *account);
    account->balance = 100;
    set_owner(account, argv[1]);
    printf("%.8s has %d\n", account->owner, account->balance);
    free(account);
    return 0;
}
