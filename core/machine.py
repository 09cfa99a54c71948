"""What this machine has."""


def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    import loky

    return int(loky.cpu_count())


def is_out_of_memory(error: BaseException) -> bool:
    """Libraries written in other languages report it with classes of their own, so their words must tell."""
    signs = ("allocate memory", "out of memory", "can't start new thread", "failed to map segment", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs)
