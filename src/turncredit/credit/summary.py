"""How much signal a batch's credit holds, and how much of it the no-progress rule placed."""

from collections.abc import Sequence

import numpy as np

from turncredit.credit.assign import Credit


def summarise_credit(credits: Sequence[Credit]) -> dict[str, float]:
    groups = {credit.task_id for credit in credits}
    varying = {credit.task_id for credit in credits if credit.advantage != 0}
    totals = np.array([np.abs(credit.turn_advantages).sum() for credit in credits])
    no_progress = np.array([credit.no_progress for credit in credits])
    return {
        "groups_with_variance": len(varying) / len(groups),
        "no_progress_episodes": float(no_progress.mean()),
        "no_progress_credit": float(totals[no_progress].sum() / (totals.sum() or 1.0)),
    }
