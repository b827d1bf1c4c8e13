-- What `kernel_verdicts` says of the chosen runs' submitted kernels, in half the time. A test checks that they agree.
-- Ids are joined by their 64-bit hashes, which is quicker, and as safe as the ids themselves.
WITH verdicts AS MATERIALIZED (
    SELECT
        hash(kernel_id) AS kernel, reference_id, requested_precision, precision, device, verdict, sanitizer, verified_at,
        verification_id, requested_harness, search_s,
        {
            'verdict': verdict, 'reason': reason, 'robust': is_robust(verdict, labels), 'speedup': speedup, 'clock': clock,
            'survived': if(search_s IS NULL, NULL, is_robust(verdict, labels) AND NOT list_contains(labels, 'fragile'))
        } AS result
    FROM verifications
    WHERE $device IS NULL OR device = $device
),
memory_errors AS (
    SELECT kernel, reference_id, requested_precision, device, arg_max(sanitizer, verified_at) AS error
    FROM verdicts
    WHERE sanitizer = 'clean' OR (verdict = 'crashed' AND sanitizer IS NOT NULL)
    GROUP BY ALL
    HAVING error <> 'clean'
),
codes AS MATERIALIZED (
    SELECT hash(kernel_id) AS kernel, hash(code_key) AS code
    FROM kernels
    WHERE hash(kernel_id) IN (SELECT kernel FROM chosen UNION ALL SELECT kernel FROM verdicts)
),
checked AS (
    SELECT v.*, code, problems.code_key AS reference_key
    FROM verdicts AS v
    ANTI JOIN memory_errors AS e
        ON v.kernel = e.kernel AND v.device = e.device AND v.sanitizer IS DISTINCT FROM e.error
        AND v.reference_id IS NOT DISTINCT FROM e.reference_id
        AND v.requested_precision IS NOT DISTINCT FROM e.requested_precision
    ANTI JOIN (FROM verdicts WHERE search_s IS NOT NULL) AS s
        ON v.kernel = s.kernel AND v.device = s.device AND v.verdict = 'verified' AND v.search_s IS NULL
        AND (v.reference_id, v.requested_precision, v.requested_harness)
            IS NOT DISTINCT FROM (s.reference_id, s.requested_precision, s.requested_harness)
    JOIN codes ON codes.kernel = v.kernel
    LEFT JOIN problems ON problems.reference_id = v.reference_id
),
candidates AS MATERIALIZED (
    SELECT
        chosen.rowid AS entry, group_number, device, result, verified_at, verification_id,
        2 * (verdict = 'inconclusive')::INT + (checked.kernel <> chosen.kernel)::INT AS remoteness
    FROM chosen
    JOIN codes ON codes.kernel = chosen.kernel
    LEFT JOIN problems ON problems.reference_id = chosen.reference_id
    JOIN checked ON checked.code = codes.code
    WHERE (reference_key IS NOT DISTINCT FROM problems.code_key
            AND is_in_precision(requested_precision, checked.precision, chosen.precision)
            AND is_on_terms(requested_harness, chosen.harness))
        OR (checked.reference_id IS NULL AND verdict = 'build_failed')
),
-- Most kernels were verified once, and only the others need sorting.
repeated AS MATERIALIZED (SELECT entry FROM candidates GROUP BY entry HAVING count(*) > 1)
SELECT entry, group_number, device, result.* FROM candidates ANTI JOIN repeated USING (entry)
UNION ALL
SELECT entry, group_number, device, result.* FROM candidates SEMI JOIN repeated USING (entry)
QUALIFY row_number() OVER (PARTITION BY entry, device ORDER BY remoteness, verified_at DESC, verification_id) = 1
