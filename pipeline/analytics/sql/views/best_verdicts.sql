-- One row of `kernel_verdicts` per run and kernel. A conclusive one is preferred, then a GPU's, then the latest.
SELECT *
FROM kernel_verdicts
QUALIFY row_number() OVER (
    PARTITION BY run_id, kernel_id
    ORDER BY verdict = 'inconclusive', device = 'cpu', verified_at DESC, verification_id
) = 1
