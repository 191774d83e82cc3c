"""The guards round every output.

    with claiming(path, overwrite=False, inputs=[...]):  # before long work: refuses now what would fail later
        with replacing(path) as scratch:  # whole or not at all; it claims the path itself if nobody has
            ...

An output that is kept although its run stopped early is written inside `marking`.
"""

import hashlib
import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

lazy from filelock import FileLock, Timeout

from lineament.core.errors import LineamentError, require

PathLike = str | os.PathLike[str]

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
_claims: dict[Path, int] = {}  # the thread that holds each


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn the system's refusal into one line. A closed pipe is no fault of this file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        in_use = os.name == "nt" and isinstance(error, PermissionError)
        remedy = " Close it in other programs." * in_use
        raise LineamentError(f"Cannot write {path}: {error.strerror or error}.{remedy}") from error


def spare_inputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """No option lets an output replace an input, under whichever name or link."""
    present = set(map(_identity, outputs)) - {None}
    for source in inputs if present else ():
        if _identity(source) in present:
            raise LineamentError(f"{source} is an input, and would be overwritten. Write somewhere else.")


def _identity(path: PathLike) -> tuple[int, int] | None:
    try:
        stat = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    except OSError, ValueError:
        return None
    return stat.st_dev, stat.st_ino


def check_output(path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse a file that must not, or cannot, be written. An empty one, as mktemp makes, holds no work."""
    file = Path(path)
    with writing(path):
        if file.exists():
            require(file.is_file(), f"Cannot write {path}: it is a folder or a device. Name a file.")
            spare_inputs([path], inputs)
            free = overwrite or not file.stat().st_size
            require(free, f"{path} exists. Name a new file, or replace it with --overwrite.")
            file.open("r+b").close()  # it may be write-protected or, on Windows, open in a spreadsheet


@contextmanager
def claiming(path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> Iterator[None]:
    """Keep a file for this run: `locking`, then `check_output`."""
    with locking(path):
        check_output(path, overwrite=overwrite, inputs=inputs)
        yield


@contextmanager
def locking(path: PathLike, shown_as: PathLike | None = None) -> Iterator[None]:
    """Refuse any other run that wants this file or folder. The lock ends with the process, even if killed."""
    target = Path(os.path.realpath(path))
    path = shown_as or path
    if _claims.get(target) == threading.get_ident():  # as when a model is saved at the end of its training
        yield
        return
    require(target.name, f"Cannot write {path}: it is a folder or a device. Name a file.")
    with stoppable(), ExitStack() as undo:
        with writing(path):
            for folder in reversed(list(takewhile(lambda folder: not folder.exists(), target.parents))):
                folder.mkdir(exist_ok=True)
                undo.callback(_remove_if_empty, folder)
            try:
                undo.enter_context(FileLock(hidden(target, "lock"), timeout=0))
            except Timeout as error:
                raise LineamentError(f"Another run is writing {path}. Let it end first.") from error
        # Removed while it is held, so that no other run locks a file that is about to go.
        undo.callback(_discard, hidden(target, "lock"))
        _claims[target] = threading.get_ident()
        undo.callback(_claims.pop, target)
        _discard(_scratch(target))  # of a run that was killed
        yield


def locking_within(folder: PathLike, inputs: Iterable[PathLike]) -> AbstractContextManager[None]:
    """Lock a folder of outputs against a second run on the same inputs. Runs on others may share it."""
    names = ascii(sorted(map(os.path.realpath, inputs))).encode()
    return locking(Path(folder, hashlib.sha1(names).hexdigest()[:12]), shown_as=folder)


@contextmanager
def replacing(path: PathLike, *, overwrite: bool = True, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds.

    After a failure, a full disk or Ctrl-C, whatever stood at `path` is untouched. Its permissions are kept.
    """
    target = Path(os.path.realpath(path))
    scratch = _scratch(target)
    with ExitStack() as stack:
        stack.enter_context(locking(path))
        check_output(path, overwrite=overwrite, inputs=inputs)
        stack.callback(_discard, scratch)
        with writing(path):
            create_like(scratch, target)
            yield scratch
            check_output(path, overwrite=overwrite)  # another program knows nothing of the lock
            scratch.replace(target)


def create_like(new: Path, old: Path) -> None:
    """If `old` exists, make `new` with its owner and permissions, before it holds anything."""
    if old.is_file():
        new.touch(0o600)
        with suppress(OSError, AttributeError):  # only root may give a file away; Windows has no chown
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
        with suppress(OSError):  # a FAT drive has no permissions
            shutil.copymode(old, new)


def mark_of(path: PathLike) -> Path:
    """The file that exists for as long as `path` holds only a part of what its run was to write."""
    return Path(f"{os.path.abspath(path)}.unfinished")  # noqa: PTH100 (links are not followed)


@contextmanager
def marking(path: PathLike) -> Iterator[None]:
    """Mark a claimed file as unfinished, unless the block succeeds or leaves it as it was."""

    def state() -> object:
        return os.path.isfile(path) and (_identity(path), Path(path).stat().st_mtime_ns)  # noqa: PTH113

    mark, before = mark_of(path), state()
    with writing(path):
        marked = mark.exists()
        mark.touch()
    try:
        yield
    except BaseException:
        if not marked and state() == before:
            _discard(mark)
        raise
    _discard(mark)


@contextmanager
def stoppable() -> Iterator[None]:
    """Treat a request to end, such as SIGTERM, as Ctrl-C until the block is left, and only then exit."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` sends two, and the second must not break into the clearing up
            raise KeyboardInterrupt

    main = threading.current_thread() is threading.main_thread()
    ours = [number for number in _STOPS if main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in ours:
            signal.signal(number, stop)
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
        if received:
            raise SystemExit(128 + received[0])


def hidden(target: Path, ending: str) -> Path:
    """A name beside `target` that is the same in every run, so that each clears up after the last."""
    name = os.fsencode(target.name)
    return target.with_name(f".{target.name if len(name) < 100 else hashlib.sha1(name).hexdigest()}.{ending}")


def _scratch(target: Path) -> Path:
    return hidden(target, f"partial{target.suffix[:16]}")


def _discard(file: Path) -> None:
    with suppress(OSError):
        file.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
