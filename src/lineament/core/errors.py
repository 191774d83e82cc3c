"""The one exception that users see."""


class LineamentError(Exception):
    """Something that the user can put right. The message is one line: the file or value, and the remedy."""


def require(condition: object, message: str) -> None:
    """Raise `message` as a LineamentError unless `condition` holds."""
    if not condition:
        raise LineamentError(message)
