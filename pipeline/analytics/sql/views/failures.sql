-- One row per failed tool call, per failed evaluation of a run that has no calls, and per submitted kernel that failed
-- verification though the harness had not failed it. `overturned` says that the harness called it correct.
-- `stated_cause` is what the harness's text shows; `cause` is that unless re-verification overrules it.
WITH failed AS (
    SELECT run_id, turn_index, call_index, tool, kernel_id, diagnostic, claimed_outcome AS outcome, false AS is_ours, kind
    FROM tool_calls
    WHERE NOT ok
    UNION ALL
    SELECT run_id, NULL, NULL, NULL, final_kernel_id, diagnostic, claimed_outcome, false, NULL
    FROM runs
    WHERE claimed_outcome IN ('incorrect', 'compile_fail', 'error', 'timeout')
        AND run_id NOT IN (SELECT run_id FROM tool_calls WHERE ok IS NOT NULL AND coalesce(kind IN ('run', 'check', 'submit', 'answer'), true))
    UNION ALL
    SELECT run_id, NULL, NULL, NULL, final_kernel_id, NULL, claimed_outcome, true, NULL
    FROM runs
    WHERE coalesce(claimed_outcome, 'correct') = 'correct'
),
judged AS MATERIALIZED (
    SELECT
        failed.*,
        -- A profile or a static check does not say that a kernel is wrong, and other sizes may have been drawn.
        if(tool IN ('profile_kernel', 'static_check', 'disassemble_kernel'), NULL, verdict) AS verdict,
        verdict = 'verified' AND NOT list_contains(labels, 'shape_specialised') AS vindicated,
        if(verdict IN ('verified', 'inconclusive'), NULL, detail) AS our_diagnostic,
        if(reason IN ('broken_reference', 'random_reference'), reason, NULL) AS problems_fault,
        if(problems_fault IS NULL, NULL, detail) AS problems_diagnostic,
        reason,
        symptom,
        device,
        sanitizer,
        signature_of(diagnostic) AS their_signature,
        if(cause_of(reason) IS NULL, signature_of(our_diagnostic), NULL) AS our_signature
    FROM failed
    LEFT JOIN best_verdicts USING (run_id, kernel_id)
    WHERE NOT is_ours OR best_verdicts.verdict NOT IN ('verified', 'inconclusive')
),
-- Matching is the slow part, and most diagnostics differ only in their numbers, which a signature leaves out.
matched AS MATERIALIZED (
    SELECT signature, stage, cause, blame
    FROM (
        SELECT signature, first_rule_for(signature) AS position
        FROM (SELECT their_signature AS signature FROM judged UNION SELECT our_signature FROM judged)
    )
    JOIN failure_rules USING (position)
),
stated AS (
    SELECT
        judged.*,
        CASE
            -- These failures say nothing about a kernel.
            WHEN kind IN ('read', 'edit') THEN {'stage': 'harness', 'cause': 'bad_tool_call', 'blame': 'model'}
            WHEN kind = 'command' OR (kind = 'run' AND outcome IS NULL AND diagnostic IS NULL)
                THEN {'stage': 'harness', 'cause': 'command_failed', 'blame': 'unknown'}
            WHEN diagnostic IS NULL THEN {'stage': stage_of(outcome), 'cause': 'no_diagnostic', 'blame': 'unknown'}
            WHEN theirs.cause IS NULL THEN {'stage': stage_of(outcome), 'cause': 'unknown', 'blame': 'unknown'}
            WHEN theirs.cause = 'python_syntax' AND kernel_id IN (SELECT kernel_id FROM kernels WHERE has_fence)
                THEN {'stage': 'load', 'cause': 'markdown_fence', 'blame': 'model'}
            WHEN theirs.cause = 'wrong_values'
                THEN {'stage': 'check', 'cause': mismatch_in(diagnostic), 'blame': 'model'}
            ELSE {'stage': theirs.stage, 'cause': theirs.cause, 'blame': theirs.blame}
        END AS stated,
        CASE
            WHEN named.blame = 'model' OR (named.cause IS NOT NULL AND NOT is_ours)
                THEN {'stage': named.stage, 'cause': named.cause, 'blame': named.blame}
            WHEN is_ours AND coalesce(ours.blame, '') <> 'model'
                THEN {'stage': stage_of(verdict), 'cause': reason, 'blame': 'model'}
            ELSE {'stage': ours.stage, 'cause': ours.cause, 'blame': ours.blame}
        END AS supplied
    FROM judged
    LEFT JOIN matched AS theirs ON theirs.signature = their_signature
    LEFT JOIN matched AS ours ON ours.signature = our_signature
    LEFT JOIN (SELECT DISTINCT stage, cause, blame FROM failure_rules WHERE stage <> 'harness') AS named
        ON named.cause = cause_of(reason)
),
decided AS (
    SELECT
        *,
        -- A stray access need not fault again, so only the sanitizer can overrule a memory fault.
        coalesce(
            vindicated AND verdict IS NOT NULL AND (stated.cause <> 'memory_fault' OR sanitizer = 'clean'), false
        ) AS overruled,
        stated.cause IN ('no_diagnostic', 'unknown', 'build_lock')
            AND supplied.cause IS NOT NULL AND verdict IS NOT NULL AS completed,
        -- The reference itself raises what the harness saw, or gives an answer that no kernel can match.
        problems_fault IS NOT NULL AND if(
            problems_fault = 'random_reference' OR symptom = 'nan_reference',
            stated.cause IN ('near_miss', 'gross_mismatch', 'nan_output', 'wrong_values'),
            contains(signature_of(problems_diagnostic), left(their_signature, 50))
        ) AS excused
    FROM stated
)
SELECT
    run_id, turn_index, call_index,
    if(completed, supplied.stage, stated.stage) AS stage,
    CASE
        WHEN overruled THEN 'false_rejection'
        WHEN excused THEN problems_fault
        WHEN completed THEN supplied.cause
        ELSE stated.cause
    END AS cause,
    CASE
        WHEN overruled AND stated.blame <> 'infrastructure' THEN 'harness'
        WHEN excused THEN 'problem'
        WHEN completed THEN supplied.blame
        ELSE stated.blame
    END AS blame,
    CASE
        WHEN overruled THEN concat('Verified on ', device, '. The harness said: ', coalesce(diagnostic, 'nothing'))
        WHEN excused THEN concat('On ', device, ': ', problems_diagnostic)
        WHEN completed THEN concat('On ', device, ': ', coalesce(our_diagnostic, reason))
        ELSE diagnostic
    END AS evidence,
    if(is_ours, NULL, stated.cause) AS stated_cause,
    tool,
    kernel_id,
    is_ours AND outcome IS NOT NULL AS overturned
FROM decided
