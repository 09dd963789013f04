"""What is written by convention, not spelt by sound: titles, and Chinese people's names."""

import re
from typing import NamedTuple

from jaxmt.terms.people import pinyin_name, surname_of
from jaxmt.text.names import closed_up, is_han
from jaxmt.text.normalize import fold, fold_name

# English titles, each with the place of the name in its Chinese form.
_TITLES = {
    "Mr.": "{}先生", "Mrs.": "{}夫人", "Ms.": "{}女士", "Miss": "{}小姐", "Dr.": "{}博士",
    "Prof.": "{}教授", "Sir": "{}爵士", "President": "{}总统", "Gen.": "{}将军", "Sen.": "{}参议员",
    "Gov.": "{}州长", "Rev.": "{}牧师", "Capt.": "{}上尉", "Col.": "{}上校", "St.": "圣{}",
}  # fmt: skip
_LONG_FORMS = {
    "mister": "mr", "madam": "mrs", "doctor": "dr", "professor": "prof", "general": "gen",
    "senator": "sen", "governor": "gov", "reverend": "rev", "captain": "capt", "colonel": "col",
}  # fmt: skip
_TO_CHINESE = {title.lower().rstrip("."): form for title, form in _TITLES.items()}
_TO_CHINESE |= {word: _TO_CHINESE[short] for word, short in _LONG_FORMS.items()}
_TO_ENGLISH = {form[2:]: f"{title} {{}}" for title, form in _TITLES.items() if form[:2] == "{}"}
_TO_ENGLISH |= {"太太": "Mrs. {}", "医生": "Dr. {}"}
_CHINESE_TITLE = re.compile(rf"({'|'.join(_TO_ENGLISH)})\s*$")
_GENERATIONS = {"jr": "小{}", "sr": "老{}"}
# Gen, Sen and Col are also given names, so they are titles only with their full stop.
_BEFORE = re.compile(r"\s*(?!(?:gen|sen|col) )([a-z]+)(?:\.\s*|\s+)(\w.*)", re.IGNORECASE)
_AFTER = re.compile(r"(.*\w),?\s+(jr|sr)\.?\s*", re.IGNORECASE)

# The characters in which foreign names are usually written.
_SOUNDS = (
    "斯尔克特德格里利拉布尼罗科卡姆纳伯雷阿弗曼普恩夫马麦森林西勒基迪奥莱蒂巴洛奇兰伦比埃伊维米沃"
    "贝哈霍顿韦诺塔赫博莫托梅茨多鲁塞萨金菲加达吉福希思戈威亚安默内瓦索登兹凯杰费帕瑟泽皮什赖劳佩"
    "温坦艾波厄文法施库海肯蒙根齐耶卢古因珀迈丁杜鲍本盖芬廷泰滕查谢乔伍沙朗坎切汉肖辛图康宁扎尤豪"
    "娜亨考戴明穆莉贾休门奎丹南桑彻黑惠彭丽宾舍约代柯赛班纽娅怀龙琳万妮邦富平高舒邓奈苏策佐英朱努"
    "道通芒欣拜隆范甘唐丘农丝乌扬莎玛庞申昂胡詹冈曾钦汤史钱夸琴夏密撒赞尚翁派热潘津孔方歇列嫩蔡缪"
    "欧茜旺雅瑙修陶涅彼贡历得翰昆恰琼堡蕾松逊祖锡柳摩当治廉保圭芙珍瓜珊芭略黛姬娃敦泼士路易烈勃"
)
_COMMONEST_SURNAMES = "王李张刘"
_IN_NO_GIVEN_NAME = "斯尔特姆普弗茨兹莱勒布拉尼卡顿塞萨什厄珀瑟里"


class Titled(NamedTuple):
    name: str
    form: str = "{}"  # the titles in the other language, around the place of the name


def without_titles(text: str, *, to_chinese: bool) -> Titled:
    """Take the titles off an English or a Chinese name: Mr. Smith is Smith in `{}先生`."""
    if not to_chinese:
        found = _CHINESE_TITLE.search(fold(text), 1)
        name = text[: found.start()].strip() if found else ""
        return Titled(name, _TO_ENGLISH[found[1]]) if found and name else Titled(text)
    form = "{}"
    # Of several titles, as in Prof. Dr., Chinese keeps the first.
    while (before := _BEFORE.fullmatch(text)) and (known := _TO_CHINESE.get(before[1].lower())):
        text, form = before[2], known if form == "{}" else form
    if after := _AFTER.fullmatch(text):
        text, form = after[1], form.format(_GENERATIONS[after[2].lower()])
    return Titled(text, form)


def chinese_person(titled: Titled, seen: str = "") -> str | None:
    """The pinyin of a Chinese person's name, or None for one that may be foreign.

    马克 and 王尔德 also begin with a surname. So the name must have no character that only foreign
    names have, and some sign of being Chinese: a very common surname, two characters unusual in
    foreign names or one that the model has not `seen`, or a title after a lone surname (马先生).
    """
    name = fold_name(closed_up(titled.name))
    if not (name and (surname := surname_of(name)) and is_han(name)):
        return None
    given = name[len(surname) :]
    if len(given) > 2 or set(given) & set(_IN_NO_GIVEN_NAME):
        return None
    unusual = [each for each in name if each not in _SOUNDS]
    is_chinese = (
        surname in _COMMONEST_SURNAMES
        or len(unusual) > 1
        or any(each not in seen for each in unusual)
        or (not given and titled.form != "{}")
    )
    return pinyin_name(name) if is_chinese else None
