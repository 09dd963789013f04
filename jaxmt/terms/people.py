"""Finding names in sentences, and writing Chinese people's names in pinyin."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jaxmt.text.normalize import fold_name
from jaxmt.text.script import HAN
from jaxmt.text.words import frequency, tagged_words

# Few ordinary words or foreign names begin with these surnames, and many with the others.
_PLAIN_SURNAMES = (
    "李王张刘陈杨赵吴孙朱郭郑邓冯蒋沈韩曹袁潘徐宋姚崔廖邹邱卢吕魏薛阎郝龚邵彭董蔡谭侯肖俞岑"
)
_OTHER_SURNAMES = (
    "黄周胡高林何马罗梁谢唐许萧曾田于余叶程苏丁任姜钟陆汪范金石贾夏韦傅付方白孟熊秦江尹段雷黎史龙"
    "贺顾毛万钱严覃武戴莫孔向汤常温康施文牛樊葛邢安齐易乔伍庞颜倪庄聂章鲁岳翟殷詹申欧耿关兰焦左柳"
    "甘祝包宁尚符舒阮柯纪梅童凌毕单季裴霍涂成苗谷盛曲翁冉骆蓝路游辛靳管柴蒙鲍华喻祁蒲房滕屈饶解牟"
    "艾尤穆卓古吉缪项连芦褚娄窦戚景党宫费卜冷晏席卫柏宗瞿桂佟臧闵苟邬边卞姬仇栾隋刁沙荣巫寇桑郎甄"
    "丛仲虞敖巩佘池查麻苑迟邝习杜陶闫朴区乐"
)
_DOUBLE_SURNAME = re.compile("欧阳|司马|诸葛|上官|司徒|皇甫|令狐|慕容|夏侯|尉迟")
_GREAT_SURNAMES = "黄周胡高林何马罗梁谢唐许萧曾叶苏丁钟陆汪范贾傅江毛钱顾戴习杜温秦"
_SURNAME_READINGS = {
    "曾": "zeng", "单": "shan", "解": "xie", "仇": "qiu", "朴": "piao", "查": "zha", "区": "ou",
    "乐": "yue", "覃": "qin", "翟": "zhai", "缪": "miao", "沈": "shen", "尉迟": "yuchi",
    "卜": "bu", "盛": "sheng", "柏": "bai", "曲": "qu", "任": "ren", "华": "hua", "车": "che",
}  # fmt: skip
# In a given name these take the reading that a parent would mean, and not their commonest.
_GIVEN_READINGS = {
    "长": "chang", "乾": "qian", "乐": "le", "重": "chong", "传": "chuan", "行": "xing",
    "曾": "zeng", "茜": "qian", "柏": "bai", "蔚": "wei", "莘": "xin", "朝": "chao",
}  # fmt: skip
_NO_GIVEN_NAME = "子储室朝位后冠牌语人氏家某开嘴口贴望列述旧设酒柳树元币的了是在和说就也都"
_TITLE = re.compile("(?:先生|女士|小姐|太太|夫人|老师|教授|医生|博士|经理|同学|师傅|主任|校长)")
_DOTTED = re.compile(r" ?[·•・‧] ?")
_HAN_ONLY = re.compile(f"[{HAN}]+")
_COMMON = 500  # in jieba's dictionary: above this, a model will have learnt the word

_CAPITALISED = r"(?:[OD]['’]|Ma?c)?[A-ZÀ-ÖØ-Þ][a-zß-öø-ž]+"
_LATIN_NAME = re.compile(
    rf"(?<![\w'’-]){_CAPITALISED}(?:[ -](?:[A-Z]\. )*{_CAPITALISED})*(?![\w-])"
)
_LATIN_PART = re.compile(_CAPITALISED)
_SENTENCE_START = re.compile(r"(?:^|[.!?:]\s|[“\"(])[\s“\"'(-]*$")
_HONORIFIC = re.compile(r"(?:Mrs?|Ms|Miss|Dr|Prof|Professor|President|Sir|Uncle|Aunt)")
_ORDINARY_ENDING = re.compile(r"(?:ly|ing|tions?|sions?|ness|ments?|it(?:y|ies)|isms?|ed|ous|ful)$")


class Mention(NamedTuple):
    start: int
    end: int
    text: str
    pinyin: str | None = None  # set for a Chinese person
    doubtful: bool = False  # it may well be an ordinary word


def chinese_names(line: str, knows: Callable[[str], bool], sounds: str) -> Iterator[Mention]:
    """The words that jieba tags as names and that look like one, since its tags are noisy.

    `sounds` are the characters that foreign names are written in. A word that the model `knows` is
    left to it, unless it is part of a longer name.
    """
    words, at = [], 0
    for word, tag in tagged_words(folded := fold_name(line)):
        words.append((at, at + len(word), word, tag))
        at += len(word)

    def is_foreign(word: str) -> bool:
        return all(each in sounds for each in word)

    index = 0
    while index < len(words):
        start, end, word, tag = words[index]
        index += 1
        if dotted := _dotted_name(folded, start, is_foreign):
            yield Mention(start, dotted, line[start:dotted])
            while index < len(words) and words[index][0] < dotted:
                index += 1
        elif not (tag.startswith("nr") and _HAN_ONLY.fullmatch(word)):
            continue
        elif (surname := surname_of(word)) and _TITLE.match(folded, start + len(surname)):
            yield Mention(start, start + len(surname), surname, pinyin_name(surname))
        elif len(word) < 2 or (knows(word) and word[0] not in _PLAIN_SURNAMES):
            continue
        elif is_foreign(word) and not (word[0] in _PLAIN_SURNAMES and len(word) == 2):
            if frequency(word) <= _COMMON:
                yield Mention(start, end, word, doubtful=len(word) == 2 and frequency(word) > 0)
        elif _is_chinese_name(word):
            yield Mention(start, end, word, pinyin_name(word))


def latin_names(line: str, knows: Callable[[str], bool]) -> Iterator[Mention]:
    """Runs of capitalised words of which the corpus lacks one."""
    for run in _LATIN_NAME.finditer(line):
        parts = list(_LATIN_PART.finditer(line, run.start(), run.end()))
        opens = _SENTENCE_START.search(line[max(0, run.start() - 8) : run.start()])
        if opens and _ORDINARY_ENDING.search(parts[0][0]):
            parts = parts[1:]
        # "Ask Zuckerberg" and "Zuckerberg University" each hold an ordinary word.
        for end in 0, -1:
            while parts and (knows(parts[end][0].lower()) or _HONORIFIC.fullmatch(parts[end][0])):
                del parts[end]
        if any(not (knows(part[0]) or knows(part[0].lower())) for part in parts):
            start, stop = parts[0].start(), parts[-1].end()
            yield Mention(start, stop, line[start:stop])


def pinyin_name(name: str) -> str:
    """王伟 as Wang Wei: the surname first, and the given name as one word."""
    from pypinyin import lazy_pinyin  # slow to import

    surname = surname_of(name) or name[0]
    family = _SURNAME_READINGS.get(surname) or "".join(lazy_pinyin(surname, v_to_u=True))
    syllables = [
        _GIVEN_READINGS.get(c) or lazy_pinyin(c, v_to_u=True)[0] for c in name[len(surname) :]
    ]
    given = re.sub(" (?=[aeo])", "'", " ".join(syllables)).replace(" ", "")
    return f"{family.capitalize()} {given.capitalize()}".strip()


def surname_of(word: str) -> str:
    if _DOUBLE_SURNAME.match(word):
        return word[:2]
    return word[0] if word[0] in _PLAIN_SURNAMES or word[0] in _OTHER_SURNAMES else ""


def _is_chinese_name(word: str) -> bool:
    surname = surname_of(word)
    given = word[len(surname) :]
    if not surname or not 1 <= len(given) <= 2 or given[-1] in _NO_GIVEN_NAME:
        return False
    if len(surname) == 2 or surname in _PLAIN_SURNAMES or not frequency(word):
        return True
    if len(given) == 1:  # the dictionary has 萧乾, and rarer characters seldom form other words
        return surname in _GREAT_SURNAMES and frequency(word) < 50 and frequency(given) < 2000
    # It has 周恩来 and 胡萝卜 alike, but only the carrot holds a shorter word.
    whole = max(frequency(word[:2]), frequency(given)) < 50
    return whole and surname in _GREAT_SURNAMES


def _dotted_name(text: str, start: int, is_foreign: Callable[[str], bool]) -> int:
    """Where a name such as 约翰·史密斯 ends, or 0 if none begins at `start`."""

    def part_end(at: int) -> int:
        end = at
        while end < min(len(text), at + 12) and is_foreign(text[end]):
            end += 1
        return end

    end, found = part_end(start), 0
    while end > start and (dot := _DOTTED.match(text, end)):
        # The next part is cut where jieba cuts, since ordinary words use those characters too.
        reach, end = part_end(dot.end()), dot.end()
        for word, tag in tagged_words(text[end : end + 16]):
            if end + len(word) > reach or (end > dot.end() and not tag.startswith("n")):
                break
            end += len(word)
        if end == dot.end():
            break
        found = end
    return found
