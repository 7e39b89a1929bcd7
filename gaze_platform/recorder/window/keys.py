"""Naming a key, under any keyboard layout."""

from string import ascii_lowercase

#: By their place on the keyboard, as USB numbers it and SDL's scan codes do.
_LETTERS = dict(enumerate(ascii_lowercase, 4))
_PLACES = {
    **{40: "enter", 88: "enter", 41: "escape", 44: "space"},
    **dict(enumerate("1234567890", 30)),  # under a French layout these give & é " and so on
    **dict(enumerate("1234567890", 89)),  # the number pad
}
#: Keys that a user has moved elsewhere, such as Esc to Caps Lock.
_CODES = {13: "enter", 27: "escape", 32: "space"} | {ord(key): key for key in ascii_lowercase}


def key_name(code: int, scan_code: int) -> str | None:
    """A Latin letter is named by what it types. In other scripts, by its place on a US keyboard."""
    if name := _CODES.get(code) or _PLACES.get(scan_code):
        return name
    return _LETTERS.get(scan_code) if code > 127 or not code else None
