"""The commands of puppet.c that `Script` writes, through ctypes, which cuts ids to a signed 32 bits."""

import ctypes
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote_to_bytes

library = ctypes.CDLL(sys.argv[1])
library.mstxDomainCreateA.restype = ctypes.c_uint64
slots, threads = {}, {}


def value(word):
    return ctypes.c_uint64(slots[word[1:]] if word[0] in "@#" else int(word))


def text(word):
    return {"-": None, "%": b""}.get(word, unquote_to_bytes(word))


def call(verb, words, domain, stream):
    prefix = "mstxDomain" if domain else "mstx"
    match verb:
        case "mark":
            library[prefix + "MarkA"](*domain, text(words[0]), stream)
        case "start":
            slots[words[0]] = library[prefix + "RangeStartA"](*domain, text(words[1]), stream)
            return slots[words[0]]
        case "end_id":
            library[prefix + "RangeEnd"](*domain, value(words[0]))
        case "create":
            slots[words[0]] = library.mstxDomainCreateA(text(words[1]))
            return slots[words[0]]
        case "destroy":
            library.mstxDomainDestroy(*domain)
        case "tool":
            library.mstxGetToolId(ctypes.byref(tool := ctypes.c_uint64()))
            return tool.value
        case "pause" | "resume":
            ctypes.CDLL(os.environ["MSTX_INJECTION_PATH"])["mstxCollector" + verb.title()]()
    return 0


for line in sys.stdin:
    (_, thread), (_, *handle), (_, stream), (verb, *words), _ = map(str.split, line.split(";"))
    executor = threads.setdefault(thread, ThreadPoolExecutor(1))
    result = executor.submit(call, verb, words, list(map(value, handle)), value(stream)).result()
    print(result, executor.submit(threading.get_native_id).result())
    if verb == "leave":
        threads.pop(thread).shutdown()
