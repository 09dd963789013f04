"""Made-up names and their Chinese forms, which a model learns in seconds, for smoke runs."""

import random

# A consonant before a, e, i, o and u, and then alone.
_TABLE = {
    "b": "巴贝比博布布",
    "d": "达德迪多杜德",
    "k": "卡凯基科库克",
    "l": "拉莱利洛卢尔",
    "m": "马梅密莫穆姆",
    "r": "拉雷里罗鲁尔",
    "s": "萨塞西索苏斯",
    "t": "塔特蒂托图特",
    "th": "萨塞西索瑟斯",
}
_ENDINGS = {"": "", "son": "森", "ton": "顿", "man": "曼", "x": "克斯", "na": "娜", "ley": "利"}
_VOWELS = "aeiou"


def generate_names(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """Distinct pairs of a Chinese name and an English one. An e at the end is silent."""
    generator, names = random.Random(seed), dict[str, str]()
    while len(names) < count:
        english = chinese = ""
        for _ in range(generator.randint(1, 3)):
            consonant, vowel = generator.choice([*_TABLE]), generator.randrange(len(_VOWELS))
            english += consonant + _VOWELS[vowel]
            chinese += _TABLE[consonant][vowel]
            if generator.random() < 0.3:
                consonant = generator.choice([*_TABLE])
                english, chinese = english + consonant, chinese + _TABLE[consonant][-1]
        ending = generator.choice([*_ENDINGS])
        if not ending and english.endswith("e") and len(chinese) > 1:
            chinese = chinese[:-1] + _TABLE[consonant][-1]
        names.setdefault((english + ending).capitalize(), chinese + _ENDINGS[ending])
    return [(chinese, english) for english, chinese in names.items()]
