"""Made-up systems, whose mistakes are independent, so that the right combination is known."""

import random

ENGLISH = [f"{a}{b}{c}" for a in "bdfgklmnprst" for b in "aeiou" for c in ("n", "sk", "lt")]
CHINESE = [chr(0x4E00 + 7 * i) for i in range(300)]


def sentences(count, seed, words=ENGLISH, space=" ", lengths=(8, 16)):
    rng = random.Random(seed)
    return [space.join(rng.sample(words, rng.randint(*lengths))) for _ in range(count)]


def corrupt(lines, rate, seed, words=ENGLISH, space=" "):
    """Each token is replaced, dropped or followed by a stray one, with total probability `rate`."""
    rng = random.Random(seed)

    def spoil(token):
        stray = rng.choice(words)
        return (
            rng.choice([[stray], [stray], [], [token, stray]]) if rng.random() < rate else [token]
        )

    tokenised = [line.split() if space else list(line) for line in lines]
    return [space.join(t for token in tokens for t in spoil(token)) for tokens in tokenised]
