"""The errors that users can mend. Each message is one line with the cause and the remedy."""


class BgcliError(Exception):
    """The job failed: unreadable input, an unwritable target, a missing device."""

    exit_status = 1


class UsageError(BgcliError, ValueError):
    """An argument cannot work; this is found before any work is done."""

    exit_status = 2
