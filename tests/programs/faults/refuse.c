/* refuse fallocate|flock|shared_mappings|madvise COMMAND...: stands in for a file system or kernel that lacks the feature. */
#include <assert.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int is_mapping = argc > 2 && strcmp(argv[1], "shared_mappings") == 0;
    int is_advice = argc > 2 && strcmp(argv[1], "madvise") == 0;
    int call = is_mapping ? SYS_mmap : is_advice ? SYS_madvise : strcmp(argv[1], "flock") == 0 ? SYS_flock : SYS_fallocate;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, is_mapping ? 0 : 2, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_SHARED, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (is_mapping ? ENODEV : is_advice ? EINVAL : EOPNOTSUPP)),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    return execvp(argv[2], argv + 2);
}
