"""Makes a sandbox's pictures fit a reply. They are untrusted, so decoding is capped."""

import io
import warnings

from PIL import Image

_MOST_PIXELS = 40_000_000
_LONGEST_SIDE = 2000  # Models take no more when a message holds many pictures.


def fit(content: bytes, budget: int) -> tuple[bytes, str]:
    """A PNG or JPEG of at most `budget` bytes, and its media type. Raises ValueError if none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"])
        if image.width * image.height > _MOST_PIXELS:
            raise ValueError("it has too many pixels")
        image.load()
    except (OSError, EOFError, SyntaxError, Image.DecompressionBombError):
        raise ValueError("it is not a readable picture") from None
    # Some models take no animation, so a GIF or WebP is shown by its first frame.
    kind = "JPEG" if image.format in ("JPEG", "MPO") else "PNG"
    is_plain = image.format not in ("GIF", "WEBP")
    if is_plain and len(content) <= budget and max(image.size) <= _LONGEST_SIDE:
        return content, f"image/{kind.lower()}"

    smaller, side = image.convert("RGBA"), min(_LONGEST_SIDE, max(*image.size, 100))
    while side >= 100:
        smaller.thumbnail((side, side))
        flat = Image.new("RGB", smaller.size, "white")
        flat.paste(smaller, mask=smaller)
        for attempt in dict.fromkeys([kind, "JPEG"]):
            flat.save(encoded := io.BytesIO(), attempt, quality=85)
            if encoded.tell() <= budget:
                return encoded.getvalue(), f"image/{attempt.lower()}"
        side = side * 7 // 10
    raise ValueError("the reply has no room for it")
