-- A launch count that is lower than the number of launch sites in the source.
SELECT
    run_id, turn_index, call_index, 'suspect' AS severity, metric, printed,
    format(
        'Places in the source that launch GPU work: {}. The harness counts PyTorch operators, allocations '
        'included, and misses direct launches; its fusion ratio inherits that.',
        launch_sites
    ) AS explanation
FROM audited_claims
JOIN kernels USING (kernel_id)
WHERE metric = 'launches' AND value >= 0 AND value < launch_sites
