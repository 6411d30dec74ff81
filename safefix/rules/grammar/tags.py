"""What a word or a mention means to the reader. The vocabulary tables use these names in lower case."""

from enum import StrEnum, auto


class Tag(StrEnum):
    # Mentions, which `mentions.py` recognises in any language.
    FIX = auto()  # npm audit fix
    INSTALLER = auto()  # npm ci
    FLAG = auto()  # --force
    WORKSPACE = auto()  # apps/desktop
    MANAGER = auto()  # npm
    OTHER_TOOL = auto()  # git push

    # For or against.
    NEVER = auto()  # do not: an order by itself
    NOT = auto()  # not: an order only with a verb or MUST
    DENIES = auto()  # does not: a description
    BANNED = auto()  # forbidden
    ALLOWED = auto()  # fine
    MUST = auto()  # should
    ALWAYS = auto()  # mandatory
    NEEDS = auto()  # requires
    OPTIONAL = auto()  # need not
    WARNS = auto()  # breaks
    DESCRIBES = auto()  # is like
    SUGGESTS = auto()  # npm suggests
    IGNORE = auto()  # disregard

    # Verbs, and their forms.
    USE = auto()  # run
    REPAIR = auto()  # patch
    INSTALL = auto()  # the word "install" itself
    FETCH = auto()  # pull in: means INSTALL only beside a manager's command
    LEAVE_OUT = auto()  # excluded
    OMIT = auto()  # forget
    PREVENT = auto()  # stops
    OTHER_VERB = auto()  # import
    COPULA = auto()  # is
    GERUND = auto()  # running
    PARTICIPLE = auto()  # used
    THIRD_PERSON = auto()  # runs

    # When, where and for whom.
    PAST = auto()  # ran
    WITHDRAWN = auto()  # no longer
    RECORD = auto()  # changelog
    LESSON = auto()  # tutorial
    QUOTED = auto()  # wrote
    RULE = auto()  # policy
    FOREIGN = auto()  # your project
    OURS = auto()  # this repository
    HERE = auto()  # anywhere
    ROUTINE = auto()  # everyday
    LIMIT = auto()  # in production
    CAVEAT = auto()  # blindly
    SECURITY = auto()  # advisory
    DEPENDENCIES = auto()  # lockfile

    # Small words.
    WITH = auto()
    WITHOUT = auto()
    REGARDLESS = auto()  # with or without
    INSTEAD = auto()  # rather than
    EXCEPT = auto()
    ONLY = auto()
    EVERY = auto()
    OTHERS = auto()  # the rest
    ANYTHING = auto()
    PREPOSITION = auto()
    PRONOUN = auto()  # it
    SUBJECT = auto()  # you
    OBJECT = auto()  # the object particle of Japanese and Korean
    FOLLOWING = auto()  # these
    FLAG_WORD = auto()  # option
    NOUN = auto()  # package
    ARTICLE = auto()
    FILLER = auto()  # known, and of no consequence

    # What joins clauses or ends them.
    AND = auto()
    OR = auto()
    BUT = auto()
    IF = auto()
    UNLESS = auto()
    BECAUSE = auto()
    PURPOSE = auto()  # so that
    RELATIVE = auto()  # which
    COMMA = auto()
    COLON = auto()  # or a dash
    OPEN = auto()
    CLOSE = auto()
    STOP = auto()
    QUESTION = auto()


MENTIONS = (Tag.FIX, Tag.INSTALLER, Tag.FLAG, Tag.WORKSPACE)
NEGATIONS = (Tag.NEVER, Tag.NOT, Tag.DENIES)
INSTALLING = (Tag.INSTALL, Tag.FETCH)
LIST_JOINTS = (Tag.COMMA, Tag.AND, Tag.OR)
