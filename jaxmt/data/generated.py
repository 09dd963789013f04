"""A tiny Chinese-English language that a model learns in seconds, for smoke runs and tests."""

import random


def _dictionary(entries: str) -> list[list[str]]:
    return [entry.split("=") for entry in entries.split(", ")]


_SUBJECTS = _dictionary(
    "我=I, 你=you, 我们=we, 他们=they, 学生们=the students, 老师们=the teachers"
)
_VERBS = _dictionary("买=buy, 卖=sell, 找=seek, 画=draw, 洗=wash, 需要=need, 喜欢=like, 看见=see")
_ADJECTIVES = _dictionary("=, 红色的=red, 绿色的=green, 新的=new, 旧的=old, 便宜的=cheap")
_OBJECTS = _dictionary(
    "书=books, 苹果=apples, 椅子=chairs, 杯子=cups, 鞋=shoes, 花=flowers, 车=cars"
)
_PLACES = _dictionary("=, =, 在学校=at school, 在家=at home, 在北京=in Beijing, 在公园=in the park")
_TIMES = _dictionary("=, =, 今天=today, 每天=every day, 晚上=at night")
_FORMS = [
    ("{0}{5}{4}{1}{2}{3}。", "{0} {1} {2} {3} {4} {5}."),
    ("{0}{5}不{4}{1}{2}{3}。", "{0} do not {1} {2} {3} {4} {5}."),
    ("{0}{5}{4}{1}{2}{3}吗？", "do {0} {1} {2} {3} {4} {5}?"),
]


def generate_pairs(count: int, seed: int = 0) -> list[tuple[str, str]]:
    """Sentences whose two sides order their phrases differently."""
    choose, pairs = random.Random(seed).choice, []
    for _ in range(count):
        slots = _SUBJECTS, _VERBS, _ADJECTIVES, _OBJECTS, _PLACES, _TIMES
        chinese, english = zip(*map(choose, slots), strict=True)
        chinese_form, english_form = choose(_FORMS)
        words = " ".join(english_form[:-1].format(*english).split())
        pairs.append(
            (chinese_form.format(*chinese), words[0].upper() + words[1:] + english_form[-1])
        )
    return pairs
