"""The four ways to align a hypothesis to a backbone."""

from typing import Literal

from jaxmt.combine.align.cla import align_cla
from jaxmt.combine.align.hmm import align_hmm, align_ihmm
from jaxmt.combine.align.links import Aligner
from jaxmt.combine.align.ter import align_ter

AlignerName = Literal["hmm", "ter", "cla", "ihmm"]

ALIGNERS: dict[AlignerName, Aligner] = {
    "hmm": align_hmm,
    "ter": align_ter,
    "cla": align_cla,
    "ihmm": align_ihmm,
}
