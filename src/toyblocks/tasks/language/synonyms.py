"""What people type, and the key words that it stands for. A word in neither this nor a fact is refused."""

import re

#: Verbs by what they allow: `push` keeps a block on the table, `take` moves it from somewhere, `lift` only holds it.
VERBS = {
    "put": (
        "pick and place|pick up and (?:place|put)|(?:put|place|set|lay) down|put away|drop off"
        "|put|place|set|lay|position|drop|insert|release|deposit|store|leave|keep|get|make|arrange"
    ),
    "stack": "stack|pile",
    "move": "move|bring|carry|transfer|shift",
    "push": "push|slide|nudge|shove|drag|pull",
    "turn": "turn|flip|rotate|spin|orient",
    "take": "take away|take|remove|unstack",
    "lift": "(?:pick|lift)(?: up)?|grab|grasp|raise|hold",
}

_MODAL = "(?:should|must|will|shall|(?:has|have|needs?) to|to)"
_NOT = r"(?:not|n ' t|nt)"
_POSTURES = "sits?|stands?|lies?|rests?|stays?|go(?:es)?|ends? up"
_PARTICIPLES = "placed|stacked|positioned|located|turned|sitting|standing|lying|resting|put"
_COPULA = f"(?:{_MODAL} )?(?:is|are|be|being|{_POSTURES}|has|have|having|shows?|showing)"
_POINTING = "(?:points? |pointing |faces? |facing |turned |showing )?"
_ON = "(?:directly |right |back |down )?(?:(?:on|onto|on to|to)(?: the)? top of|onto|on to|upon|atop|on)"
_CLOSELY = "(?:directly|immediately|just|right)"
#: In 'get A behind B and put it on C', as in 'pick up A behind B', the place tells which block is meant.
_FETCHING = r"get(?=(?: (?!and |then |\. )\S+)+(?: and| then| \.)+ (?:put|place|set|drop|stack|move) (?:it|them) )"
_IN_ORDER = "(?:, )?(?:in a (?:{}) )?(?:in (?:that |this )?order )?(?:, )?"
_COURTESIES = (
    "please|kindly|(?:can|could|would|will) you|(?:i|we) (?:want|need|would like|' d like)(?: you to)?"
    "|(?:the|our|my|your) (?:goal|task|aim|job)(?: is(?: that| to| for)?| :)|(?:make sure|ensure|see to it)(?: that)?"
    "|carefully|gently|slowly|neatly|use (?:the|your) (?:gripper|robot arm|robot|arm) to"
    "|(?:in|at) the end(?: ,)?|finally(?: ,)?|now|also|there (?:is|should be|must be)"
    f"|(?:first|next)(?: ,|(?= (?:{'|'.join(VERBS.values())}) ))"
)


def _directions(side: str, phrase: str) -> dict[str, str]:
    """Touching that side of a block, and being anywhere that way from it."""
    touching = rf"(?:right |up )?(?:against|touching|next to) the {side}(?:[ _]hand)?(?: side| face)? of"
    return {f"{touching}|{_CLOSELY} (?:{phrase})": f"against {side}_side", phrase: f"beyond {side}_side"}


#: The first match wins. An empty meaning is for words that only make a sentence polite or grammatical.
SYNONYMS = {
    _COURTESIES: "",
    _FETCHING: "lift",
    r"(?:build|make|create|form) a (?:tower|stack) (?:of|with|from|out of|using)": "stack",
    r"(?:build|make|create|form) a (?:row|line) (?:of|with|from|out of|using)|line up": "put",
    rf"{_IN_ORDER.format('tower|stack')}(?:(?:from )?(?:the )?bottom to (?:the )?top|from the bottom up)": "bottom_up",
    rf"{_IN_ORDER.format('tower|stack')}(?:(?:from )?(?:the )?top to (?:the )?bottom|from the top down)": "top_down",
    rf"{_IN_ORDER.format('row|line')}(?:from )?left to right": "left_to_right",
    rf"(?:{_ON}|to) (?:the )?table(?: ?top)?": "on table",
    **_directions("left", "(?:to |on |at )?(?:the )?left(?:[ _]hand)?(?: side)? of"),
    **_directions("right", "(?:to |on |at )?(?:the )?right(?:[ _]hand)?(?: side)? of"),
    **_directions("front", "in front of|(?:to|at) the front of"),
    **_directions("back", "behind|in back of|(?:to|at) the back of"),
    r"from(?: on)?(?: the)? top of|off(?: of| from| the top of)?": "off",
    r"on top(?! of)": "up",
    rf"{_ON}|(?:directly |right )?above|over(?= [^,.])(?! so| until| and| to| with)": "on",
    r"(?:directly |right )?(?:underneath|beneath|below|under)": "under",
    r"(?:next to|close to|beside|touching) (?:each other|one another)|side by side|together": "together",
    r"(?:away|apart) from (?:each other|one another)": "apart",
    rf"(?:up |{_CLOSELY} )?(?:next[ _]to|beside|adjacent to|alongside|against|close to|near(?: to)?|by"
    r"|touch(?:es|ing)?)": "next",
    r"(?:away|apart) from": "away",
    r"out of|out from|outside(?: of)?": "out",
    rf"{_POINTING}(?:upwards?|up)": "up",
    rf"{_POINTING}(?:to |towards? |at |in )?(?:the )?(?:front camera|camera|front|forwards?)": "front",
    r"in ?to|inside(?: of)?|within|(?:away )?in": "in",
    r"(?:an?y?|one|another|some|any other) (?:block|cube)(?! (?:\w|\w*[\d_]\w*) )|something|anything": "something",
    rf"(?:is|are|{_MODAL}) ?{_NOT}(?: {_COPULA})?(?: (?:{_PARTICIPLES}))?": "is not",
    rf"(?:do|does) ?{_NOT}|no longer|never": "not",
    rf"(?:that|which)(?= {_COPULA} )": "that",
    rf"{_COPULA}(?: (?:{_PARTICIPLES}))?|{_MODAL}(?= point | face )": "is",
    r"legible": "readable",
    r"uncovered|(?:clear|uncover)(?: off)?": "clear",
    r"(?:, )?(?:so that|such that|so|until|with)": "with",
    r"(?:, )?(?:and then|and|then|but|while|&|after that(?: ,)?)": "and",
    r"(?:, )?(?:or else|or)": "or",
    r", which": "which",
    r"[!;?]": ".",
    r"(?:both of )?them(?: both| all)?|they": "them",
    **{forms: verb for verb, forms in VERBS.items()},
    rf"(?!put){_PARTICIPLES}": "is",
    r"the top of|the|[\"']": "",
}

#: Words that the grammar itself reads.
KEY_WORDS = frozenset(
    {"(", ")", ",", ".", "either", "both", "not", "it", "down", "over", "back"}
    | {word for meaning in SYNONYMS.values() for word in meaning.split()}
)
#: Every word of the table above, for messages, and because none of them can name a block.
TYPED_WORDS = frozenset(re.findall("[a-z]{2,}", " ".join(SYNONYMS)))
