"""Everyday words of three to six letters for `spell`. No word is in both lists."""

# Only letters of the training pool, so that held-out glyphs stay unseen.
_TRAIN = """
ace act add age aim ant ape cap cat cow cup cut den dew dig dip dog dot egg elm end gap gem gum hat hen hop hot hug
hut ice inn lap law leg lid lip log low mad man map mat mop mud mug nap net new nut oil old one owl pan paw pea pen pet
pie pig pin pot tag tan tap tea ten tie tin toe top two van vet wet wig win zip zoo
cage calm camp cave chin chip clap coal coat code coin cold cone cute dice dime dive doll dove edge game gate
glow glue goal goat gold good hall hand heat hill hole home hood hope idea lamp land lane lawn lime line lion love mail
maze meal meat mild mile mint mole moon moth name neat nine note oven page path pile pine plan plum pond pool quit tail
team tent tide tile time town tune twig wall wave wide wind wine wing wood wool zinc zone
angel apple camel canal chain cheap child clean cloth cloud coach dance eagle eight hello hotel lemon light lunch magic
mango medal melon metal month mouth movie night ocean olive onion paint panda peach piano pilot pizza plane plant plate
queen quiet teach tooth towel tulip uncle video voice wagon watch whale wheat wheel white woman
animal candle cattle change cotton engine gentle helmet laptop little magnet meadow middle minute moment
needle noodle palace peanut pencil people pigeon pillow planet potato puddle puzzle tomato tunnel twelve
velvet volume walnut wealth weight window wooden
"""

# Any letters. Some have only letters that training has seen, in an order that it has not.
_VALIDATION = """
bag bat bed bee box bus car cod fan fig fox fun ham jam jar key lot nod pad peg red sea six sky sun toy wag wax web
bear bird blue boat book chat deal duck farm fish frog hide jump kite leaf loaf milk mine nest pole rain ring rock sand
ship snow star tame tree
apron beach block bread brick chair dream fruit grape green horse house juice match mouse plain point robot sheep smile
snake stone table tiger train water zebra
banana basket bottle bridge button carrot castle cheese circle dragon flower forest garden jungle letter monkey
rabbit rocket silver spider summer turtle winter yellow
"""

WORDS = {"train": tuple(_TRAIN.split()), "validation": tuple(_VALIDATION.split())}
