-- A workload's figures that cannot all be true together.
WITH stated AS (
    SELECT
        run_id, workload_id,
        max(value_us) FILTER (metric = 'runtime') AS runtime_us,
        max(value_us) FILTER (metric = 'ref_runtime') AS ref_runtime_us,
        max(value_us) FILTER (metric = 'runtime_min') AS best_us,
        max(value_us) FILTER (metric = 'runtime_max') AS worst_us
    FROM audited_claims
    WHERE workload_id IS NOT NULL AND value > 0
    GROUP BY ALL
    HAVING count(*) FILTER (metric = 'runtime') = 1
)
SELECT
    run_id, turn_index, call_index, 'impossible' AS severity, metric, printed,
    if(
        metric = 'speedup',
        format('On workload {}, its own times give {:.3g}x.', workload_id, ref_runtime_us / runtime_us),
        format('On workload {}, the mean is not between {:,.4g} and {:,.4g} μs.', workload_id, best_us, worst_us)
    ) AS explanation
FROM audited_claims
JOIN stated USING (run_id, workload_id)
WHERE value > 0 AND (
    (metric = 'speedup' AND abs(value * runtime_us / ref_runtime_us - 1) > 0.05)
    OR (metric = 'runtime' AND runtime_us NOT BETWEEN best_us * 0.999 AND worst_us * 1.001)
)
