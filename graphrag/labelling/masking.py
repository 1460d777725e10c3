"""Masking the email addresses, phone and card numbers, and keys that people type into a question.

Error codes, versions, dates and ticket numbers are what people search by, so they must stay. A run
of characters is therefore masked only on evidence: a checksum, a format that is its own, or a word
before it such as "password". Names and street addresses have none of these, and are not detected.
"""

import re

EMAIL, PHONE, CARD, KEY = "<email>", "<phone>", "<card>", "<key>"
MARKS = re.compile("|".join((EMAIL, PHONE, CARD, KEY)))

# Scripts with no spaces put a word right against a number, so only Latin letters join one.
_ALONE_BEFORE = r"(?<![A-Za-z\d_])(?<![A-Za-z\d][-./])"
_ALONE_AFTER = r"(?![A-Za-z\d_]|[-.]\d)"
_GAP = r"[ .\-\u2010-\u2015]"
_LETTER = r"[^\W\u2e80-\ud7ff]"

_EMAIL = re.compile(
    rf"""(?x) (?!git@) (?<![A-Za-z\d_.+-]) {_LETTER} (?: {_LETTER} | [.%+'-] ){{0,63}}?
    (?: @ | %40 | \uff20 ) (?! \dx\. )                    # but not icon@2x.png
    (?: (?: {_LETTER} | - ){{1,63}} \. ){{1,8}} [A-Za-z]{{2,24}} (?![A-Za-z\d])
    (?<!\.service)                                        # or a unit of systemd
    """
)

_ISSUED_KEY = re.compile(
    r"""(?xa) -----BEGIN[A-Z ]*PRIVATE\ KEY[A-Z ]*----- (?s: .*? ) (?: -----END[A-Z ]*----- | \Z )
    | \b (?: eyJ [\w-]{8,} \. [\w-]{8,} \. [\w-]*                              # a JSON Web Token
           | (?: AKIA | ASIA ) [A-Z\d]{16} \b
           | (?: AIza | ya29\. | SG\. | (?: gh[pousr] | github_pat | whsec ) _ | glpat- | xox[a-z]-
               | [sprk]k_ (?: live | test ) _ ) [\w.-]{15,} \w
           | (?: sk- | (?: hf | npm | gsk | shpat ) _ | pypi- )          # which words have too
             (?= [\w-]{0,40}? (?: [A-Za-z\d]{20} | \d[A-Za-z\d]{11} ) ) [\w-]{16,} )
    """
)
_KEY_WORD = re.compile("key|token|secret|pass|pwd|bearer|basic|sig|credential|://")
_NAMED_KEY = re.compile(
    r"""(?xi)
      (?P<name> :// [^\s:/@]{0,64} : ) (?P<in_url> [^\s/]{1,128} ) (?=@)
    | (?P<cue> (?: (?P<password> pass(?:word|wd|phrase|wort) | pwd )
                 | key | token | secret | bearer | basic | signature | sig | credentials? )
               (?P<sign> ["']? \ ? [:=] \ ? | \ (?: (?:is|was) :? \ )? ) ["'`]? )
      (?P<value> [^\s"'`,;&<]{3,} (?<![.?)]) )
    """
)
_LONG_TOKEN = re.compile(r"(?<![A-Za-z\d+/_-])[A-Za-z\d+/_-]{24,}={0,2}")
_WORD_OR_NUMBER = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HEXADECIMAL = re.compile(r"(?i)(?:0x)?[\da-f]{8,}")
_SHORTEST_KEY = 16
_MOST_SEPARATORS = 0.15  # of its characters; a model's or a file's name has more
_RANDOM_RUN = 2.8
"""Random text changes between capitals, small letters and digits every two characters or so. The
words of an identifier are longer than this."""

_SEVEN_DIGITS = re.compile(r"\d(?:\D{0,3}\d){6}")
_DIGIT_GROUPS = re.compile(rf"{_ALONE_BEFORE}\d{{4,}}(?:{_GAP}\d{{2,}})*+(?![A-Za-z_])")
_CARD_LAYOUT = re.compile(r"(?=[3-6]|2[2-7])(?:\d{13,19}|\d{4}(?:\D\d{3,6}){2,4})")
_IBAN = re.compile(r"(?a)\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b")

_PHONE = re.compile(
    rf"""(?x) {_ALONE_BEFORE} (?:
        (?P<international> \+ \d (?: {_GAP}? \(? \d \)? ){{7,14}} )
      | (?: 1 {_GAP}? )? (?: \( \d{{3}} \) {_GAP}? | \d{{3}} {_GAP} ) \d{{3}} {_GAP} \d{{4}}
      | (?! \d\d [-./] \d\d [-./] \d{{2,4}} (?![-./]?\d) )                     # a date
        (?! (?<=\d\ ) \d{{3}} (?: \ \d{{3}} )+ \b )                            # thousands
        \(? 0 \d{{1,4}} \)? (?: (?: {_GAP} | / ) \d{{2,8}} ){{1,4}}            # a trunk prefix
      | 1[3-9]\d [ -] \d{{4}} [ -] \d{{4}}
    ) {_ALONE_AFTER}
    """
)
_NAMED_PHONE = re.compile(
    rf"""(?xi) (?P<cue>
        (?: \b (?: (?:tele)?phone | tel | telefon\w* | t[eé]l[eé](?:ph|f)on[eo] | mobile | cell
                 | fax | whatsapp | sms | call | (?:text|reach|contact|ring) \ (?:me|us)
                 | my\ number ) \b
          | телефон\w* | 电话 | 手机号? | 電話 | 전화\w* )
        (?: [\s:.#是は]{{1,3}}
          | \b (?: number | no | is | me | us | back | at | on | to ) \b ){{0,8}} )
    (?P<number> \(? \d (?: {_GAP}? \(? \d \)? ){{6,14}} ) {_ALONE_AFTER}
    """
)
_DATE_OR_ADDRESS = re.compile(
    r"\d{4}-\d\d-\d\d\b.*|\d\d?[-.]\d\d?[-.]\d{4}|\d{1,3}(?:\.\d{1,3}){3}"
)
_REFERENCE = re.compile(
    r"""(?xi) (?: \b (?: ticket | case | order | invoice | issue | error | code | version | build
                       | id | sku | part | serial | isbn | ref(?:erence)? | tracking | incident )
                  (?: \ (?:number|no\.?) )? :? \ ? \#? | \# ) \Z
    """
)
_REFERENCE_CHARACTERS = 24
_PHONE_DIGITS = range(9, 16)


def _named_key(found: re.Match[str]) -> str:
    """What follows "password" or "token" is mostly a word, as in "password reset"."""
    if found["in_url"]:
        return found["name"] + KEY
    value = found["value"]
    has_digit, has_letter = (any(map(test, value)) for test in (str.isdigit, str.isalpha))
    if found["password"] and found["sign"] != " ":
        is_secret = "=" in found["sign"] or has_digit or not value.replace("-", "").isalpha()
    elif found["password"]:
        is_secret = has_digit and len(_WORD_OR_NUMBER.findall(value)) > 1 and value.isascii()
        is_secret = is_secret and sum(map(str.isalpha, value)) > 3 and not value.isupper()
    else:
        is_secret = len(value) >= _SHORTEST_KEY and value.isascii() and has_digit and has_letter
        is_secret = is_secret and sum(map(str.isdigit, value)) > 2
    return found["cue"] + KEY if is_secret else found[0]


def _random_token(found: re.Match[str]) -> str:
    """A hash, a UUID or a trace's id has letters of one case, and stays."""
    token = _HEXADECIMAL.sub("", found[0])
    runs = _WORD_OR_NUMBER.findall(token)
    is_mixed = all(sum(map(test, token)) > 4 for test in (str.isupper, str.islower))
    letters = sum(map(len, runs))
    is_unbroken = len(token) - letters < _MOST_SEPARATORS * len(token)
    return KEY if is_mixed and is_unbroken and letters < _RANDOM_RUN * len(runs) else found[0]


def _card(found: re.Match[str]) -> str:
    """Other numbers may stand right beside a card's, such as its expiry date."""
    text = found[0]
    if text.isdecimal() and _follows_reference(found):  # one in ten passes the check by chance
        return text
    groups = [group.span() for group in re.finditer(r"\d+", text)]
    for first, (start, _) in enumerate(groups):
        for _, end in reversed(groups[first : first + 5]):
            digits = [int(digit) for digit in text[start:end] if digit.isdecimal()]
            is_laid_out = 13 <= len(digits) <= 19 and _CARD_LAYOUT.fullmatch(text, start, end)
            if is_laid_out and _passes_luhn(digits):
                return text[:start] + CARD + _DIGIT_GROUPS.sub(_card, text[end:])
    return text


def _passes_luhn(digits: list[int]) -> bool:
    """The check digit of ISO/IEC 7812."""
    doubled = (sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return (sum(digits[::-2]) + sum(doubled)) % 10 == 0


def _bank_account(found: re.Match[str]) -> str:
    """The check digits of ISO 13616."""
    iban = found[0].replace(" ", "")
    number = int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4]))
    return CARD if number % 97 == 1 else found[0]


def _phone(found: re.Match[str]) -> str:
    if found["international"]:
        return PHONE
    is_long_enough = sum(map(str.isdecimal, found[0])) in _PHONE_DIGITS
    return PHONE if is_long_enough and not _follows_reference(found) else found[0]


def _named_phone(found: re.Match[str]) -> str:
    return found[0] if _DATE_OR_ADDRESS.fullmatch(found["number"]) else found["cue"] + PHONE


def _follows_reference(found: re.Match[str]) -> bool:
    """Whether a word such as "ticket" comes just before it."""
    before = found.string[max(found.start() - _REFERENCE_CHARACTERS, 0) : found.start()]
    return bool(_REFERENCE.search(before)) and not re.search("(?i)phone|card", before)


def mask(text: str) -> str:
    """The text with a mark such as `<email>` in place of each secret.

    Most questions have none, so each group of patterns stands behind a test that is far quicker.
    """
    has_long_token = "-----" in text or max(map(len, text.split()), default=0) >= _SHORTEST_KEY
    if has_long_token:
        text = _ISSUED_KEY.sub(KEY, text)
    if _KEY_WORD.search(text.lower()):
        text = _NAMED_KEY.sub(_named_key, text)
    if "@" in text or "%40" in text or "\uff20" in text:
        text = _EMAIL.sub(EMAIL, text)
    if _SEVEN_DIGITS.search(text):
        text = _DIGIT_GROUPS.sub(_card, _IBAN.sub(_bank_account, text))
        text = _NAMED_PHONE.sub(_named_phone, _PHONE.sub(_phone, text))
    return _LONG_TOKEN.sub(_random_token, text) if has_long_token else text
