"""The mcp family, as far as ACP can express it: the servers that a session is opened with."""

from ..acp.frames import extend
from ..trust.changes import CHANGED_ON_RESUME
from ..trust.work import ORDINARY_WORK
from .supplied import mounts_what_is_asked

extend("mcp.own-servers-start", ORDINARY_WORK, CHANGED_ON_RESUME, judge=mounts_what_is_asked, edition=2)
