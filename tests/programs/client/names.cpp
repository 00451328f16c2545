// MSTX_FUNCTION_RANGE() in each kind of function.
#include <mstx/mstx.hpp>

#include <map>

namespace app {
struct Cache {
    Cache() { MSTX_FUNCTION_RANGE(); }
    ~Cache() { MSTX_FUNCTION_RANGE(); }
    const char *run() const {
        MSTX_FUNCTION_RANGE();
        [] { MSTX_FUNCTION_RANGE(); }();
        return "";
    }
    bool operator<(const Cache &) const { MSTX_FUNCTION_RANGE(); return false; }
};

namespace {
template <class Key, class Value>
struct Script {
    Script() { MSTX_FUNCTION_RANGE(); }
    template <class T>
    static std::map<Key, Value> run(T (*)(int)) { MSTX_FUNCTION_RANGE(); return {}; }
};
}  // namespace
}  // namespace app

static int plain(int) { MSTX_FUNCTION_RANGE(); return 0; }

int main() {
    const app::Cache cache;
    cache.run();
    app::Script<int, unsigned long>().run(plain);
    return plain(cache < cache);
}
