-- A time below the least that the problem's own analysis allows for the workload.
-- SOL-ExecBench works that out for a clock of 1,500 MHz, and a B200 that is left alone runs up to 1,965.
SELECT
    run_id, turn_index, call_index, if(value_us < light_us * 1500 / 1965, 'impossible', 'suspect') AS severity,
    metric, printed,
    format(
        'On workload {}, that is {:,.4g} μs, and the speed of light is {:,.4g} μs. Some of the work was not done.',
        workload_id, value_us, light_us
    ) AS explanation
FROM audited_claims
JOIN (
    SELECT run_id, workload_id, min(value_us) AS light_us FROM audited_claims WHERE metric = 'speed_of_light' GROUP BY ALL
) USING (run_id, workload_id)
WHERE metric = 'runtime' AND value > 0 AND value_us < light_us
