import time
from collections.abc import Callable

PATIENCE = 300


def until(is_done: Callable[[], bool], failure: str, pause: float) -> None:
    deadline = time.monotonic() + PATIENCE
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"{failure} within {PATIENCE} s")
        time.sleep(pause)


def until_answered(is_done: Callable[[], bool], failure: str) -> None:
    """The same for requests to a server that is starting, whose errors count only once patience has run out."""
    errors: list[Exception] = []

    def attempt() -> bool:
        try:
            return is_done()
        except (LookupError, OSError, RuntimeError) as error:
            errors[:] = [error]
            return False

    try:
        until(attempt, failure, 0.1)
    except TimeoutError as error:
        raise error from (errors[0] if errors else None)
