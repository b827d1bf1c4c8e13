-- What a disassembly tool told the agent, against the code that we built. Another compiler may take a quarter more or
-- fewer registers. Of a listing with several GPU kernels, the largest figure counts, as it does in ours.
WITH told AS (
    SELECT
        run_id, turn_index, call_index, kernel_id,
        max(value) FILTER (metric = 'disassembly' AND subject ILIKE 'registers%') AS registers,
        max(value) FILTER (metric = 'disassembly' AND subject ILIKE 'shared%') AS shared_bytes,
        max(value) FILTER (metric = 'disassembly' AND subject ILIKE 'spill%') AS spill_bytes,
        coalesce(sum(value) FILTER (metric = 'instructions' AND subject ILIKE 'tensor%'), 0) AS tensor_instructions,
        bool_or(metric = 'instructions') AS lists_instructions
    FROM audited_claims
    WHERE metric IN ('disassembly', 'instructions')
    GROUP BY ALL
),
compared AS (
    SELECT run_id, turn_index, call_index, device, unnest([
        {
            'metric': 'registers', 'claimed': told.registers, 'ours': built.registers::VARCHAR,
            'differs': told.registers NOT BETWEEN built.registers / 1.25 AND built.registers * 1.25
        },
        {
            'metric': 'shared_memory', 'claimed': shared_bytes, 'ours': shared_memory_bytes || ' bytes',
            'differs': abs(shared_bytes - shared_memory_bytes) > 1024  -- which some compilers reserve
        },
        {
            'metric': 'spills', 'claimed': told.spill_bytes, 'ours': 'none',
            'differs': told.spill_bytes > 0 AND built.spill_bytes = 0
        },
        {
            'metric': 'tensor_instructions', 'claimed': tensor_instructions, 'ours': if(uses_tensor_cores, 'some', 'none'),
            'differs': lists_instructions AND (tensor_instructions > 0) <> uses_tensor_cores
        }
    ], recursive := true)
    FROM told
    JOIN kernel_verdicts AS built USING (run_id, kernel_id)
)
SELECT
    run_id, turn_index, call_index, if(theirs.card = own.card, 'suspect', 'unmeasured') AS severity, metric,
    format('{:.0f}', claimed) AS printed,
    format('The disassembly said {:,.0f}, and the code that we built for {} has {}.', claimed, device, ours)
        AS explanation
FROM compared
JOIN runs USING (run_id)
LEFT JOIN cards AS theirs ON theirs.name = hardware
LEFT JOIN cards AS own ON own.name = device
WHERE differs
