// Does the awkward thing that its first argument names, and crashes if it has a second.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *work(void *unused) { return NULL; }

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "daemon") && fork() == 0) {
        setsid();
        execlp("sleep", "sleep", getenv("NAP"), NULL);
    }
    if (!strcmp(argv[1], "exec")) execlp("true", "true", NULL);
    if (!strcmp(argv[1], "wait")) pause();
    if (!strcmp(argv[1], "avx512")) __asm__(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0");
    if (!strcmp(argv[1], "thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    }
    if (!strcmp(argv[1], "stack")) {
        pthread_attr_t attributes;
        pthread_getattr_np(pthread_self(), &attributes);
    }
    if (!strcmp(argv[1], "chance")) {
        unsigned long number;
        fread(&number, sizeof number, 1, fopen("/dev/urandom", "r"));
        printf("%lu\n", number);
        fflush(stdout);
    }
    if (!strcmp(argv[1], "vandal")) {
        // Each run must find the file again, or it ends before the crash.
        if (unlink("notes.txt")) return 0;
        unlink(getenv("TREASURE"));
    }
    int *volatile target = argc > 2 ? NULL : &argc;
    return *target == 0;
}
