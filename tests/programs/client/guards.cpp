// Uses every part of mstx.hpp. The argument chooses which.
#include <mstx/mstx.hpp>

#include <cassert>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <type_traits>

static_assert(!std::is_move_constructible<mstx::ScopedRange>::value, "a scoped range stays in its scope");

template <class Guard>
constexpr bool is_move_only() {
    return std::is_nothrow_move_constructible<Guard>::value && std::is_nothrow_move_assignable<Guard>::value &&
           !std::is_copy_constructible<Guard>::value && !std::is_copy_assignable<Guard>::value;
}
static_assert(is_move_only<mstx::Range>() && is_move_only<mstx::Heap>() && is_move_only<mstx::Region>() &&
                  is_move_only<mstx::RegionBatch>() && is_move_only<mstx::Task>(),
              "a copy would end or unregister twice");

static void *at(std::uintptr_t address) { return reinterpret_cast<void *>(address); }

static void throws(mstx::Domain domain) {
    MSTX_FUNCTION_RANGE_IN(domain);
    MSTX_RANGE("a"); MSTX_RANGE(domain, std::string("b"), at(0x51));
    throw std::runtime_error("unwinds");
}

static void scopes() {
    MSTX_FUNCTION_RANGE();
    mstx::Domain domain("net");
    try {
        throws(domain);
    } catch (const std::runtime_error &error) {
        domain.mark(error.what(), at(0x52));
    }
    domain.destroy();
    domain.destroy();
    mstx::pause();
    mstx::resume();
    mstx::mark(std::to_string(mstx::tool_id()));
}

static void moves() {
    mstx::Range first("first"), second("second"), none;
    mstx::Range &same = first;
    first = std::move(same);
    mstx::mark("self-assigned");
    second = std::move(first);
    mstx::mark("assigned");
    std::thread([](mstx::Range) { mstx::mark("on a thread"); }, std::move(second)).join();
    mstx::Range early("early");
    early.end();
    early.end();
    mstx::mark("done");
}

static void pools() {
    const mstx::Domain domain("pool");
    mstx::Heap heap;
    heap = mstx::Heap(domain, {at(0x1000), 0x800, 3});
    mstx::Region region(heap, at(0x1000), 0x10);
    mstx::Region moved(std::move(region));
    region.set_permissions(mstx::Permissions::none);
    moved.set_permissions(mstx::Permissions::read | mstx::Permissions::write);
    mstx::RegionBatch batch, empty(domain, {});
    batch = mstx::RegionBatch(heap, {{at(0x1100), 0x20}, {at(0x1200), 0x30}});
    batch.set_permissions(mstx::Permissions::shared);
    mstx::Region loose(domain, {at(0x9000), 0x40, 5});
    loose.unregister();
}

static void additions() {
    const mstx::Domain domain("net");
    const mstx::Task task = mstx::Task::create();
    const mstx::TaskScope scope(task);
    MSTX_RANGE("scoped", {{"batch", 32}});
    mstx::Range range(domain, "moved", {{"phase", "decode"}}, at(0x51));
    range.end({{"ok", true}});
    mstx::mark("marked", {{"rate", 0.5}});
    domain.counter("loss", 0.25);
    domain.allocated(at(0x1000), 0x10);
    domain.freed(at(0x1000));
    domain.freed(nullptr);
}

int main(int argc, char **argv) {
    const std::string part = argc == 2 ? argv[1] : "";
    if (part == "scopes") scopes();
    if (part == "moves") moves();
    if (part == "additions") additions();
    if (part == "pools") pools();
}
