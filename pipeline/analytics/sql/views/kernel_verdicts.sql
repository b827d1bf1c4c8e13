-- One row per run, kernel that it tried, and device: the latest conclusive verification, else the latest.
-- A verification covers every copy of the same code, so it survives when a more exact copy is ingested.
-- A column that is measured on request holds its latest reading, which may be from an earlier verification.
-- A memory error that the sanitizer found stands until the sanitizer finds none. Once a kernel has been searched,
-- passing without a search no longer counts.
WITH code_keys AS MATERIALIZED (SELECT kernel_id, code_key FROM kernels),
-- Most attempts have no verdict, and the joins below are quicker without them.
covered AS MATERIALIZED (
    FROM code_keys
    WHERE code_key IN (SELECT code_key FROM code_keys WHERE kernel_id IN (SELECT kernel_id FROM verifications))
),
readings AS (
    SELECT
        kernel_id, reference_id, requested_precision, device,
        arg_max(COLUMNS([
            'compiled_ref_runtime_us', 'speedup_vs_compiled', 'energy_mj', 'power_w', 'dram_bandwidth_gbs',
            'occupancy_pct', 'l1_hit_rate_pct', 'l2_hit_rate_pct', 'top_stall', 'racecheck', 'initcheck'
        ]), verified_at),
        arg_max(launch_counters, (len(launch_counters) > 0, verified_at)) AS launch_counters,
        arg_max(sanitizer, verified_at) FILTER (sanitizer = 'clean' OR verdict = 'crashed') AS sanitizer
    FROM verifications
    GROUP BY ALL
),
completed AS (
    SELECT
        v.* REPLACE (
            r.compiled_ref_runtime_us AS compiled_ref_runtime_us, r.speedup_vs_compiled AS speedup_vs_compiled,
            r.energy_mj AS energy_mj, r.power_w AS power_w,
            r.dram_bandwidth_gbs AS dram_bandwidth_gbs, r.occupancy_pct AS occupancy_pct,
            r.l1_hit_rate_pct AS l1_hit_rate_pct, r.l2_hit_rate_pct AS l2_hit_rate_pct,
            r.top_stall AS top_stall, r.launch_counters AS launch_counters,
            r.racecheck AS racecheck, r.initcheck AS initcheck,
            coalesce(r.sanitizer, v.sanitizer) AS sanitizer
        )
    FROM verifications AS v
    JOIN readings AS r
        ON (v.kernel_id, v.reference_id, v.requested_precision, v.device)
            IS NOT DISTINCT FROM (r.kernel_id, r.reference_id, r.requested_precision, r.device)
    ANTI JOIN (FROM verifications WHERE search_s IS NOT NULL) AS s
        ON v.verdict = 'verified' AND v.search_s IS NULL
        AND (v.kernel_id, v.reference_id, v.requested_precision, v.requested_harness, v.device)
            IS NOT DISTINCT FROM (s.kernel_id, s.reference_id, s.requested_precision, s.requested_harness, s.device)
    -- While a memory error stands, only the verifications that found it count.
    WHERE coalesce(r.sanitizer, 'clean') = 'clean' OR v.sanitizer = r.sanitizer
),
checked AS (
    SELECT completed.*, copies.kernel_id AS copy_id, problems.code_key AS reference_key
    FROM completed
    JOIN covered USING (kernel_id)
    JOIN covered AS copies USING (code_key)
    LEFT JOIN problems USING (reference_id)
),
tried AS (
    SELECT run_id, kernel_id FROM tool_calls WHERE kernel_id IN (SELECT kernel_id FROM covered)
    UNION
    SELECT run_id, final_kernel_id FROM runs WHERE final_kernel_id IN (SELECT kernel_id FROM covered)
)
SELECT
    tried.run_id,
    tried.kernel_id,
    checked.* EXCLUDE (kernel_id, copy_id, reference_key),
    is_robust(verdict, labels) AS robust
FROM tried
JOIN runs USING (run_id)
LEFT JOIN problems USING (reference_id)
JOIN checked ON checked.copy_id = tried.kernel_id
WHERE checked.reference_key IS NOT DISTINCT FROM problems.code_key
        AND is_in_precision(requested_precision, checked.precision, runs.precision)
        AND is_on_terms(requested_harness, runs.harness)
    OR (checked.reference_id IS NULL AND verdict = 'build_failed')  -- building needs no reference
QUALIFY row_number() OVER (
    PARTITION BY tried.run_id, tried.kernel_id, device
    ORDER BY verdict = 'inconclusive', checked.kernel_id <> tried.kernel_id, verified_at DESC, verification_id
) = 1
