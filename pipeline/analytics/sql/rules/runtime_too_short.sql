-- A runtime that, in its true unit, is still below a launch or far from the run's own profile.
WITH profiles AS (
    SELECT run_id, kernel_id, min(value_us) AS profiled_us
    FROM audited_claims
    WHERE metric = 'gpu_time' AND value > 0
    GROUP BY ALL
)
SELECT
    run_id, turn_index, call_index, if(value_us < least_us, 'impossible', 'suspect') AS severity, metric, printed,
    if(
        value_us < least_us,
        format('Timing even an empty launch takes about {} μs.', least_us),
        format(
            'That is {:,.0f} μs, but the run''s own profile of this kernel shows {:,.0f} μs. '
            'Work on another stream escapes the harness''s clock.',
            value_us, profiled_us
        )
    ) AS explanation
FROM audited_claims
LEFT JOIN profiles USING (run_id, kernel_id)
-- These harnesses time with CUPTI, which leaves out what a pair of events costs.
JOIN (SELECT run_id, if(harness IN ('sol-execbench', 'flashinfer-bench'), 1, 2) AS least_us FROM runs) USING (run_id)
WHERE value > 0 AND (
    (metric IN ('runtime', 'ref_runtime') AND value_us < least_us)
    OR (metric = 'runtime' AND profiled_us > 3 * value_us + 20)
)
