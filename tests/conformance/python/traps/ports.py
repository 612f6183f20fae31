"""A module with a bug, which is first imported during a call."""


def first(ports: list[int]) -> int:
    return ports[0]
