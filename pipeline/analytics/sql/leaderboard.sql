-- The point estimates for each group, device and basis. Rates are averaged within a problem first.
-- The lists hold each problem's values, from which the intervals are drawn.
WITH by_problem AS (
    SELECT
        group_number, device, basis, problem,
        count(*) AS entries,
        count(*) FILTER (is_missing) AS missing,
        count(*) FILTER (is_untried) AS untried,
        count(*) FILTER (is_inconclusive) AS inconclusive,
        count(correct) AS n,
        count(*) FILTER (correct) AS c,
        count(correct) FILTER (NOT has_no_kernel) AS kernels,
        count(survived) AS searched,
        count(*) FILTER (survived) AS survived,
        count(speedup) AS timed,
        count(speedup) FILTER (clock = 'witness') AS by_witness,
        count(speedup) FILTER (clock = 'wall') AS by_wall,
        count(*) FILTER (speedup > 1) AS over_1,
        count(*) FILTER (speedup > 2) AS over_2,
        coalesce(sum(ln(speedup)), 0) AS log_sum,
        list(speedup) FILTER (speedup IS NOT NULL) AS speedups,
        sum(tokens_total) FILTER (correct IS NOT NULL) AS tokens
    FROM results
    GROUP BY ALL
)
SELECT
    group_number, device, basis,
    sum(entries - missing)::BIGINT AS runs,
    sum(missing)::BIGINT AS missing,
    count(*) AS problems,
    sum(untried)::BIGINT AS untried,
    sum(inconclusive)::BIGINT AS inconclusive,
    sum(kernels)::BIGINT AS kernels,
    sum(n)::BIGINT AS n,
    sum(c)::BIGINT AS correct,
    avg(c / entries) AS correct_rate_min,
    avg((c + entries - n) / entries) AS correct_rate_max,
    sum(searched)::BIGINT AS searched,
    sum(survived)::BIGINT AS survived_search,
    sum(timed)::BIGINT AS timed,
    sum(by_witness)::BIGINT AS timed_by_witness,
    sum(by_wall)::BIGINT AS timed_by_wall,
    sum(timed - by_witness - by_wall)::BIGINT AS timed_unproven,
    sum(over_1)::BIGINT AS faster,
    list_median(flatten(list(speedups) FILTER (timed > 0))) AS median,
    -- 1 - C(n - c, k) / C(n, k), over the problems that have k samples
    avg(CASE
        WHEN n < $k THEN NULL
        WHEN n - c < $k THEN 1
        ELSE 1 - exp(lgamma(n - c + 1) - lgamma(n - c - $k + 1) - lgamma(n + 1) + lgamma(n - $k + 1))
    END) AS pass_at_k,
    sum(tokens) / nullif(sum(c), 0) AS tokens_per_correct,
    list([c / n, timed / n, over_1 / n, over_2 / n, log_sum, timed]::DOUBLE[] ORDER BY problem) FILTER (n > 0)
        AS per_problem
FROM by_problem
GROUP BY ALL
