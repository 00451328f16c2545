/* A preload that stands in for NFS: closing a segment takes 5 ms, and adds a byte to CLOSE_LOG. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int close(int file) {
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".seg")) {
        int log = open(getenv("CLOSE_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0600);
        dprintf(log, ".");
        syscall(SYS_close, log);
        usleep(5000);
    }
    return (int)syscall(SYS_close, file);
}
