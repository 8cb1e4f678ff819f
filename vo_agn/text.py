"""Words that come from a service or a peer."""


def plain(text: str) -> str:
    """Return the words on one line, with nothing that could steer a terminal."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
