"""Small pieces of wording that every layer needs."""


def inert(text: str) -> str:
    """Escape control characters, so that what users wrote cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"
