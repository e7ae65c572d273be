"""The lab's one kind of failure."""


class LabError(Exception):
    """The lab could not do what was asked. The message is meant for a person."""
