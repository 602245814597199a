"""A short number may turn up by chance in an id or a time, which is no leak."""

import re


def without_chance(text):
    return re.sub(r"(?=\d*[a-f])[0-9a-f]{12,}|\d+\.\d+", "", text)
