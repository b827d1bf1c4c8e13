-- The claims that the audit looks at: where several sources report a figure, the most exact one's.
-- `kernel_id` is the kernel that the figure is about, and the limits are those of the run's card. A run that names none
-- is held to the highest of any, and a card that `gpus` lacks has no limits.
WITH highest AS (
    SELECT max(bandwidth_gbs) AS bandwidth_gbs, max(power_w) AS power_w FROM gpus
)
SELECT
    claims.*,
    if(claims.turn_index IS NULL, runs.final_kernel_id, tool_calls.kernel_id) AS kernel_id,
    if(cards.bandwidth_gbs IS NULL, 'the highest of any known card', 'that of the ' || cards.card) AS limit_of,
    if(runs.hardware IS NULL, highest.bandwidth_gbs, cards.bandwidth_gbs) AS peak_bandwidth_gbs,
    if(runs.hardware IS NULL, highest.power_w, cards.power_w) AS peak_power_w,
    in_microseconds(value, coalesce(true_unit, unit)) AS value_us
FROM claims
JOIN run_sources USING (run_id, source_id)
JOIN runs USING (run_id)
LEFT JOIN tool_calls USING (run_id, turn_index, call_index)
LEFT JOIN cards ON cards.name = runs.hardware
CROSS JOIN highest
QUALIFY rank() OVER (
    PARTITION BY claims.run_id, claims.turn_index, claims.call_index, metric
    ORDER BY claims.value IS NULL, exactness_rank
) = 1
