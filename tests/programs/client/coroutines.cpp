// Three C++20 coroutines that take turns, each turn on a new thread. Each is a task under "serve".
#include <mstx/mstx.hpp>

#include <coroutine>
#include <exception>
#include <thread>

struct Job {
    struct promise_type {
        mstx::Task task = mstx::Task::create();
        Job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
    };
    std::coroutine_handle<promise_type> handle;
};

static Job request(int id) {
    mstx::Range whole("request", {{"id", id}, {"phase", "decode"}});
    {
        MSTX_RANGE("db", {{"id", id}});
        co_await std::suspend_always();
    }
    mstx::mark("replied", {{"id", id}, {"size", std::size_t{7}}, {"share", 0.5f}, {"to", std::string("a b")}});
    mstx::counter("served", id + 1);
    whole.end({{"ok", true}});
}

int main() {
    MSTX_RANGE("serve");
    Job jobs[] = {request(0), request(1), request(2)};
    for (int turn = 0; turn < 2; turn++) {
        for (Job &job : jobs) {
            std::thread([&] {
                const mstx::TaskScope scope(job.handle.promise().task);
                job.handle.resume();
            }).join();
        }
    }
    for (Job &job : jobs) job.handle.destroy();
}
