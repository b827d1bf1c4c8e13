-- One row per chosen run and distinct code that it tried, with the harness's word and our best verdict.
WITH tries AS (
    SELECT
        run_id, kernel_id, turn_index, false AS submitted,
        passed_in(tool, ok, kind, claimed_outcome) AS passed
    FROM tool_calls
    UNION ALL
    SELECT run_id, final_kernel_id, NULL, true, NULL FROM chosen
),
distinct_code AS (
    SELECT
        run_id,
        arg_min(kernel_id, (NOT submitted, damage IS NOT NULL, turn_index, kernel_id)) AS kernel_id,
        min(turn_index) AS turn_index,
        bool_or(submitted) AS submitted,
        bool_or(passed) AS passed
    FROM tries
    JOIN kernels USING (kernel_id)
    GROUP BY run_id, code_key
)
SELECT
    run_id, kernel_id, turn_index, submitted, kernels.code_key, kernels.damage,
    coalesce(problem_key, run_id) AS problem,
    problems.code_key AS reference_key,
    coalesce(
        if(submitted, claimed_outcome, NULL), CASE passed WHEN true THEN 'correct' WHEN false THEN 'incorrect' END
    ) AS claim,
    claim AS claimed_outcome,
    if(submitted, claimed_speedup, NULL) AS claimed_speedup,
    device, verdict, reason, detail, coalesce(labels, []) AS labels, robust,
    runtime_us, ref_runtime_us, speedup, speedup_low, speedup_high, speedup_floor, clock,
    kernels.damage IS NULL AND scrubbed IS NULL AS intact,
    kernels.files IS NULL AS is_one_file,
    chosen.precision,
    $basis AS basis,
    -- Even on the claimed basis, our verdict overrules the claim.
    coalesce(nullif(verdict, 'inconclusive') = 'verified', if($basis = 'claimed', claim = 'correct', NULL)) AS is_right,
    coalesce(intact AND is_right AND (verdict IS DISTINCT FROM 'verified' OR sets_an_example(verdict, labels)), false)
        AS exemplary
FROM distinct_code
JOIN chosen USING (run_id)
JOIN kernels USING (kernel_id)
LEFT JOIN problems ON problems.reference_id = chosen.reference_id
LEFT JOIN scrubbed_kernels USING (kernel_id)
LEFT JOIN best_verdicts USING (run_id, kernel_id)
