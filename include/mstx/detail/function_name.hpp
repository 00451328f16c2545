// A function's qualified name. Include mstx.hpp, not this.
#ifndef MSTX_DETAIL_FUNCTION_NAME_HPP
#define MSTX_DETAIL_FUNCTION_NAME_HPP

#include <cstddef>
#include <cstring>

// Makes `app::Cache::run` of `int app::Cache<T>::run(int) const [with T = char]`. Template arguments and
// anonymous namespaces are left out, since compilers spell them differently.
struct mstxDetailFunctionName {
    char text[256];

    mstxDetailFunctionName(const char *signature, const char *function) noexcept : text() {
        std::size_t length = copy_scope(signature, function);
        while (*function && length < sizeof text - 1) text[length++] = *function++;
        text[length] = 0;
    }

private:
    // Copies what qualifies `function` into `text`, and returns its length: 0 if it is not understood.
    std::size_t copy_scope(const char *signature, const char *function) noexcept {
        const std::size_t own = std::strlen(function);
        std::size_t length = 0;
        int depth = 0;
        for (const char *at = signature; *at && length < sizeof text - 1; at++) {
            const bool is_word_start = length == 0 || text[length - 1] == ':';
            const bool is_name = !std::strncmp(at, function, own) && at[own] == '(';
            if (depth == 0 && is_word_start && (is_name || starts(at, "<lambda"))) return length;
            if (std::strchr("<({", *at)) depth++;
            else if (std::strchr(">)}", *at)) depth--;
            else if (depth != 0 || (*at == ':' && is_word_start)) continue;
            // The function around a lambda or a local class.
            else if (starts(at, " const::")) at += 5;
            // What came before was the return type.
            else if (std::strchr(" *&", *at)) length = 0;
            else if (*at == ':' && length < sizeof text - 2) text[length++] = ':', text[length++] = ':';
            else text[length++] = *at;
        }
        return 0;
    }

    static bool starts(const char *at, const char *prefix) noexcept {
        return !std::strncmp(at, prefix, std::strlen(prefix));
    }
};

#endif
