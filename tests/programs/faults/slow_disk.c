/* A preload that makes each write of a block take 20 ms, and logs the writer's pid in WRITE_LOG. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset) {
    int log = open(getenv("WRITE_LOG"), O_WRONLY | O_CREAT | O_APPEND, 0600);
    dprintf(log, "%d\n", getpid());
    close(log);
    usleep(20000);
    return ((__typeof__(pwritev) *)dlsym(RTLD_NEXT, "pwritev"))(file, parts, count, offset);
}
