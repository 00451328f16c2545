/* Calls three parts, twice. */
#include <mstx/ms_tools_ext.h>

void one(void), two(void), three(void);

int main(void) {
    for (int round = 0; round < 2; round++) {
        mstxMarkA("main", NULL);
        one();
        two();
        three();
    }
    return 0;
}
