"""The one loop that tries an API call again."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt, stop_never

from extender.kube.calls import pause
from extender.kube.client import ApiError

T = TypeVar("T")


async def retried(
    call: Callable[[], Awaitable[T]],
    when: Callable[[ApiError], bool] = lambda error: True,
    tries: int | None = None,
    report: Callable[[ApiError, int], None] = lambda error, attempt: None,
) -> T:
    """Raises the last ApiError once `when` or `tries` ends it. `report` gets each earlier one, counted from 1."""
    try:
        return await call()  # nearly always enough, and setting tenacity up costs as much as a call
    except ApiError as error:
        first = [error]

    def wait(state: RetryCallState) -> float:
        return pause(state.attempt_number - 1, _error(state))

    async def attempt() -> T:
        if first:
            raise first.pop()
        return await call()

    return await AsyncRetrying(
        retry=retry_if_exception(lambda error: isinstance(error, ApiError) and when(error)),
        stop=stop_after_attempt(tries) if tries else stop_never,
        wait=wait,
        before_sleep=lambda state: report(_error(state), state.attempt_number),
        reraise=True,
    )(attempt)


def _error(state: RetryCallState) -> ApiError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, ApiError)
    return error
