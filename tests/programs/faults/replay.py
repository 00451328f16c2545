"""What replay.c does, through ctypes. Ids go untyped, so they are cut to a signed 32 bits."""

import ctypes
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

library = ctypes.CDLL(sys.argv[1])
library.mstxDomainCreateA.restype = ctypes.c_uint64
results = []


def value_of(word):
    return results[int(word[1:])] if word[0] in "@%" else int(word)


def call(operation, domain_word, number_word, digits):
    text = None if digits == "-" else bytes.fromhex(digits[1:])
    number = ctypes.c_uint64(value_of(number_word))
    prefix, domain = (
        ("mstx", []) if domain_word == "-" else ("mstxDomain", [ctypes.c_uint64(value_of(domain_word))])
    )
    match operation:
        case "mark":
            library[prefix + "MarkA"](*domain, text, number)
        case "start":
            return library[prefix + "RangeStartA"](*domain, text, number)
        case "end":
            library[prefix + "RangeEnd"](*domain, number)
        case "create":
            return library.mstxDomainCreateA(text)
        case "destroy":
            library.mstxDomainDestroy(*domain)
        case "tool":
            library.mstxGetToolId(ctypes.byref(number))
            return number.value
        case "pause" | "resume":
            ctypes.CDLL(os.environ["MSTX_INJECTION_PATH"])["mstxCollector" + operation.title()]()
    return 0


threads = {}
for line in sys.stdin:
    thread, *words = line.split()
    executor = threads.setdefault(thread, ThreadPoolExecutor(1))
    results.append(executor.submit(call, *words).result())
    print(results[-1], executor.submit(threading.get_native_id).result())
    if words[0] == "leave":
        threads.pop(thread).shutdown()
