-- One row per claimed figure that we measured too on a GPU, with both numbers in the same unit.
-- A claim about one workload is held against our measurement of that workload.
WITH stated AS (
    SELECT run_id, turn_index, call_index, kernel_id, metric, printed, coalesce(value_us, value) AS claimed, workload_id
    FROM audited_claims
    WHERE value > 0 AND metric IN ('runtime', 'ref_runtime', 'launches', 'dram_bandwidth', 'occupancy')
    UNION ALL
    SELECT run_id, NULL, NULL, final_kernel_id, 'speedup', format('{:.2f}x', claimed_speedup), claimed_speedup, NULL
    FROM runs
    WHERE claimed_speedup > 0
),
paired AS (
    SELECT
        stated.*,
        CASE metric
            WHEN 'runtime' THEN if(stated.workload_id IS NULL, whole.runtime_us, one.runtime_us)
            WHEN 'ref_runtime' THEN if(stated.workload_id IS NULL, whole.ref_runtime_us, one.ref_runtime_us)
            WHEN 'speedup' THEN whole.speedup WHEN 'launches' THEN launches
            WHEN 'dram_bandwidth' THEN dram_bandwidth_gbs WHEN 'occupancy' THEN occupancy_pct
        END AS measured,
        CASE metric
            WHEN 'speedup' THEN 'x' WHEN 'launches' THEN ''
            WHEN 'dram_bandwidth' THEN ' GB/s' WHEN 'occupancy' THEN '%' ELSE ' μs'
        END AS unit,
        -- A harness's clock may include the launch overhead, so anything up to the call's latency agrees.
        CASE metric
            WHEN 'runtime' THEN measured + latency_us - whole.runtime_us
            WHEN 'ref_runtime' THEN measured + ref_latency_us - whole.ref_runtime_us
            WHEN 'speedup' THEN ref_latency_us / latency_us
        END AS from_idle,
        hardware,
        device
    FROM stated
    JOIN kernel_verdicts AS whole USING (run_id, kernel_id)
    JOIN runs USING (run_id)
    LEFT JOIN measurements AS one ON one.verification_id = whole.verification_id AND one.workload_id = stated.workload_id
    WHERE device <> 'cpu'
)
SELECT
    paired.* EXCLUDE (from_idle),
    metric = 'launches' OR coalesce(theirs.card = ours.card, false) AS comparable,
    if(
        metric = 'launches',
        claimed <> measured,
        claimed NOT BETWEEN least(measured, from_idle) / 1.25 AND greatest(measured, from_idle) * 1.25
    ) AS differs
FROM paired
LEFT JOIN cards AS theirs ON theirs.name = hardware
LEFT JOIN cards AS ours ON ours.name = device
WHERE measured IS NOT NULL
