-- One row per run and device that its submitted kernel was verified on. A run with no verdict has one row.
-- The run's columns are claims; those from `device` on are measurements.
WITH submitted AS (
    SELECT kernel_verdicts.*
    FROM kernel_verdicts
    JOIN runs ON runs.run_id = kernel_verdicts.run_id AND runs.final_kernel_id = kernel_verdicts.kernel_id
    QUALIFY verdict <> 'inconclusive' OR bool_and(verdict = 'inconclusive') OVER (PARTITION BY runs.run_id)
)
SELECT
    runs.*,
    device, verdict, reason, detail, labels, robust,
    runtime_us, ref_runtime_us, speedup, speedup_low, speedup_high, launches,
    verification_id, speedup_floor, clock
FROM runs
LEFT JOIN submitted USING (run_id)
