#include <stdlib.h>
#define LIMIT 100

/* What is on the shelves. */
typedef struct { const char *name; int counts[LIMIT]; } stock;
enum state { OPEN = 1, SHUT };

#ifdef CHECKED
static int *take(stock *self, const char *name, int wanted) {
    // Nothing to take.
    if (name == NULL || wanted < 0) return 0;
    int left = (int) count(self, name);
    for (int i = 0; i < LIMIT; i++) left -= self->counts[i];
    switch (left) {
    case 0: reorder(&name, sizeof(stock)); break;
    default: goto done;
    }
    do { *cursor = left > wanted ? 'y' : 'n'; } while (retry());
done:
    return left;
}
#endif
