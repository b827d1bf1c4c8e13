-- One row per group, device and problem with a decided run in `results`, with the group's means there.
SELECT
    group_number, device, problem,
    count(*) FILTER (NOT is_missing) AS runs,
    avg(correct::INT) AS correct_rate,
    -- It is NULL where some kernel is correct but none has a time, since it is then unknown whether any is fast.
    if(count(speedup) > 0 OR NOT bool_or(correct), avg(coalesce(speedup > 1, false)::INT), NULL) AS fast_1,
    avg(ln(speedup)) AS speedup
FROM results
WHERE correct IS NOT NULL AND NOT (has_no_kernel AND $only_kernels)
GROUP BY ALL
