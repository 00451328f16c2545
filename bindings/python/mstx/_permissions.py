"""The flags of `Region.set_permissions`."""

import enum


class Permissions(enum.IntFlag):
    """How a region may be used. Tools record or check it; nothing is enforced."""

    NONE = 0
    READ = 1
    WRITE = 2
    SHARED = 4
