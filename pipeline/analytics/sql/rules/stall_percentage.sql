-- Warp stalls, which are printed with a percent sign but are not percentages.
SELECT
    run_id, turn_index, call_index, 'mislabelled' AS severity, metric, printed,
    'This is stalled warps per issue times 100, not a percentage, and exceeds 100 even for one launch.' AS explanation
FROM audited_claims
WHERE metric = 'stall' AND value IS NOT NULL
