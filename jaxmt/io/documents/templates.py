"""The code that servers and site generators run within a page: PHP, ERB, Jinja and Liquid."""

import re

_INSIDE = r"(?:(?!</script|\{\{|\{%|<%).){0,5000}?"
CODE_BLOCK = (
    r"\{%-?\s*(?P<block>highlight|raw|comment|verbatim)\b[\s\S]{0,20000}?end(?P=block)\W*?%\}"
)
TEMPLATE = re.compile(
    rf"<\?(?:php|=).*?(?:\?>|\Z)|<%{_INSIDE}%>|<!\[CDATA\[{_INSIDE}\]\]>|{CODE_BLOCK}"
    rf"|\{{\{{{_INSIDE}\}}\}}+|\{{%{_INSIDE}%\}}|\{{#\s{_INSIDE}#\}}",
    re.DOTALL,
)


def is_value(template: str) -> bool:
    """Whether it stands for a word, and so may move. A statement must keep its order."""
    return template.startswith(("{{", "<?=", "<%="))


def without_templates(text: str) -> str:
    """Text of the same length, in which no template's code can be taken for markup."""
    return TEMPLATE.sub(lambda found: "_" * len(found[0]), text)
