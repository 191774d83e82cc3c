"""The one exception that users see."""


class LineamentError(Exception):
    """Something that the user can put right. The message is one line: the file or value, and the remedy."""


def require(condition: object, message: str) -> None:
    """Raise `message` as a LineamentError unless `condition` holds."""
    if not condition:
        raise LineamentError(message)


def explained(error: Exception) -> str | None:
    """One line for a fault in the input or a resource that ran out. None for a bug: it needs a traceback."""
    if isinstance(error, LineamentError):
        return " ".join(str(error).splitlines())
    # The stack of a thread and the code of a library need memory too.
    if isinstance(error, MemoryError) or any(
        sign in str(error) for sign in ("can't start new thread", "failed to map segment")
    ):
        return "There is not enough memory. Allow more, use smaller input, or set LINEAMENT_THREADS=1."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return None
