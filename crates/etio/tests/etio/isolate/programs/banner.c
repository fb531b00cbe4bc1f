// Prints its mode, and crashes in the loud one. The mode is still in the buffer of stdout then.
#include <stdio.h>

int main(int argc, char **argv) {
    const char *mode = "calm";
    if (argc > 1)
        mode = "loud";
    puts(mode);
    int *volumes[2] = {&argc, NULL};
    return *volumes[mode[0] == 'l'] == 0;
}
