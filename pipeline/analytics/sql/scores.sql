-- Each chosen run's result on each basis. It has a row for each device that its group has a verdict on, or else one.
-- A result is NULL for a run that is not decided on that basis: it enters no rate.
-- `is_untried` marks a run that verification has not got to, or cannot get to on this device.
-- `judged` has the verdicts on the chosen runs.
WITH verified_on AS MATERIALIZED (
    FROM (SELECT DISTINCT group_number, device FROM judged WHERE verdict <> 'inconclusive')
    QUALIFY device <> 'cpu' OR bool_and(device = 'cpu') OVER ()  -- CPU times never enter a GPU leaderboard
),
boards AS (
    FROM verified_on
    UNION  -- a group that submitted nothing has no verdict to wait for
    SELECT group_number, device
    FROM (SELECT group_number FROM chosen GROUP BY ALL HAVING bool_and(has_no_kernel)),
        (SELECT DISTINCT device FROM verified_on)
)
SELECT
    group_number, device, problem, is_missing, has_no_kernel, tokens_total, clock, speedup, claimed_speedup, claimed,
    survived,
    CASE
        WHEN device IS NULL OR verdict = 'inconclusive' THEN NULL
        WHEN has_no_kernel THEN false
        ELSE verdict = 'verified'
    END AS verified,
    if(verified, robust, verified) AS robust,
    NOT has_no_kernel AND (verdict IS NULL OR coalesce(reason = 'needs_gpu', false)) AS is_untried,
    coalesce(verdict = 'inconclusive' AND reason IS DISTINCT FROM 'needs_gpu', false) AS is_inconclusive
FROM (SELECT rowid AS entry, * FROM chosen)
LEFT JOIN boards USING (group_number)
LEFT JOIN judged USING (entry, group_number, device)
