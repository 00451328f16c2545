// Sorts chunks of numbers on worker threads, then merges them.
//
//   c++ -O2 -Iinclude examples/sort.cpp -o sort -pthread -ldl
//   mstx --mstx=on ./sort
//
// It shows scoped ranges, a range that moves to another thread, a domain and a memory pool.
#include <mstx/mstx.hpp>

#include <algorithm>
#include <cstdio>
#include <random>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t chunk_count = 4;
constexpr std::size_t chunk_size = 50000;

const mstx::Domain sorting("sorting");

void generate(std::vector<unsigned> &numbers) {
    MSTX_FUNCTION_RANGE();
    std::generate(numbers.begin(), numbers.end(), std::minstd_rand());
}

// `queued` began on the main thread, and so measures how long this one took to start.
void sort_chunk(const mstx::Heap &heap, unsigned *chunk, mstx::Range queued) {
    queued.end();
    MSTX_FUNCTION_RANGE_IN(sorting);
    const mstx::Region in_use(heap, chunk, chunk_size * sizeof *chunk);
    std::sort(chunk, chunk + chunk_size);
}

}  // namespace

int main() {
    std::vector<unsigned> numbers(chunk_count * chunk_size);
    unsigned *const first = numbers.data();
    const mstx::Heap heap(sorting, {first, numbers.size() * sizeof *first});
    generate(numbers);

    std::vector<std::thread> workers;
    for (std::size_t i = 0; i < chunk_count; i++) {
        workers.emplace_back(sort_chunk, std::cref(heap), first + i * chunk_size, mstx::Range("queued"));
    }
    for (std::thread &worker : workers) worker.join();
    sorting.mark("chunks sorted");

    for (std::size_t i = 1; i < chunk_count; i++) {
        MSTX_RANGE(sorting, "merge");
        std::inplace_merge(first, first + i * chunk_size, first + (i + 1) * chunk_size);
    }
    std::printf("the median of %zu numbers is %u\n", numbers.size(), numbers[numbers.size() / 2]);
}
