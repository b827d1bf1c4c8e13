-- A speed-of-light score that was computed from the speedup alone.
SELECT
    run_id, turn_index, call_index, 'mislabelled' AS severity, metric, printed,
    'This is a tenth of the speedup, which the harness reports when profiling failed.' AS explanation
FROM audited_claims
JOIN runs USING (run_id)
WHERE metric = 'sol_score' AND turn_index IS NULL AND value < 1 AND abs(value - claimed_speedup / 10) < 6e-5
