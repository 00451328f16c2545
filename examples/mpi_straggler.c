/* A training loop in which one rank is slow to load its data, so that all others wait for it.
 *
 *     mpicc -Iinclude examples/mpi_straggler.c -o mpi_straggler -ldl
 *     mstx collect -- mpirun -n 4 ./mpi_straggler [SLOW_RANK]
 *     mstx report --view ranks
 */
#include <mpi.h>
#include <mstx/ms_tools_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void work(const char *name, long milliseconds) {
    mstxRangeId range = mstxRangeStartA(name, NULL);
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
    mstxRangeEnd(range);
}

int main(int argc, char **argv) {
    int rank, slow_rank = argc > 1 ? atoi(argv[1]) : 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    /* All ranks are here at once, so `--align-on ready` can correct their hosts' clocks. */
    mstxMarkA("ready", NULL);

    for (int number = 0; number < 20; number++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", number);
        mstxRangeId step = mstxRangeStartA(name, NULL);
        work("load", rank == slow_rank ? 42 : 2);
        work("compute", 8);

        double gradient = rank, sum;
        mstxRangeId exchange = mstxRangeStartA("exchange gradients", NULL);
        MPI_Allreduce(&gradient, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        mstxRangeEnd(exchange);
        mstxRangeEnd(step);
    }
    return MPI_Finalize();
}
