/* confined FOLDER ACTION...: gives up its ways to the session, which is FOLDER/session. A number makes that many steps
 * of three calls, and so does one after `thread` or `fork`, in a worker. */
#include "faults.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

static void *record(void *steps) {
    for (long step = 0; step < (long)steps; step++) {
        mstxRangeId id = mstxRangeStartA("step", NULL);
        mark("%0200ld", step);
        mstxRangeEnd(id);
    }
    return NULL;
}

static void die_on_opening(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
#ifdef SYS_open
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_open, 1, 0),
#endif
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(int argc, char **argv) {
    assert(chdir(argv[1]) == 0);
    for (int at = 2; at < argc; at++) {
        const char *action = argv[at];
        if (is(action, "setuid")) assert(setuid(65534) == 0);
        else if (is(action, "chroot")) assert(chroot("empty") == 0 && chdir("/") == 0);
        else if (is(action, "filter")) die_on_opening();
        else if (is(action, "move")) assert(rename("session", "moved") == 0);
        else if (is(action, "wait")) assert(puts("") >= 0 && fflush(stdout) == 0 && getchar() != EOF);
        else if (is(action, "thread")) pthread_join(start_thread(record, atol(argv[++at])), NULL);
        else if (is(action, "fork")) {
            long steps = atol(argv[++at]);
            pid_t child = fork();
            if (!child) record((void *)steps), exit(0);
            reap(child);
        } else record((void *)atol(action));
    }
    return 0;
}
