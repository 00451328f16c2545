/* application ROWS ROWS_PER_RANGE: SQLite fills an indexed table in memory, with a range round each batch. */
#include <mstx/ms_tools_ext.h>
#include <sqlite3.h>

#include "measure.h"

int main(int count, char **arguments) {
    if (count != 3) return 2;
    const long batch = atol(arguments[2]), batches = atol(arguments[1]) / batch;
    sqlite3 *database;
    sqlite3_stmt *insert;
    if (sqlite3_open(":memory:", &database) ||
        sqlite3_exec(database, "CREATE TABLE t (key INTEGER, value TEXT); CREATE INDEX i ON t (key); BEGIN", 0, 0, 0) ||
        sqlite3_prepare_v2(database, "INSERT INTO t VALUES (?1, hex(?1))", -1, &insert, NULL))
        return 1;
    unsigned key = 1;
    const double start = clock_ns(CLOCK_MONOTONIC);
    for (long done = 0; done < batches; done++) {
        const mstxRangeId range = mstxRangeStartA("insert a batch of rows", NULL);
        for (long row = 0; row < batch; row++) {
            sqlite3_bind_int64(insert, 1, key = key * 1664525 + 1013904223);
            if (sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert)) return 1;
        }
        mstxRangeEnd(range);
    }
    print_result(2 * batches, 2 * batches, (clock_ns(CLOCK_MONOTONIC) - start) / (double)(2 * batches));
}
