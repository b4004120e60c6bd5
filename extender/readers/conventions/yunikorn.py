"""YuniKorn's task groups. They describe every member, so the first pod need not wait for the others."""

import re

from extender.readers.conventions.reading import Marked, Reading, Stated
from extender.readers.expectations import read_task_groups, read_timeout

APPLICATION = "yunikorn.apache.org/app-id", "applicationId", "spark-app-selector"
TASK_GROUPS = "yunikorn.apache.org/task-groups"
ROLE = "yunikorn.apache.org/task-group-name"
PARAMETERS = "yunikorn.apache.org/schedulingPolicyParameters"
_TIMEOUT = re.compile(r"(?:^|\s)placeholderTimeoutInSeconds=(?!0(?:\s|$))(\S*)")  # 0 leaves it at the default


def read(pod: Marked) -> Reading | None:
    """An application with no task groups is not a gang."""
    text, role = pod.text(TASK_GROUPS), pod.text(ROLE)
    expected = read_task_groups(TASK_GROUPS, text, role) if text else ()
    if not (expected or role):
        return None
    timeout = _TIMEOUT.search(pod.text(PARAMETERS))
    return Reading(
        pod.first(*APPLICATION),
        Stated(TASK_GROUPS, str(sum(entry.count for entry in expected))) if expected else None,
        TASK_GROUPS,
        role=role,
        expected=expected,
        expect_timeout=read_timeout(f"placeholderTimeoutInSeconds in {PARAMETERS}", timeout[1]) if timeout else None,
    )
