// msTX for C++11 and later: guards that end ranges, leave tasks and unregister memory.
//
// It is a thin layer over ms_tools_ext.h, in whichever mode that is, and throws nothing of its own.
#ifndef MSTX_MSTX_HPP
#define MSTX_MSTX_HPP

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ms_tools_ext.h"
#include "detail/function_name.hpp"

namespace mstx {

// The linker keeps one copy of an inline function, so each mode needs names of its own.
#if defined(MSTX_DISABLE)
inline namespace mode_disabled {
#elif defined(MSTX_NO_IMPL)
inline namespace mode_library {
#else
inline namespace mode_header {
#endif

/// Text that is read during the call and not kept. It ends at its first NUL.
class Text {
public:
    Text(const char *text) noexcept : text_(text) {}
    Text(const std::string &text) noexcept : text_(text.c_str()) {}
    const char *c_str() const noexcept { return text_; }

private:
    const char *text_;
};

/// A named integer, float, bool or text. It points to its texts, which the call that takes it reads.
struct Argument : mstxArgument_t {
    template <class T, typename std::enable_if<std::is_arithmetic<T>::value, int>::type = 0>
    Argument(Text key, T number) noexcept
        : mstxArgument_t(std::is_same<T, bool>::value       ? mstxBool(key.c_str(), static_cast<bool>(number))
                         : std::is_floating_point<T>::value ? mstxFloat(key.c_str(), static_cast<double>(number))
                         : std::is_signed<T>::value         ? mstxInt(key.c_str(), static_cast<std::int64_t>(number))
                                                    : mstxUint(key.c_str(), static_cast<std::uint64_t>(number))) {}
    Argument(Text key, Text text) noexcept : mstxArgument_t(mstxText(key.c_str(), text.c_str())) {}
};

static_assert(sizeof(Argument) == sizeof(mstxArgument_t), "an array of arguments is passed to C");

/// Written as {{"batch", 32}, {"phase", "decode"}}.
using Arguments = std::initializer_list<Argument>;

/// A named group of events, cheap to copy. It has no destructor, because all domains of one name
/// share a handle; so a static one is safe to use during exit.
class Domain {
public:
    /// The default domain.
    constexpr Domain() noexcept : handle_(nullptr) {}
    explicit Domain(Text name) noexcept : handle_(mstxDomainCreateA(name.c_str())) {}

    static Domain from_handle(mstxDomainHandle_t handle) noexcept {
        Domain domain;
        domain.handle_ = handle;
        return domain;
    }

    mstxDomainHandle_t handle() const noexcept { return handle_; }

    /// Marks an instant.
    void mark(Text message, aclrtStream stream = nullptr) const noexcept {
        // Some tools have only the core functions, so the default domain uses those.
        if (handle_) return mstxDomainMarkA(handle_, message.c_str(), stream);
        mstxMarkA(message.c_str(), stream);
    }

    void mark(Text message, Arguments arguments, aclrtStream stream = nullptr) const noexcept {
        mstxMarkWith(handle_, message.c_str(), stream, arguments.begin(), arguments.size());
    }

    /// Gives a counter its value from now on.
    template <class T>
    void counter(Text name, T number) const noexcept {
        static_assert(std::is_arithmetic<T>::value, "a counter is a number");
        mstxCounter(handle_, Argument(name, number));
    }

    /// Registers one allocation, for an allocator that keeps no guards.
    void allocated(void *address, std::uint64_t bytes) const noexcept { mstxMemAllocated(handle_, address, bytes); }
    /// Unregisters it.
    void freed(void *address) const noexcept { mstxMemFreed(handle_, address); }

    /// Destroys the domain for all its copies. This one becomes the default domain.
    void destroy() noexcept {
        if (handle_) mstxDomainDestroy(handle_);
        handle_ = nullptr;
    }

private:
    mstxDomainHandle_t handle_;
};

/// Marks an instant in the default domain.
inline void mark(Text message, aclrtStream stream = nullptr) noexcept { Domain().mark(message, stream); }
inline void mark(Text message, Arguments arguments, aclrtStream stream = nullptr) noexcept {
    Domain().mark(message, arguments, stream);
}

/// Gives a counter of the default domain its value from now on.
template <class T>
void counter(Text name, T number) noexcept {
    Domain().counter(name, number);
}

/// The id of the attached tool, or 0.
inline std::uint64_t tool_id() noexcept {
    std::uint64_t id = MSTX_TOOL_INVALID_ID;
    mstxGetToolId(&id);
    return id;
}

/// Stops mstx's collector recording this process. Does nothing under another tool, or none.
inline void pause() noexcept { mstxPause(); }

/// Makes mstx's collector record this process again.
inline void resume() noexcept { mstxResume(); }

/// A range that can be moved, also to another thread. It ends at end() or when destroyed.
class Range {
public:
    /// No range.
    Range() noexcept = default;
    explicit Range(Text message, aclrtStream stream = nullptr) noexcept : Range(Domain(), message, stream) {}
    Range(Domain domain, Text message, aclrtStream stream = nullptr) noexcept
        : domain_(domain.handle()),
          id_(domain_ ? mstxDomainRangeStartA(domain_, message.c_str(), stream)
                      : mstxRangeStartA(message.c_str(), stream)),
          open_(true) {}
    Range(Text message, Arguments arguments, aclrtStream stream = nullptr) noexcept
        : Range(Domain(), message, arguments, stream) {}
    Range(Domain domain, Text message, Arguments arguments, aclrtStream stream = nullptr) noexcept
        : domain_(domain.handle()),
          id_(mstxRangeStartWith(domain_, message.c_str(), stream, arguments.begin(), arguments.size())),
          open_(true) {}

    Range(Range &&other) noexcept { swap(other); }
    Range &operator=(Range &&other) noexcept {
        Range(std::move(other)).swap(*this);
        return *this;
    }
    ~Range() { end(); }

    mstxRangeId id() const noexcept { return id_; }

    /// Ends the range, unless it has ended.
    void end() noexcept {
        if (!open_) return;
        open_ = false;
        if (domain_) return mstxDomainRangeEnd(domain_, id_);
        mstxRangeEnd(id_);
    }

    /// The same, and adds to its arguments.
    void end(Arguments arguments) noexcept {
        if (open_) mstxRangeEndWith(domain_, id_, arguments.begin(), arguments.size());
        open_ = false;
    }

private:
    void swap(Range &other) noexcept {
        std::swap(domain_, other.domain_);
        std::swap(id_, other.id_);
        std::swap(open_, other.open_);
    }

    mstxDomainHandle_t domain_ = nullptr;
    mstxRangeId id_ = 0;
    bool open_ = false;  // An id of 0 cannot say so: one tool starts counting there.
};

/// A range that lasts exactly as long as its scope.
class ScopedRange {
public:
    explicit ScopedRange(Text message, aclrtStream stream = nullptr) noexcept : range_(message, stream) {}
    ScopedRange(Domain domain, Text message, aclrtStream stream = nullptr) noexcept
        : range_(domain, message, stream) {}
    ScopedRange(Text message, Arguments arguments, aclrtStream stream = nullptr) noexcept
        : range_(message, arguments, stream) {}
    ScopedRange(Domain domain, Text message, Arguments arguments, aclrtStream stream = nullptr) noexcept
        : range_(domain, message, arguments, stream) {}
    ScopedRange(const ScopedRange &) = delete;
    ScopedRange &operator=(const ScopedRange &) = delete;

private:
    Range range_;
};

/// Work whose ranges nest among themselves, wherever it runs: a fiber, a coroutine or a job of a
/// thread pool. It ends when destroyed.
class Task {
public:
    /// No task. Entering it leaves any other.
    Task() noexcept = default;
    /// A task under a range's id, MSTX_PARENT_NONE, or by default the caller's innermost range.
    static Task create(mstxRangeId parent = MSTX_PARENT_CURRENT) noexcept {
        Task task;
        task.id_ = mstxTaskCreate(parent);
        return task;
    }

    Task(Task &&other) noexcept { std::swap(id_, other.id_); }
    Task &operator=(Task &&other) noexcept {
        Task taken(std::move(other));
        std::swap(id_, taken.id_);
        return *this;
    }
    ~Task() {
        if (id_) mstxTaskEnd(id_);
    }

    mstxTaskId id() const noexcept { return id_; }

private:
    mstxTaskId id_ = 0;
};

/// Puts this thread's marks and ranges in a task, to the end of the scope. It belongs around the
/// call that resumes the work, since it must not itself be suspended.
class TaskScope {
public:
    explicit TaskScope(const Task &task) noexcept : previous_(mstxTaskEnter(task.id())) {}
    TaskScope(const TaskScope &) = delete;
    TaskScope &operator=(const TaskScope &) = delete;
    ~TaskScope() { mstxTaskEnter(previous_); }

private:
    mstxTaskId previous_;
};

/// A span of addresses on one device.
struct Span : mstxMemVirtualRangeDesc_t {
    Span(const void *address, std::uint64_t bytes, std::uint32_t device = 0) noexcept
        : mstxMemVirtualRangeDesc_t{device, address, bytes} {}
};

/// How a region may be accessed. Combine them with `|`.
enum class Permissions : std::uint32_t {
    none = MSTX_MEM_PERMISSIONS_REGION_FLAGS_NONE,
    read = MSTX_MEM_PERMISSIONS_REGION_FLAGS_READ,
    write = MSTX_MEM_PERMISSIONS_REGION_FLAGS_WRITE,
    shared = MSTX_MEM_PERMISSIONS_REGION_FLAGS_SHARED,
};

constexpr Permissions operator|(Permissions left, Permissions right) noexcept {
    return static_cast<Permissions>(static_cast<std::uint32_t>(left) | static_cast<std::uint32_t>(right));
}

/// A registered memory pool. It must outlive its regions.
class Heap {
public:
    /// No heap.
    Heap() noexcept = default;
    explicit Heap(Span span) noexcept : Heap(Domain(), span) {}
    Heap(Domain domain, Span span) noexcept : domain_(domain), device_(span.deviceId) {
        const mstxMemHeapDesc_t desc = {MSTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR, MSTX_MEM_TYPE_VIRTUAL_ADDRESS,
                                        &span};
        handle_ = mstxMemHeapRegister(domain.handle(), &desc);
    }

    Heap(Heap &&other) noexcept { swap(other); }
    Heap &operator=(Heap &&other) noexcept {
        Heap(std::move(other)).swap(*this);
        return *this;
    }
    ~Heap() { unregister(); }

    Domain domain() const noexcept { return domain_; }
    std::uint32_t device() const noexcept { return device_; }
    mstxMemHeapHandle_t handle() const noexcept { return handle_; }

    /// Unregisters the heap now, unless that is done.
    void unregister() noexcept {
        if (handle_) mstxMemHeapUnregister(domain_.handle(), handle_);
        handle_ = nullptr;
    }

private:
    void swap(Heap &other) noexcept {
        std::swap(domain_, other.domain_);
        std::swap(device_, other.device_);
        std::swap(handle_, other.handle_);
    }

    Domain domain_;
    std::uint32_t device_ = 0;
    mstxMemHeapHandle_t handle_ = nullptr;
};

namespace detail {

static_assert(sizeof(Span) == sizeof(mstxMemVirtualRangeDesc_t), "an array of spans is passed to C");

inline void register_regions(Domain domain, mstxMemHeapHandle_t heap, const Span *spans, std::size_t count,
                             mstxMemRegionHandle_t *handles) noexcept {
    const mstxMemRegionsRegisterBatch_t batch = {heap, MSTX_MEM_TYPE_VIRTUAL_ADDRESS, count, spans, handles};
    mstxMemRegionsRegister(domain.handle(), &batch);
}

inline void unregister_regions(Domain domain, const mstxMemRegionRef_t *refs, std::size_t count) noexcept {
    const mstxMemRegionsUnregisterBatch_t batch = {count, refs};
    mstxMemRegionsUnregister(domain.handle(), &batch);
}

inline void assign_permissions(Domain domain, const mstxMemPermissionsAssignRegionsDesc_t *entries,
                               std::size_t count) noexcept {
    const mstxMemPermissionsAssignBatch_t batch = {count, entries};
    mstxMemPermissionsAssign(domain.handle(), &batch);
}

/// By handle, which is unambiguous across devices; by address if the tool gave none.
inline mstxMemRegionRef_t region_ref(const Span &span, mstxMemRegionHandle_t handle) noexcept {
    mstxMemRegionRef_t ref = {MSTX_MEM_REGION_REF_TYPE_POINTER, {span.ptr}};
    if (handle) {
        ref.refType = MSTX_MEM_REGION_REF_TYPE_HANDLE;
        ref.handle = handle;
    }
    return ref;
}

}  // namespace detail

/// A registered allocation. It is unregistered at unregister() or when destroyed.
class Region {
public:
    /// No region.
    Region() noexcept = default;
    /// A region in a heap, on that heap's device.
    Region(const Heap &heap, const void *address, std::uint64_t bytes) noexcept
        : Region(heap.domain(), heap.handle(), Span(address, bytes, heap.device())) {}
    /// A region in no heap.
    Region(Domain domain, Span span) noexcept : Region(domain, nullptr, span) {}

    Region(Region &&other) noexcept { swap(other); }
    Region &operator=(Region &&other) noexcept {
        Region(std::move(other)).swap(*this);
        return *this;
    }
    ~Region() { unregister(); }

    void set_permissions(Permissions permissions) const noexcept {
        const mstxMemPermissionsAssignRegionsDesc_t entry = {static_cast<std::uint32_t>(permissions), ref_};
        if (registered_) detail::assign_permissions(domain_, &entry, 1);
    }

    /// Unregisters the region now, unless that is done.
    void unregister() noexcept {
        if (registered_) detail::unregister_regions(domain_, &ref_, 1);
        registered_ = false;
    }

private:
    Region(Domain domain, mstxMemHeapHandle_t heap, Span span) noexcept : domain_(domain), registered_(true) {
        mstxMemRegionHandle_t handle = nullptr;
        detail::register_regions(domain, heap, &span, 1, &handle);
        ref_ = detail::region_ref(span, handle);
    }

    void swap(Region &other) noexcept {
        std::swap(domain_, other.domain_);
        std::swap(ref_, other.ref_);
        std::swap(registered_, other.registered_);
    }

    Domain domain_;
    mstxMemRegionRef_t ref_ = {};
    bool registered_ = false;
};

/// Allocations that are registered in one call and unregistered in one call. This is the only
/// class here that allocates, and so may throw std::bad_alloc.
class RegionBatch {
public:
    /// No regions.
    RegionBatch() noexcept = default;
    /// Regions in a heap, on that heap's device.
    RegionBatch(const Heap &heap, std::vector<Span> spans) : domain_(heap.domain()) {
        for (Span &span : spans) span.deviceId = heap.device();
        register_all(heap.handle(), spans);
    }
    /// Regions in no heap.
    RegionBatch(Domain domain, const std::vector<Span> &spans) : domain_(domain) {
        register_all(nullptr, spans);
    }

    RegionBatch(RegionBatch &&other) noexcept { swap(other); }
    RegionBatch &operator=(RegionBatch &&other) noexcept {
        RegionBatch(std::move(other)).swap(*this);
        return *this;
    }
    ~RegionBatch() { unregister(); }

    void set_permissions(Permissions permissions) const {
        std::vector<mstxMemPermissionsAssignRegionsDesc_t> entries;
        entries.reserve(refs_.size());
        for (const auto &ref : refs_) entries.push_back({static_cast<std::uint32_t>(permissions), ref});
        if (!entries.empty()) detail::assign_permissions(domain_, entries.data(), entries.size());
    }

    /// Unregisters the regions now, unless that is done.
    void unregister() noexcept {
        if (!refs_.empty()) detail::unregister_regions(domain_, refs_.data(), refs_.size());
        refs_.clear();
    }

private:
    void register_all(mstxMemHeapHandle_t heap, const std::vector<Span> &spans) {
        if (spans.empty()) return;
        // Allocate first, so that an exception leaves nothing registered.
        std::vector<mstxMemRegionHandle_t> handles(spans.size());
        refs_.reserve(spans.size());
        detail::register_regions(domain_, heap, spans.data(), spans.size(), handles.data());
        for (std::size_t i = 0; i < spans.size(); i++) {
            refs_.push_back(detail::region_ref(spans[i], handles[i]));
        }
    }

    void swap(RegionBatch &other) noexcept {
        std::swap(domain_, other.domain_);
        refs_.swap(other.refs_);
    }

    Domain domain_;
    std::vector<mstxMemRegionRef_t> refs_;
};

}  // inline namespace
}  // namespace mstx

#define MSTX_DETAIL_PASTE(left, right) left##right
#define MSTX_DETAIL_NAME(number) MSTX_DETAIL_PASTE(mstxDetailRange, number)

/// A range to the end of the scope. It takes the arguments of ScopedRange.
#define MSTX_RANGE(...) const ::mstx::ScopedRange MSTX_DETAIL_NAME(__COUNTER__){__VA_ARGS__}

/// A range to the end of the scope, named for the function with its class and namespaces.
#define MSTX_FUNCTION_RANGE() MSTX_FUNCTION_RANGE_IN(::mstx::Domain())

/// The same in a domain.
#ifdef MSTX_DISABLE
#define MSTX_FUNCTION_RANGE_IN(domain) MSTX_RANGE(domain, __func__)
#else
#define MSTX_FUNCTION_RANGE_IN(domain) MSTX_DETAIL_FUNCTION_RANGE(domain, MSTX_DETAIL_NAME(__COUNTER__))
#define MSTX_DETAIL_FUNCTION_RANGE(domain, name)                       \
    static const ::mstxDetailFunctionName name(__PRETTY_FUNCTION__, __func__); \
    MSTX_RANGE(domain, name.text)
#endif

#endif
