/* Prints the number of each signal that it gets, and ends at the end of its input. */
#include <mstx/ms_tools_ext.h>

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void tell(int number) {
    char line[] = {'0' + number / 10, '0' + number % 10, '\n'};
    if (write(1, line, sizeof line) < 0) _exit(1);
}

int main(void) {
    const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    for (unsigned i = 0; i < sizeof numbers / sizeof *numbers; i++) signal(numbers[i], tell);
    mstxMarkA("ready", NULL);
    dprintf(1, "ready\n");
    while (getchar() != EOF) {}
    return 0;
}
